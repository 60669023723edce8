// RUN: stablehlo-trt-opt %s --trt-join-products | filecheck %s

// CHECK-LABEL: func.func @a_shortcut(
// CHECK:         %[[X:.+]] = trt.concatenation %arg0, %arg1 axis 1 {{.+}} -> tensor<4x16xf16>
// CHECK:         %[[W:.+]] = trt.concatenation {{.+}} axis 0 {{.+}} -> tensor<16x16xf16>
// CHECK:         %[[P:.+]] = trt.matrix_multiply %[[X]], %[[W]] precision wide
// CHECK-NEXT:    %[[B:.+]] = trt.elementwise sum {{.+}} -> tensor<1x16xf16>
// CHECK-NEXT:    %[[Y:.+]] = trt.elementwise sum %[[P]], %[[B]]
// CHECK-NEXT:    return %[[Y]]
func.func @a_shortcut(%x: tensor<4x8xf16>, %y: tensor<4x8xf16>) -> tensor<4x16xf16> {
  %v = trt.constant dense_resource<v> : tensor<8x16xf16>
  %w = trt.constant dense_resource<turned> : tensor<16x8xf16>
  %a = trt.constant dense_resource<a> : tensor<1x16xf16>
  %b = trt.constant dense_resource<b> : tensor<1x16xf16>
  %p = trt.matrix_multiply %x, %v precision wide : tensor<4x8xf16>, tensor<8x16xf16> -> tensor<4x16xf16>
  %q = trt.matrix_multiply %y, %w transposed precision wide : tensor<4x8xf16>, tensor<16x8xf16> -> tensor<4x16xf16>
  %first = trt.elementwise sum %p, %a : tensor<4x16xf16>, tensor<1x16xf16> -> tensor<4x16xf16>
  %second = trt.elementwise sum %b, %q : tensor<1x16xf16>, tensor<4x16xf16> -> tensor<4x16xf16>
  %sum = trt.elementwise sum %first, %second : tensor<4x16xf16>, tensor<4x16xf16> -> tensor<4x16xf16>
  return %sum : tensor<4x16xf16>
}

// CHECK-LABEL: func.func @windows_are_copied_anyway(
// CHECK:         trt.concatenation %arg0, %arg1, %arg0 axis 1
// CHECK:         trt.matrix_multiply
// CHECK-NEXT:    return
func.func @windows_are_copied_anyway(%x: tensor<4x8xf16>, %y: tensor<4x8xf16>) -> tensor<4x8xf16> {
  %v = trt.constant dense_resource<tall> : tensor<16x8xf16>
  %w = trt.constant dense_resource<square> : tensor<8x8xf16>
  %windows = trt.concatenation %x, %y axis 1 : tensor<4x8xf16>, tensor<4x8xf16> -> tensor<4x16xf16>
  %p = trt.matrix_multiply %windows, %v : tensor<4x16xf16>, tensor<16x8xf16> -> tensor<4x8xf16>
  %q = trt.matrix_multiply %x, %w : tensor<4x8xf16>, tensor<8x8xf16> -> tensor<4x8xf16>
  %sum = trt.elementwise sum %p, %q : tensor<4x8xf16>, tensor<4x8xf16> -> tensor<4x8xf16>
  return %sum : tensor<4x8xf16>
}

// CHECK-LABEL: func.func @the_copy_would_be_larger(
// CHECK-NOT:     trt.concatenation
func.func @the_copy_would_be_larger(%x: tensor<4x8xf16>, %y: tensor<4x8xf16>) -> tensor<4x8xf16> {
  %w = trt.constant dense_resource<square> : tensor<8x8xf16>
  %p = trt.matrix_multiply %x, %w : tensor<4x8xf16>, tensor<8x8xf16> -> tensor<4x8xf16>
  %q = trt.matrix_multiply %y, %w : tensor<4x8xf16>, tensor<8x8xf16> -> tensor<4x8xf16>
  %sum = trt.elementwise sum %p, %q : tensor<4x8xf16>, tensor<4x8xf16> -> tensor<4x8xf16>
  return %sum : tensor<4x8xf16>
}

// CHECK-LABEL: func.func @a_product_is_used_elsewhere(
// CHECK-NOT:     trt.concatenation
func.func @a_product_is_used_elsewhere(%x: tensor<4x8xf16>, %y: tensor<4x8xf16>) -> (tensor<4x16xf16>, tensor<4x16xf16>) {
  %v = trt.constant dense_resource<v> : tensor<8x16xf16>
  %p = trt.matrix_multiply %x, %v : tensor<4x8xf16>, tensor<8x16xf16> -> tensor<4x16xf16>
  %q = trt.matrix_multiply %y, %v : tensor<4x8xf16>, tensor<8x16xf16> -> tensor<4x16xf16>
  %sum = trt.elementwise sum %p, %q : tensor<4x16xf16>, tensor<4x16xf16> -> tensor<4x16xf16>
  return %sum, %q : tensor<4x16xf16>, tensor<4x16xf16>
}

// CHECK-LABEL: func.func @a_product_is_broadcast(
// CHECK-NOT:     trt.concatenation
func.func @a_product_is_broadcast(%x: tensor<4x8xf16>, %y: tensor<1x8xf16>) -> tensor<4x16xf16> {
  %v = trt.constant dense_resource<v> : tensor<8x16xf16>
  %p = trt.matrix_multiply %x, %v : tensor<4x8xf16>, tensor<8x16xf16> -> tensor<4x16xf16>
  %q = trt.matrix_multiply %y, %v : tensor<1x8xf16>, tensor<8x16xf16> -> tensor<1x16xf16>
  %sum = trt.elementwise sum %p, %q : tensor<4x16xf16>, tensor<1x16xf16> -> tensor<4x16xf16>
  return %sum : tensor<4x16xf16>
}

// CHECK-LABEL: func.func @weights_are_arguments(
// CHECK-NOT:     trt.concatenation
func.func @weights_are_arguments(%x: tensor<4x8xf16>, %y: tensor<4x8xf16>, %v: tensor<8x16xf16>) -> tensor<4x16xf16> {
  %p = trt.matrix_multiply %x, %v : tensor<4x8xf16>, tensor<8x16xf16> -> tensor<4x16xf16>
  %q = trt.matrix_multiply %y, %v : tensor<4x8xf16>, tensor<8x16xf16> -> tensor<4x16xf16>
  %sum = trt.elementwise sum %p, %q : tensor<4x16xf16>, tensor<4x16xf16> -> tensor<4x16xf16>
  return %sum : tensor<4x16xf16>
}
