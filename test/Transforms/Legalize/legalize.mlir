// RUN: stablehlo-trt-opt %s --trt-legalize | filecheck %s

// CHECK-LABEL: func.func @one_shuffle(
// CHECK-NEXT:    %[[Y:.+]] = trt.shuffle %arg0 first [1, 0] second [2, 1, 0]
// CHECK-NEXT:    return %[[Y]]
func.func @one_shuffle(%x: tensor<2x4xf32>) -> tensor<4x2x1xf32> {
  %t = trt.transpose %x permutation [1, 0] : tensor<2x4xf32> -> tensor<4x2xf32>
  %r = trt.reshape %t : tensor<4x2xf32> -> tensor<1x2x4xf32>
  %y = trt.transpose %r permutation [2, 1, 0] : tensor<1x2x4xf32> -> tensor<4x2x1xf32>
  return %y : tensor<4x2x1xf32>
}

// CHECK-LABEL: func.func @broadcast(
// CHECK-NEXT:    %[[Y:.+]] = trt.slice %arg0 start [0, 0] stride [0, 1]
// CHECK-NEXT:    return %[[Y]]
func.func @broadcast(%x: tensor<1x4xf32>) -> tensor<2x4xf32> {
  %y = trt.broadcast %x : tensor<1x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @rms_norm(
// CHECK:         trt.reduce avg
// CHECK:         trt.unary sqrt
// CHECK-NOT:     rms_normalization
// CHECK:         return
func.func @rms_norm(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = trt.rms_normalization %x axes [1] epsilon 0.125 : tensor<2x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @erfc(
// CHECK:         trt.unary exp
// CHECK:         trt.unary erf %arg0
// CHECK:         trt.select
func.func @erfc(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = trt.unary erfc %x : tensor<2x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @results_are_tensors_of_their_own(
// CHECK-NEXT:    %[[A:.+]] = trt.unary abs
// CHECK-NEXT:    %[[X:.+]] = trt.identity %arg0
// CHECK-NEXT:    %[[COPY:.+]] = trt.identity %[[A]]
// CHECK-NEXT:    return %[[X]], %[[A]], %[[COPY]]
func.func @results_are_tensors_of_their_own(%x: tensor<2x4xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) {
  %a = trt.unary abs %x : tensor<2x4xf32> -> tensor<2x4xf32>
  return %x, %a, %a : tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>
}
