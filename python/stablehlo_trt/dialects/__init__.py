"""Op classes for writing passes in Python: `from stablehlo_trt.dialects import trt`."""
