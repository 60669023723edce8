"""A compiled program as immutable data, and the `.strt` format. Nothing here needs MLIR."""
