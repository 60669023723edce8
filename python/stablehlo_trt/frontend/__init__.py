"""Reading programs from files, MLIR, JAX and PyTorch."""
