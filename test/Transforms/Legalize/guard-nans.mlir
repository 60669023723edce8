// RUN: stablehlo-trt-opt %s --trt-guard-nans | filecheck %s
// RUN: stablehlo-trt-opt %s --trt-guard-nans=assume-finite=1 | filecheck %s --check-prefix=FINITE

// FINITE-NOT: {{isnan|keep_nan|trt.select}}

// CHECK-LABEL: func.func @maximum(
// CHECK:         trt.elementwise max %arg0, %arg1 :
// CHECK-NEXT:    trt.unary isnan %arg0
// CHECK-NEXT:    trt.select
// CHECK-NEXT:    trt.unary isnan %arg1
// CHECK-NEXT:    %[[Y:.+]] = trt.select
// CHECK-NEXT:    return %[[Y]]
func.func @maximum(%x: tensor<2x4xf32>, %z: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = trt.elementwise max %x, %z keep_nan : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @a_constant_needs_no_guard(
// CHECK:         trt.unary isnan %arg0
// CHECK-NOT:     isnan
// CHECK:         return
func.func @a_constant_needs_no_guard(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %six = trt.constant dense<6.0> : tensor<1x1xf32>
  %y = trt.elementwise min %x, %six keep_nan : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @floats_from_integers_need_none(
// CHECK-NOT:     isnan
// CHECK:         return
func.func @floats_from_integers_need_none(%i: tensor<2x4xi32>) -> tensor<2x1xf32> {
  %x = trt.cast %i : tensor<2x4xi32> -> tensor<2x4xf32>
  %y = trt.reduce max %x axes [1] keep_nan : tensor<2x4xf32> -> tensor<2x1xf32>
  return %y : tensor<2x1xf32>
}

// CHECK-LABEL: func.func @reduction(
// CHECK:         trt.reduce min %arg0 axes [1] :
// CHECK:         trt.unary isnan %arg0
// CHECK:         trt.reduce max
// CHECK:         trt.select
func.func @reduction(%x: tensor<2x4xf32>) -> tensor<2x1xf32> {
  %y = trt.reduce min %x axes [1] keep_nan : tensor<2x4xf32> -> tensor<2x1xf32>
  return %y : tensor<2x1xf32>
}

// CHECK-LABEL: func.func @small_window(
// CHECK-NOT:     trt.pooling
// CHECK:         %[[PIXELS:.+]] = trt.transpose %arg0 permutation [0, 2, 3, 1]
// CHECK-COUNT-4:  trt.slice %[[PIXELS]]
// CHECK-COUNT-3:  trt.select
func.func @small_window(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x2x2xf32> {
  %y = trt.pooling max %x window [2, 2] stride [2, 2] pre [0, 0] post [0, 0] keep_nan : tensor<1x2x4x4xf32> -> tensor<1x2x2x2xf32>
  return %y : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: func.func @small_window_after_an_activation(
// CHECK:         %[[PIXELS:.+]] = trt.transpose %arg0 permutation [0, 2, 3, 1]
// CHECK-NEXT:    %[[ACTIVE:.+]] = trt.activation relu %[[PIXELS]]
// CHECK-COUNT-4:  trt.slice %[[ACTIVE]]
func.func @small_window_after_an_activation(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x2x2xf32> {
  %active = trt.activation relu %x : tensor<1x2x4x4xf32> -> tensor<1x2x4x4xf32>
  %y = trt.pooling max %active window [2, 2] stride [2, 2] pre [0, 0] post [0, 0] keep_nan : tensor<1x2x4x4xf32> -> tensor<1x2x2x2xf32>
  return %y : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: func.func @large_window(
// CHECK:         trt.pooling max %arg0
// CHECK:         trt.unary isnan %arg0
// CHECK:         trt.pooling max
// CHECK:         trt.select
func.func @large_window(%x: tensor<1x2x6x6xf32>) -> tensor<1x2x2x2xf32> {
  %y = trt.pooling max %x window [4, 4] stride [2, 2] pre [0, 0] post [0, 0] keep_nan : tensor<1x2x6x6xf32> -> tensor<1x2x2x2xf32>
  return %y : tensor<1x2x2x2xf32>
}
