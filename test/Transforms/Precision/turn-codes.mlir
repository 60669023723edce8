// RUN: stablehlo-trt-opt %s --trt-turn-codes --canonicalize | filecheck %s

// CHECK-LABEL: func.func @a_scale_for_each_column(
// CHECK:         %[[TURNED:.+]] = trt.transpose
// CHECK:         %[[CODES:.+]] = trt.quantize %[[TURNED]], {{.+}} axis 0 :
// CHECK:         trt.dequantize %[[CODES]], {{.+}} axis 0 :
// CHECK:         trt.matrix_multiply {{.+}} : tensor<2x4xf32>, tensor<3x4xf32>
func.func @a_scale_for_each_column(%x: tensor<2x4xf32>) -> tensor<2x3xf32> {
  %matrix = trt.constant dense_resource<matrix> : tensor<4x3xf32>
  %steps = trt.constant dense_resource<steps> : tensor<3xf32>
  %step = trt.constant dense<0.5> : tensor<f32>
  %q = trt.quantize %x, %step : tensor<2x4xf32>, tensor<f32> -> tensor<2x4xi8>
  %d = trt.dequantize %q, %step : tensor<2x4xi8>, tensor<f32> -> tensor<2x4xf32>
  %codes = trt.quantize %matrix, %steps axis 1 : tensor<4x3xf32>, tensor<3xf32> -> tensor<4x3xi8>
  %w = trt.dequantize %codes, %steps axis 1 : tensor<4x3xi8>, tensor<3xf32> -> tensor<4x3xf32>
  %y = trt.matrix_multiply %d, %w : tensor<2x4xf32>, tensor<4x3xf32> -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @one_scale(
// CHECK:         trt.matrix_multiply {{.+}} : tensor<2x4xf32>, tensor<3x4xf32>
func.func @one_scale(%x: tensor<2x4xf32>) -> tensor<2x3xf32> {
  %matrix = trt.constant dense_resource<matrix> : tensor<4x3xf32>
  %steps = trt.constant dense<0.25> : tensor<f32>
  %step = trt.constant dense<0.5> : tensor<f32>
  %q = trt.quantize %x, %step : tensor<2x4xf32>, tensor<f32> -> tensor<2x4xi8>
  %d = trt.dequantize %q, %step : tensor<2x4xi8>, tensor<f32> -> tensor<2x4xf32>
  %codes = trt.quantize %matrix, %steps : tensor<4x3xf32>, tensor<f32> -> tensor<4x3xi8>
  %w = trt.dequantize %codes, %steps : tensor<4x3xi8>, tensor<f32> -> tensor<4x3xf32>
  %y = trt.matrix_multiply %d, %w : tensor<2x4xf32>, tensor<4x3xf32> -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @weights_alone(
// CHECK:         trt.matrix_multiply {{.+}} : tensor<2x4xf32>, tensor<4x3xf32>
func.func @weights_alone(%x: tensor<2x4xf32>) -> tensor<2x3xf32> {
  %matrix = trt.constant dense_resource<matrix> : tensor<4x3xf32>
  %steps = trt.constant dense_resource<steps> : tensor<3xf32>
  %codes = trt.quantize %matrix, %steps axis 1 : tensor<4x3xf32>, tensor<3xf32> -> tensor<4x3xi8>
  %w = trt.dequantize %codes, %steps axis 1 : tensor<4x3xi8>, tensor<3xf32> -> tensor<4x3xf32>
  %y = trt.matrix_multiply %x, %w : tensor<2x4xf32>, tensor<4x3xf32> -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @no_weights(
// CHECK:         trt.matrix_multiply {{.+}} : tensor<2x4xf32>, tensor<4x3xf32>
func.func @no_weights(%x: tensor<2x4xf32>, %matrix: tensor<4x3xf32>) -> tensor<2x3xf32> {
  %steps = trt.constant dense_resource<steps> : tensor<3xf32>
  %step = trt.constant dense<0.5> : tensor<f32>
  %q = trt.quantize %x, %step : tensor<2x4xf32>, tensor<f32> -> tensor<2x4xi8>
  %d = trt.dequantize %q, %step : tensor<2x4xi8>, tensor<f32> -> tensor<2x4xf32>
  %codes = trt.quantize %matrix, %steps axis 1 : tensor<4x3xf32>, tensor<3xf32> -> tensor<4x3xi8>
  %w = trt.dequantize %codes, %steps axis 1 : tensor<4x3xi8>, tensor<3xf32> -> tensor<4x3xf32>
  %y = trt.matrix_multiply %d, %w : tensor<2x4xf32>, tensor<4x3xf32> -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
