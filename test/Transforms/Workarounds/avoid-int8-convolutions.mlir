// RUN: stablehlo-trt-opt %s --trt-avoid-int8-convolutions | filecheck %s

// CHECK-LABEL: func.func @convolution(
// CHECK:         %[[CODES:.+]] = trt.quantize
// CHECK-NEXT:    %[[WIDE:.+]] = trt.cast %[[CODES]]
// CHECK:         %[[X:.+]] = trt.elementwise prod %[[WIDE]]
// CHECK-NEXT:    trt.convolution %[[X]]
func.func @convolution(%x: tensor<1x2x3x3xf32>, %k: tensor<2x2x1x1xf32>) -> tensor<1x2x3x3xf32> {
  %step = trt.constant dense<0.5> : tensor<f32>
  %q = trt.quantize %x, %step : tensor<1x2x3x3xf32>, tensor<f32> -> tensor<1x2x3x3xi8>
  %d = trt.dequantize %q, %step : tensor<1x2x3x3xi8>, tensor<f32> -> tensor<1x2x3x3xf32>
  %y = trt.convolution %d, %k stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 : tensor<1x2x3x3xf32>, tensor<2x2x1x1xf32> -> tensor<1x2x3x3xf32>
  return %y : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: func.func @product(
// CHECK:         %[[X:.+]] = trt.dequantize
// CHECK-NEXT:    trt.matrix_multiply %[[X]]
func.func @product(%x: tensor<2x4xf32>, %w: tensor<4x4xf32>) -> tensor<2x4xf32> {
  %step = trt.constant dense<0.5> : tensor<f32>
  %q = trt.quantize %x, %step : tensor<2x4xf32>, tensor<f32> -> tensor<2x4xi8>
  %d = trt.dequantize %q, %step : tensor<2x4xi8>, tensor<f32> -> tensor<2x4xf32>
  %y = trt.matrix_multiply %d, %w : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}
