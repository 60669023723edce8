// RUN: stablehlo-trt-opt %s --trt-expand-activations --canonicalize | filecheck %s

// CHECK-LABEL: func.func @gelu(
// CHECK:         %[[X:.+]] = trt.cast %arg0 {{.+}} -> tensor<?xf32>
// CHECK:         %[[LIMITED:.+]] = trt.elementwise min %[[X]]
// CHECK:         %[[A:.+]] = trt.unary abs %[[LIMITED]]
// CHECK-COUNT-5:  trt.elementwise prod
// CHECK-DAG:     %[[TAIL:.+]] = trt.unary exp
// CHECK-DAG:     %[[LOSS:.+]] = trt.elementwise prod %[[A]], %[[TAIL]]
// CHECK-DAG:     %[[RELU:.+]] = trt.activation relu %[[X]]
// CHECK:         %[[Y:.+]] = trt.elementwise sub %[[RELU]], %[[LOSS]]
// CHECK:         trt.cast %[[Y]] {{.+}} -> tensor<?xf16>
func.func @gelu(%x: tensor<?xf16>) -> tensor<?xf16> {
  %y = trt.activation gelu_erf %x : tensor<?xf16> -> tensor<?xf16>
  return %y : tensor<?xf16>
}

// CHECK-LABEL: func.func @gelu_that_is_rounded(
// CHECK-NOT:     gelu_erf
func.func @gelu_that_is_rounded(%x: tensor<8xf32>) -> tensor<8xbf16> {
  %y = trt.activation gelu_erf %x : tensor<8xf32> -> tensor<8xf32>
  %z = trt.cast %y : tensor<8xf32> -> tensor<8xbf16>
  return %z : tensor<8xbf16>
}

// CHECK-LABEL: func.func @gelu_that_is_also_kept(
// CHECK-NEXT:    trt.activation gelu_erf
func.func @gelu_that_is_also_kept(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf16>) {
  %y = trt.activation gelu_erf %x : tensor<8xf32> -> tensor<8xf32>
  %z = trt.cast %y : tensor<8xf32> -> tensor<8xf16>
  return %y, %z : tensor<8xf32>, tensor<8xf16>
}

// CHECK-LABEL: func.func @gelu_with_tanh(
// CHECK-NEXT:    trt.activation gelu_tanh
func.func @gelu_with_tanh(%x: tensor<8xf16>) -> tensor<8xf16> {
  %y = trt.activation gelu_tanh %x : tensor<8xf16> -> tensor<8xf16>
  return %y : tensor<8xf16>
}

// CHECK-LABEL: func.func @silu_of_images(
// CHECK:         %[[X:.+]] = trt.cast
// CHECK-NOT:     sigmoid
// CHECK:         trt.unary exp
// CHECK:         trt.elementwise div %[[X]]
func.func @silu_of_images(%x: tensor<2x4x4x8xf16>, %w: tensor<1x1x8x8xf16>) -> tensor<2x4x4x8xf16> {
  %p = trt.matrix_multiply %x, %w : tensor<2x4x4x8xf16>, tensor<1x1x8x8xf16> -> tensor<2x4x4x8xf16>
  %s = trt.activation sigmoid %p : tensor<2x4x4x8xf16> -> tensor<2x4x4x8xf16>
  %y = trt.elementwise prod %s, %p : tensor<2x4x4x8xf16>, tensor<2x4x4x8xf16> -> tensor<2x4x4x8xf16>
  return %y : tensor<2x4x4x8xf16>
}

// CHECK-LABEL: func.func @silu_of_sequences(
// CHECK:         trt.activation sigmoid
func.func @silu_of_sequences(%x: tensor<2x4x8xf16>, %w: tensor<1x8x8xf16>) -> tensor<2x4x8xf16> {
  %p = trt.matrix_multiply %x, %w : tensor<2x4x8xf16>, tensor<1x8x8xf16> -> tensor<2x4x8xf16>
  %s = trt.activation sigmoid %p : tensor<2x4x8xf16> -> tensor<2x4x8xf16>
  %y = trt.elementwise prod %s, %p : tensor<2x4x8xf16>, tensor<2x4x8xf16> -> tensor<2x4x8xf16>
  return %y : tensor<2x4x8xf16>
}

// CHECK-LABEL: func.func @silu_in_f32(
// CHECK:         trt.activation sigmoid
func.func @silu_in_f32(%x: tensor<2x4x4x8xf32>, %w: tensor<1x1x8x8xf32>) -> tensor<2x4x4x8xf32> {
  %p = trt.matrix_multiply %x, %w : tensor<2x4x4x8xf32>, tensor<1x1x8x8xf32> -> tensor<2x4x4x8xf32>
  %s = trt.activation sigmoid %p : tensor<2x4x4x8xf32> -> tensor<2x4x4x8xf32>
  %y = trt.elementwise prod %s, %p : tensor<2x4x4x8xf32>, tensor<2x4x4x8xf32> -> tensor<2x4x4x8xf32>
  return %y : tensor<2x4x4x8xf32>
}

// CHECK-LABEL: func.func @another_gate(
// CHECK:         trt.activation sigmoid
func.func @another_gate(%x: tensor<2x4x4x8xf16>, %w: tensor<1x1x8x8xf16>) -> tensor<2x4x4x8xf16> {
  %p = trt.matrix_multiply %x, %w : tensor<2x4x4x8xf16>, tensor<1x1x8x8xf16> -> tensor<2x4x4x8xf16>
  %s = trt.activation sigmoid %x : tensor<2x4x4x8xf16> -> tensor<2x4x4x8xf16>
  %y = trt.elementwise prod %s, %p : tensor<2x4x4x8xf16>, tensor<2x4x4x8xf16> -> tensor<2x4x4x8xf16>
  return %y : tensor<2x4x4x8xf16>
}
