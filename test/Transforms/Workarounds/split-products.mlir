// RUN: stablehlo-trt-opt %s --trt-split-products | filecheck %s

// CHECK-LABEL: func.func @exact(
// CHECK-COUNT-3:  trt.matrix_multiply %{{[0-9]+}}, %{{[0-9]+}} :
// CHECK-NOT:     trt.matrix_multiply
// CHECK:         trt.select
func.func @exact(%x: tensor<2x4xf32>, %w: tensor<4x4xf32>) -> tensor<2x4xf32> {
  %y = trt.matrix_multiply %x, %w precision exact : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @one_operand_fits_tf32(
// CHECK-COUNT-2:  trt.matrix_multiply
// CHECK-NOT:     trt.matrix_multiply
// CHECK:         return
func.func @one_operand_fits_tf32(%x: tensor<2x4xf32>, %h: tensor<4x4xf16>) -> tensor<2x4xf32> {
  %w = trt.cast %h : tensor<4x4xf16> -> tensor<4x4xf32>
  %y = trt.matrix_multiply %x, %w precision exact : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @native(
// CHECK-NEXT:    %[[Y:.+]] = trt.matrix_multiply %arg0, %arg1
// CHECK-NEXT:    return %[[Y]]
func.func @native(%x: tensor<2x4xf32>, %w: tensor<4x4xf32>) -> tensor<2x4xf32> {
  %y = trt.matrix_multiply %x, %w : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @convolution(
// CHECK-COUNT-3:  trt.convolution {{.+}} groups 1 :
func.func @convolution(%x: tensor<1x2x3x3xf32>, %k: tensor<2x2x1x1xf32>) -> tensor<1x2x3x3xf32> {
  %y = trt.convolution %x, %k stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 precision exact : tensor<1x2x3x3xf32>, tensor<2x2x1x1xf32> -> tensor<1x2x3x3xf32>
  return %y : tensor<1x2x3x3xf32>
}
