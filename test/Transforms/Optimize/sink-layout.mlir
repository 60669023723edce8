// RUN: stablehlo-trt-opt %s --trt-sink-layout | filecheck %s

// CHECK-LABEL: func.func @transposes_cancel(
// CHECK-NEXT:    %[[Y:.+]] = trt.unary abs %arg0
// CHECK-NEXT:    return %[[Y]]
func.func @transposes_cancel(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %t = trt.transpose %x permutation [1, 0] : tensor<2x4xf32> -> tensor<4x2xf32>
  %a = trt.unary abs %t : tensor<4x2xf32> -> tensor<4x2xf32>
  %y = trt.transpose %a permutation [1, 0] : tensor<4x2xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @both_operands(
// CHECK-NEXT:    %[[SUM:.+]] = trt.elementwise sum %arg0, %arg1
// CHECK-NEXT:    %[[Y:.+]] = trt.transpose %[[SUM]]
// CHECK-NEXT:    return %[[Y]]
func.func @both_operands(%x: tensor<2x4xf32>, %z: tensor<2x4xf32>) -> tensor<4x2xf32> {
  %t = trt.transpose %x permutation [1, 0] : tensor<2x4xf32> -> tensor<4x2xf32>
  %u = trt.transpose %z permutation [1, 0] : tensor<2x4xf32> -> tensor<4x2xf32>
  %y = trt.elementwise sum %t, %u : tensor<4x2xf32>, tensor<4x2xf32> -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}

// CHECK-LABEL: func.func @a_smaller_operand_is_turned(
// CHECK:         trt.elementwise sum %arg0, {{.+}} : tensor<2x4xf32>, tensor<1x4xf32>
// CHECK-NEXT:    trt.transpose
func.func @a_smaller_operand_is_turned(%x: tensor<2x4xf32>, %bias: tensor<4x1xf32>) -> tensor<4x2xf32> {
  %t = trt.transpose %x permutation [1, 0] : tensor<2x4xf32> -> tensor<4x2xf32>
  %y = trt.elementwise sum %t, %bias : tensor<4x2xf32>, tensor<4x1xf32> -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}

// Sinking would take a second transpose.
// CHECK-LABEL: func.func @one_operand_only(
// CHECK-NEXT:    %[[T:.+]] = trt.transpose %arg0
// CHECK-NEXT:    %[[Y:.+]] = trt.elementwise sum %[[T]], %arg1
// CHECK-NEXT:    return %[[Y]]
func.func @one_operand_only(%x: tensor<2x4xf32>, %z: tensor<4x2xf32>) -> tensor<4x2xf32> {
  %t = trt.transpose %x permutation [1, 0] : tensor<2x4xf32> -> tensor<4x2xf32>
  %y = trt.elementwise sum %t, %z : tensor<4x2xf32>, tensor<4x2xf32> -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}

// CHECK-LABEL: func.func @reduction(
// CHECK-NEXT:    trt.reduce sum %arg0 axes [0]
func.func @reduction(%x: tensor<2x4xf32>) -> tensor<4x1xf32> {
  %t = trt.transpose %x permutation [1, 0] : tensor<2x4xf32> -> tensor<4x2xf32>
  %y = trt.reduce sum %t axes [1] : tensor<4x2xf32> -> tensor<4x1xf32>
  return %y : tensor<4x1xf32>
}

// CHECK-LABEL: func.func @slice(
// CHECK-NEXT:    trt.slice %arg0 start [0, 1] stride [1, 2]
func.func @slice(%x: tensor<2x4xf32>) -> tensor<2x2xf32> {
  %t = trt.transpose %x permutation [1, 0] : tensor<2x4xf32> -> tensor<4x2xf32>
  %y = trt.slice %t start [1, 0] stride [2, 1] : tensor<4x2xf32> -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// CHECK-LABEL: func.func @concatenation(
// CHECK-NEXT:    trt.concatenation %arg0, %arg1 axis 1
func.func @concatenation(%x: tensor<2x4xf32>, %z: tensor<2x4xf32>) -> tensor<8x2xf32> {
  %t = trt.transpose %x permutation [1, 0] : tensor<2x4xf32> -> tensor<4x2xf32>
  %u = trt.transpose %z permutation [1, 0] : tensor<2x4xf32> -> tensor<4x2xf32>
  %y = trt.concatenation %t, %u axis 0 : tensor<4x2xf32>, tensor<4x2xf32> -> tensor<8x2xf32>
  return %y : tensor<8x2xf32>
}

// CHECK-LABEL: func.func @stacked_images(
// CHECK-NEXT:    %[[R:.+]] = trt.reshape %arg1 {{.+}} -> tensor<1x6x4x8xf32>
// CHECK-NEXT:    %[[S:.+]] = trt.elementwise sum %arg0, %[[R]]
// CHECK-NEXT:    %[[Y:.+]] = trt.reshape %[[S]]
// CHECK-NEXT:    return %[[Y]]
func.func @stacked_images(%x: tensor<1x6x4x8xf32>, %r: tensor<2x3x4x8xf32>) -> tensor<2x3x4x8xf32> {
  %c = trt.reshape %x : tensor<1x6x4x8xf32> -> tensor<2x3x4x8xf32>
  %y = trt.elementwise sum %c, %r : tensor<2x3x4x8xf32>, tensor<2x3x4x8xf32> -> tensor<2x3x4x8xf32>
  return %y : tensor<2x3x4x8xf32>
}

// CHECK-LABEL: func.func @a_scale_for_each_image_cuts_the_stack(
// CHECK-NEXT:    %[[C:.+]] = trt.reshape %arg0
// CHECK-NEXT:    trt.elementwise prod %[[C]], %arg1
func.func @a_scale_for_each_image_cuts_the_stack(%x: tensor<1x6x4x8xf32>, %s: tensor<2x1x1x8xf32>) -> tensor<2x3x4x8xf32> {
  %c = trt.reshape %x : tensor<1x6x4x8xf32> -> tensor<2x3x4x8xf32>
  %y = trt.elementwise prod %c, %s : tensor<2x3x4x8xf32>, tensor<2x1x1x8xf32> -> tensor<2x3x4x8xf32>
  return %y : tensor<2x3x4x8xf32>
}
