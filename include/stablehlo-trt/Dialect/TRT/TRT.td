// The whole `trt` dialect.

include "stablehlo-trt/Dialect/TRT/Constant.td"
include "stablehlo-trt/Dialect/TRT/ControlFlow.td"
include "stablehlo-trt/Dialect/TRT/Convolution.td"
include "stablehlo-trt/Dialect/TRT/Dot.td"
include "stablehlo-trt/Dialect/TRT/Elementwise.td"
include "stablehlo-trt/Dialect/TRT/Indexing.td"
include "stablehlo-trt/Dialect/TRT/Quantization.td"
include "stablehlo-trt/Dialect/TRT/Reduce.td"
include "stablehlo-trt/Dialect/TRT/Shape.td"
