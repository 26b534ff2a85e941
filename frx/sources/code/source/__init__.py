"""What can be read from CUDA source without compiling it."""
