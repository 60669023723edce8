"""Dynamic shapes in MLIR: their ranges, their checks, and refining a program for some."""
