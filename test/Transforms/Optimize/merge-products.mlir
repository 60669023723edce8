// RUN: stablehlo-trt-opt %s --trt-merge-products --canonicalize | filecheck %s

// CHECK-LABEL: func.func @query_key_and_value(
// CHECK:         %[[P:.+]] = trt.matrix_multiply %arg0, {{.+}} -> tensor<2x12xf32>
// CHECK:         %[[SUM:.+]] = trt.elementwise sum %[[P]],
// CHECK-NEXT:    %[[ALL:.+]] = trt.reshape %[[SUM]] : tensor<2x12xf32> -> tensor<2x6x2xf32>
// CHECK-NEXT:    %[[Q:.+]] = trt.slice %[[ALL]] start [0, 0, 0]
// CHECK-NEXT:    %[[K:.+]] = trt.slice %[[ALL]] start [0, 2, 0]
// CHECK-NEXT:    %[[V:.+]] = trt.slice %[[ALL]] start [0, 4, 0]
// CHECK-NEXT:    return %[[Q]], %[[K]], %[[V]]
func.func @query_key_and_value(%x: tensor<2x4xf32>) -> (tensor<2x2x2xf32>, tensor<2x2x2xf32>, tensor<2x2x2xf32>) {
  %w0 = trt.constant dense_resource<weights0> : tensor<4x4xf32>
  %p0 = trt.matrix_multiply %x, %w0 : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  %b0 = trt.constant dense_resource<bias0> : tensor<1x4xf32>
  %s0 = trt.elementwise sum %p0, %b0 : tensor<2x4xf32>, tensor<1x4xf32> -> tensor<2x4xf32>
  %y0 = trt.reshape %s0 : tensor<2x4xf32> -> tensor<2x2x2xf32>
  %w1 = trt.constant dense_resource<weights1> : tensor<4x4xf32>
  %p1 = trt.matrix_multiply %x, %w1 : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  %b1 = trt.constant dense_resource<bias1> : tensor<1x4xf32>
  %s1 = trt.elementwise sum %p1, %b1 : tensor<2x4xf32>, tensor<1x4xf32> -> tensor<2x4xf32>
  %y1 = trt.reshape %s1 : tensor<2x4xf32> -> tensor<2x2x2xf32>
  %w2 = trt.constant dense_resource<weights2> : tensor<4x4xf32>
  %p2 = trt.matrix_multiply %x, %w2 : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  %s2 = trt.reshape %p2 : tensor<2x4xf32> -> tensor<2x2x2xf32>
  %b2 = trt.constant dense_resource<heads2> : tensor<1x2x2xf32>
  %y2 = trt.elementwise sum %s2, %b2 : tensor<2x2x2xf32>, tensor<1x2x2xf32> -> tensor<2x2x2xf32>
  return %y0, %y1, %y2 : tensor<2x2x2xf32>, tensor<2x2x2xf32>, tensor<2x2x2xf32>
}

// CHECK-LABEL: func.func @one_has_no_bias(
// CHECK:         trt.matrix_multiply %arg0, {{.+}} -> tensor<2x8xf32>
// CHECK:         %[[FIRST:.+]] = trt.slice {{.+}} start [0, 0, 0]
// CHECK:         trt.elementwise sum %[[FIRST]],
func.func @one_has_no_bias(%x: tensor<2x4xf32>) -> (tensor<2x2x2xf32>, tensor<2x2x2xf32>) {
  %w0 = trt.constant dense_resource<weights0> : tensor<4x4xf32>
  %p0 = trt.matrix_multiply %x, %w0 : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  %s0 = trt.reshape %p0 : tensor<2x4xf32> -> tensor<2x2x2xf32>
  %b0 = trt.constant dense_resource<heads0> : tensor<1x2x2xf32>
  %y0 = trt.elementwise sum %s0, %b0 : tensor<2x2x2xf32>, tensor<1x2x2xf32> -> tensor<2x2x2xf32>
  %w1 = trt.constant dense_resource<weights1> : tensor<4x4xf32>
  %p1 = trt.matrix_multiply %x, %w1 : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  %y1 = trt.reshape %p1 : tensor<2x4xf32> -> tensor<2x2x2xf32>
  return %y0, %y1 : tensor<2x2x2xf32>, tensor<2x2x2xf32>
}

// CHECK-LABEL: func.func @heads_of_two_widths(
// CHECK-COUNT-2:  trt.matrix_multiply {{.+}} tensor<4x4xf32> ->
func.func @heads_of_two_widths(%x: tensor<2x4xf32>) -> (tensor<2x2x2xf32>, tensor<2x1x4xf32>) {
  %w0 = trt.constant dense_resource<weights0> : tensor<4x4xf32>
  %p0 = trt.matrix_multiply %x, %w0 : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  %b0 = trt.constant dense_resource<bias0> : tensor<1x4xf32>
  %s0 = trt.elementwise sum %p0, %b0 : tensor<2x4xf32>, tensor<1x4xf32> -> tensor<2x4xf32>
  %y0 = trt.reshape %s0 : tensor<2x4xf32> -> tensor<2x2x2xf32>
  %w1 = trt.constant dense_resource<weights1> : tensor<4x4xf32>
  %p1 = trt.matrix_multiply %x, %w1 : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  %b1 = trt.constant dense_resource<bias1> : tensor<1x4xf32>
  %s1 = trt.elementwise sum %p1, %b1 : tensor<2x4xf32>, tensor<1x4xf32> -> tensor<2x4xf32>
  %y1 = trt.reshape %s1 : tensor<2x4xf32> -> tensor<2x1x4xf32>
  return %y0, %y1 : tensor<2x2x2xf32>, tensor<2x1x4xf32>
}

// CHECK-LABEL: func.func @product_that_is_used(
// CHECK-COUNT-2:  trt.matrix_multiply {{.+}} tensor<4x4xf32> ->
func.func @product_that_is_used(%x: tensor<2x4xf32>) -> (tensor<2x2x2xf32>, tensor<2x2x2xf32>, tensor<2x4xf32>) {
  %w0 = trt.constant dense_resource<weights0> : tensor<4x4xf32>
  %p0 = trt.matrix_multiply %x, %w0 : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  %b0 = trt.constant dense_resource<bias0> : tensor<1x4xf32>
  %s0 = trt.elementwise sum %p0, %b0 : tensor<2x4xf32>, tensor<1x4xf32> -> tensor<2x4xf32>
  %y0 = trt.reshape %s0 : tensor<2x4xf32> -> tensor<2x2x2xf32>
  %w1 = trt.constant dense_resource<weights1> : tensor<4x4xf32>
  %p1 = trt.matrix_multiply %x, %w1 : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  %b1 = trt.constant dense_resource<bias1> : tensor<1x4xf32>
  %s1 = trt.elementwise sum %p1, %b1 : tensor<2x4xf32>, tensor<1x4xf32> -> tensor<2x4xf32>
  %y1 = trt.reshape %s1 : tensor<2x4xf32> -> tensor<2x2x2xf32>
  return %y0, %y1, %p1 : tensor<2x2x2xf32>, tensor<2x2x2xf32>, tensor<2x4xf32>
}

// CHECK-LABEL: func.func @weights_from_an_argument(
// CHECK-COUNT-2:  trt.matrix_multiply {{.+}} tensor<4x4xf32> ->
func.func @weights_from_an_argument(%x: tensor<2x4xf32>, %w: tensor<4x4xf32>) -> (tensor<2x2x2xf32>, tensor<2x2x2xf32>) {
  %w0 = trt.constant dense_resource<weights0> : tensor<4x4xf32>
  %p0 = trt.matrix_multiply %x, %w0 : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  %b0 = trt.constant dense_resource<bias0> : tensor<1x4xf32>
  %s0 = trt.elementwise sum %p0, %b0 : tensor<2x4xf32>, tensor<1x4xf32> -> tensor<2x4xf32>
  %y0 = trt.reshape %s0 : tensor<2x4xf32> -> tensor<2x2x2xf32>
  %p1 = trt.matrix_multiply %x, %w : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  %b1 = trt.constant dense_resource<bias1> : tensor<1x4xf32>
  %s1 = trt.elementwise sum %p1, %b1 : tensor<2x4xf32>, tensor<1x4xf32> -> tensor<2x4xf32>
  %y1 = trt.reshape %s1 : tensor<2x4xf32> -> tensor<2x2x2xf32>
  return %y0, %y1 : tensor<2x2x2xf32>, tensor<2x2x2xf32>
}

// CHECK-LABEL: func.func @one_head_each(
// CHECK-COUNT-2:  trt.matrix_multiply {{.+}} tensor<4x4xf32> ->
func.func @one_head_each(%x: tensor<2x4xf32>) -> (tensor<2x1x4xf32>, tensor<2x1x4xf32>) {
  %w0 = trt.constant dense_resource<weights0> : tensor<4x4xf32>
  %p0 = trt.matrix_multiply %x, %w0 : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  %y0 = trt.reshape %p0 : tensor<2x4xf32> -> tensor<2x1x4xf32>
  %w1 = trt.constant dense_resource<weights1> : tensor<4x4xf32>
  %p1 = trt.matrix_multiply %x, %w1 : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  %y1 = trt.reshape %p1 : tensor<2x4xf32> -> tensor<2x1x4xf32>
  return %y0, %y1 : tensor<2x1x4xf32>, tensor<2x1x4xf32>
}
