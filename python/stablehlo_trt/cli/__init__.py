"""The `stablehlo-trt` and `stablehlo-trt-opt` commands."""
