"""Search for faster settings of a kernel or a training script, and prove the winner."""
