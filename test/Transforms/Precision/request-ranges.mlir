// RUN: stablehlo-trt-opt %s --trt-request-ranges | filecheck %s

// The range is taken before the transpose, and the weight needs none.
// CHECK-LABEL: func.func @input_of_a_product(
// CHECK-NEXT:    %[[X:.+]] = trt.identity %arg0 {trt.range = {order = 0 : i64, role = "input"}}
// CHECK:         trt.transpose %[[X]]
// CHECK-NOT:     trt.range
// CHECK:         return
func.func @input_of_a_product(%x: tensor<4x2xf32>) -> tensor<2x4xf32> {
  %w = trt.constant dense_resource<matrix> : tensor<4x4xf32>
  %t = trt.transpose %x permutation [1, 0] : tensor<4x2xf32> -> tensor<2x4xf32>
  %y = trt.matrix_multiply %t, %w : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @bounded_input(
// CHECK-NOT:     trt.range
// CHECK:         return
func.func @bounded_input(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %w = trt.constant dense_resource<matrix> : tensor<4x4xf32>
  %t = trt.activation tanh %x : tensor<2x4xf32> -> tensor<2x4xf32>
  %y = trt.matrix_multiply %t, %w : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}
