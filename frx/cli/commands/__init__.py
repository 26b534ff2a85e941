"""One module for each command. It declares the arguments, calls `frx.api` and prints. None imports another."""
