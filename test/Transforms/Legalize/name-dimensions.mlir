// RUN: stablehlo-trt-opt %s --trt-name-dimensions | filecheck %s

// The first dimension of %x and the last of %y meet in a sum. That of %z meets nothing.

// CHECK-LABEL: func.func @shared_batch(
// CHECK-SAME:    {trt.dimensions = array<i64: 0, 1>}
// CHECK-SAME:    {trt.dimensions = array<i64: 8, 0>}
// CHECK-SAME:    {trt.dimensions = array<i64: 16>}
func.func @shared_batch(%x: tensor<?x?xf32>, %y: tensor<1x?xf32>, %z: tensor<?xf32>) -> (tensor<?x?xf32>, tensor<?xf32>) {
  %column = trt.transpose %y permutation [1, 0] : tensor<1x?xf32> -> tensor<?x1xf32>
  %sum = trt.elementwise sum %x, %column : tensor<?x?xf32>, tensor<?x1xf32> -> tensor<?x?xf32>
  return %sum, %z : tensor<?x?xf32>, tensor<?xf32>
}

// CHECK-LABEL: func.func @mask_of_an_attention(
// CHECK-SAME:    {trt.dimensions = array<i64: 0, 1, 2, 3>}
// CHECK-SAME:    {trt.dimensions = array<i64: 8, 9, 10, 11>}
// CHECK-SAME:    {trt.dimensions = array<i64: 16, 17, 2, 10>}
func.func @mask_of_an_attention(%q: tensor<1x2x?x8xf16>, %k: tensor<1x2x?x8xf16>, %mask: tensor<1x1x?x?xi1>) -> tensor<1x2x?x8xf16> {
  %y = trt.attention %q, %k, %k mask %mask : tensor<1x2x?x8xf16>, tensor<1x2x?x8xf16>, tensor<1x2x?x8xf16>, tensor<1x1x?x?xi1> -> tensor<1x2x?x8xf16>
  return %y : tensor<1x2x?x8xf16>
}
