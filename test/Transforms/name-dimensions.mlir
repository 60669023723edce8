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
