// RUN: stablehlo-trt-opt %s --trt-raise | filecheck %s

// CHECK-LABEL: func.func @softmax(
// CHECK-NEXT:    %[[Y:.+]] = trt.softmax %arg0 axis 1
// CHECK-NEXT:    return %[[Y]]
func.func @softmax(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %m = trt.reduce max %x axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %d = trt.elementwise sub %x, %m : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  %e = trt.unary exp %d : tensor<2x4xf32> -> tensor<2x4xf32>
  %s = trt.reduce sum %e axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %y = trt.elementwise div %e, %s : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @sum_over_another_axis(
// CHECK-NOT:     trt.softmax
// CHECK:         return
func.func @sum_over_another_axis(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %m = trt.reduce max %x axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %d = trt.elementwise sub %x, %m : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  %e = trt.unary exp %d : tensor<2x4xf32> -> tensor<2x4xf32>
  %s = trt.reduce sum %e axes [0] : tensor<2x4xf32> -> tensor<1x4xf32>
  %y = trt.elementwise div %e, %s : tensor<2x4xf32>, tensor<1x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @shift_by_the_minimum(
// CHECK-NOT:     trt.softmax
// CHECK:         return
func.func @shift_by_the_minimum(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %m = trt.reduce min %x axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %d = trt.elementwise sub %x, %m : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  %e = trt.unary exp %d : tensor<2x4xf32> -> tensor<2x4xf32>
  %s = trt.reduce sum %e axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %y = trt.elementwise div %e, %s : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @softmax_whose_powers_are_used(
// CHECK-NOT:     trt.softmax
// CHECK:         return
func.func @softmax_whose_powers_are_used(%x: tensor<2x4xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>) {
  %m = trt.reduce max %x axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %d = trt.elementwise sub %x, %m : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  %e = trt.unary exp %d : tensor<2x4xf32> -> tensor<2x4xf32>
  %s = trt.reduce sum %e axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %y = trt.elementwise div %e, %s : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  return %y, %e : tensor<2x4xf32>, tensor<2x4xf32>
}

// CHECK-LABEL: func.func @layer_norm(
// CHECK:         %[[Y:.+]] = trt.normalization %arg0, {{.+}} axis 1 epsilon 1.25
// CHECK-NEXT:    return %[[Y]]
func.func @layer_norm(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %n = trt.constant dense<4.0> : tensor<1x1xf32>
  %eps = trt.constant dense<0.125> : tensor<1x1xf32>
  %t = trt.reduce sum %x axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %mean = trt.elementwise div %t, %n : tensor<2x1xf32>, tensor<1x1xf32> -> tensor<2x1xf32>
  %d = trt.elementwise sub %x, %mean : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  %q = trt.elementwise prod %d, %d : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  %v = trt.reduce avg %q axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %p = trt.elementwise sum %v, %eps : tensor<2x1xf32>, tensor<1x1xf32> -> tensor<2x1xf32>
  %r = trt.unary sqrt %p : tensor<2x1xf32> -> tensor<2x1xf32>
  %y = trt.elementwise div %d, %r : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @mean_with_another_count(
// CHECK-NOT:     trt.normalization
// CHECK:         return
func.func @mean_with_another_count(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %n = trt.constant dense<3.0> : tensor<1x1xf32>
  %eps = trt.constant dense<0.125> : tensor<1x1xf32>
  %t = trt.reduce sum %x axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %mean = trt.elementwise div %t, %n : tensor<2x1xf32>, tensor<1x1xf32> -> tensor<2x1xf32>
  %d = trt.elementwise sub %x, %mean : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  %q = trt.elementwise prod %d, %d : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  %v = trt.reduce avg %q axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %p = trt.elementwise sum %v, %eps : tensor<2x1xf32>, tensor<1x1xf32> -> tensor<2x1xf32>
  %r = trt.unary sqrt %p : tensor<2x1xf32> -> tensor<2x1xf32>
  %y = trt.elementwise div %d, %r : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @variance_over_another_axis(
// CHECK-NOT:     trt.normalization
// CHECK:         return
func.func @variance_over_another_axis(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %n = trt.constant dense<4.0> : tensor<1x1xf32>
  %eps = trt.constant dense<0.125> : tensor<1x1xf32>
  %t = trt.reduce sum %x axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %mean = trt.elementwise div %t, %n : tensor<2x1xf32>, tensor<1x1xf32> -> tensor<2x1xf32>
  %d = trt.elementwise sub %x, %mean : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  %q = trt.elementwise prod %d, %d : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  %v = trt.reduce avg %q axes [0] : tensor<2x4xf32> -> tensor<1x4xf32>
  %p = trt.elementwise sum %v, %eps : tensor<1x4xf32>, tensor<1x1xf32> -> tensor<1x4xf32>
  %r = trt.unary sqrt %p : tensor<1x4xf32> -> tensor<1x4xf32>
  %y = trt.elementwise div %d, %r : tensor<2x4xf32>, tensor<1x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @negative_epsilon(
// CHECK-NOT:     trt.normalization
// CHECK:         return
func.func @negative_epsilon(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %n = trt.constant dense<4.0> : tensor<1x1xf32>
  %eps = trt.constant dense<-0.125> : tensor<1x1xf32>
  %t = trt.reduce sum %x axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %mean = trt.elementwise div %t, %n : tensor<2x1xf32>, tensor<1x1xf32> -> tensor<2x1xf32>
  %d = trt.elementwise sub %x, %mean : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  %q = trt.elementwise prod %d, %d : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  %v = trt.reduce avg %q axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %p = trt.elementwise sum %v, %eps : tensor<2x1xf32>, tensor<1x1xf32> -> tensor<2x1xf32>
  %r = trt.unary sqrt %p : tensor<2x1xf32> -> tensor<2x1xf32>
  %y = trt.elementwise div %d, %r : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @norm_whose_mean_is_used(
// CHECK-NOT:     trt.normalization
// CHECK:         return
func.func @norm_whose_mean_is_used(%x: tensor<2x4xf32>) -> (tensor<2x4xf32>, tensor<2x1xf32>) {
  %n = trt.constant dense<4.0> : tensor<1x1xf32>
  %eps = trt.constant dense<0.125> : tensor<1x1xf32>
  %t = trt.reduce sum %x axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %mean = trt.elementwise div %t, %n : tensor<2x1xf32>, tensor<1x1xf32> -> tensor<2x1xf32>
  %d = trt.elementwise sub %x, %mean : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  %q = trt.elementwise prod %d, %d : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  %v = trt.reduce avg %q axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %p = trt.elementwise sum %v, %eps : tensor<2x1xf32>, tensor<1x1xf32> -> tensor<2x1xf32>
  %r = trt.unary sqrt %p : tensor<2x1xf32> -> tensor<2x1xf32>
  %y = trt.elementwise div %d, %r : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  return %y, %mean : tensor<2x4xf32>, tensor<2x1xf32>
}

// TensorRT normalizes trailing dimensions.
// CHECK-LABEL: func.func @group_norm(
// CHECK:         %[[GROUPS:.+]] = trt.transpose %arg0 permutation [0, 2, 1, 3]
// CHECK:         trt.normalization %[[GROUPS]], {{.+}} axis 2
func.func @group_norm(%x: tensor<2x3x4x5xf32>) -> tensor<2x3x4x5xf32> {
  %eps = trt.constant dense<0.125> : tensor<1x1x1x1xf32>
  %mean = trt.reduce avg %x axes [1, 3] : tensor<2x3x4x5xf32> -> tensor<2x1x4x1xf32>
  %d = trt.elementwise sub %x, %mean : tensor<2x3x4x5xf32>, tensor<2x1x4x1xf32> -> tensor<2x3x4x5xf32>
  %q = trt.elementwise prod %d, %d : tensor<2x3x4x5xf32>, tensor<2x3x4x5xf32> -> tensor<2x3x4x5xf32>
  %v = trt.reduce avg %q axes [1, 3] : tensor<2x3x4x5xf32> -> tensor<2x1x4x1xf32>
  %p = trt.elementwise sum %v, %eps : tensor<2x1x4x1xf32>, tensor<1x1x1x1xf32> -> tensor<2x1x4x1xf32>
  %r = trt.unary sqrt %p : tensor<2x1x4x1xf32> -> tensor<2x1x4x1xf32>
  %y = trt.elementwise div %d, %r : tensor<2x3x4x5xf32>, tensor<2x1x4x1xf32> -> tensor<2x3x4x5xf32>
  return %y : tensor<2x3x4x5xf32>
}

// CHECK-LABEL: func.func @statistics_repeated_for_each_channel(
// CHECK:         trt.normalization {{.+}} axis 2 {{.+}} -> tensor<2x2x3x4xf32>
func.func @statistics_repeated_for_each_channel(%x: tensor<2x3x8xf32>) -> tensor<2x3x8xf32> {
  %eps = trt.constant dense<0.125> : tensor<1x1x1xf32>
  %g = trt.reshape %x : tensor<2x3x8xf32> -> tensor<2x3x2x4xf32>
  %mean = trt.reduce avg %g axes [1, 3] : tensor<2x3x2x4xf32> -> tensor<2x1x2x1xf32>
  %d = trt.elementwise sub %g, %mean : tensor<2x3x2x4xf32>, tensor<2x1x2x1xf32> -> tensor<2x3x2x4xf32>
  %q = trt.elementwise prod %d, %d : tensor<2x3x2x4xf32>, tensor<2x3x2x4xf32> -> tensor<2x3x2x4xf32>
  %variance = trt.reduce avg %q axes [1, 3] : tensor<2x3x2x4xf32> -> tensor<2x1x2x1xf32>
  %mean1 = trt.reshape %mean : tensor<2x1x2x1xf32> -> tensor<2x2x1xf32>
  %mean2 = trt.broadcast %mean1 : tensor<2x2x1xf32> -> tensor<2x2x4xf32>
  %means = trt.reshape %mean2 : tensor<2x2x4xf32> -> tensor<2x1x8xf32>
  %variance1 = trt.reshape %variance : tensor<2x1x2x1xf32> -> tensor<2x2x1xf32>
  %variance2 = trt.broadcast %variance1 : tensor<2x2x1xf32> -> tensor<2x2x4xf32>
  %variances = trt.reshape %variance2 : tensor<2x2x4xf32> -> tensor<2x1x8xf32>
  %c = trt.elementwise sub %x, %means : tensor<2x3x8xf32>, tensor<2x1x8xf32> -> tensor<2x3x8xf32>
  %p = trt.elementwise sum %variances, %eps : tensor<2x1x8xf32>, tensor<1x1x1xf32> -> tensor<2x1x8xf32>
  %r = trt.unary sqrt %p : tensor<2x1x8xf32> -> tensor<2x1x8xf32>
  %i = trt.unary recip %r : tensor<2x1x8xf32> -> tensor<2x1x8xf32>
  %y = trt.elementwise prod %c, %i : tensor<2x3x8xf32>, tensor<2x1x8xf32> -> tensor<2x3x8xf32>
  return %y : tensor<2x3x8xf32>
}

// CHECK-LABEL: func.func @statistics_tiled(
// CHECK-NOT:     trt.normalization
// CHECK:         return
func.func @statistics_tiled(%x: tensor<2x3x8xf32>) -> tensor<2x3x8xf32> {
  %eps = trt.constant dense<0.125> : tensor<1x1x1xf32>
  %g = trt.reshape %x : tensor<2x3x8xf32> -> tensor<2x3x2x4xf32>
  %mean = trt.reduce avg %g axes [1, 3] : tensor<2x3x2x4xf32> -> tensor<2x1x2x1xf32>
  %d = trt.elementwise sub %g, %mean : tensor<2x3x2x4xf32>, tensor<2x1x2x1xf32> -> tensor<2x3x2x4xf32>
  %q = trt.elementwise prod %d, %d : tensor<2x3x2x4xf32>, tensor<2x3x2x4xf32> -> tensor<2x3x2x4xf32>
  %variance = trt.reduce avg %q axes [1, 3] : tensor<2x3x2x4xf32> -> tensor<2x1x2x1xf32>
  %mean1 = trt.reshape %mean : tensor<2x1x2x1xf32> -> tensor<2x1x2xf32>
  %mean2 = trt.broadcast %mean1 : tensor<2x1x2xf32> -> tensor<2x4x2xf32>
  %means = trt.reshape %mean2 : tensor<2x4x2xf32> -> tensor<2x1x8xf32>
  %variance1 = trt.reshape %variance : tensor<2x1x2x1xf32> -> tensor<2x1x2xf32>
  %variance2 = trt.broadcast %variance1 : tensor<2x1x2xf32> -> tensor<2x4x2xf32>
  %variances = trt.reshape %variance2 : tensor<2x4x2xf32> -> tensor<2x1x8xf32>
  %c = trt.elementwise sub %x, %means : tensor<2x3x8xf32>, tensor<2x1x8xf32> -> tensor<2x3x8xf32>
  %p = trt.elementwise sum %variances, %eps : tensor<2x1x8xf32>, tensor<1x1x1xf32> -> tensor<2x1x8xf32>
  %r = trt.unary sqrt %p : tensor<2x1x8xf32> -> tensor<2x1x8xf32>
  %i = trt.unary recip %r : tensor<2x1x8xf32> -> tensor<2x1x8xf32>
  %y = trt.elementwise prod %c, %i : tensor<2x3x8xf32>, tensor<2x1x8xf32> -> tensor<2x3x8xf32>
  return %y : tensor<2x3x8xf32>
}

// CHECK-LABEL: func.func @statistics_of_another_tensor(
// CHECK-NOT:     trt.normalization
// CHECK:         return
func.func @statistics_of_another_tensor(%x: tensor<2x3x8xf32>, %other: tensor<2x3x8xf32>) -> tensor<2x3x8xf32> {
  %eps = trt.constant dense<0.125> : tensor<1x1x1xf32>
  %g = trt.reshape %x : tensor<2x3x8xf32> -> tensor<2x3x2x4xf32>
  %mean = trt.reduce avg %g axes [1, 3] : tensor<2x3x2x4xf32> -> tensor<2x1x2x1xf32>
  %d = trt.elementwise sub %g, %mean : tensor<2x3x2x4xf32>, tensor<2x1x2x1xf32> -> tensor<2x3x2x4xf32>
  %q = trt.elementwise prod %d, %d : tensor<2x3x2x4xf32>, tensor<2x3x2x4xf32> -> tensor<2x3x2x4xf32>
  %variance = trt.reduce avg %q axes [1, 3] : tensor<2x3x2x4xf32> -> tensor<2x1x2x1xf32>
  %mean1 = trt.reshape %mean : tensor<2x1x2x1xf32> -> tensor<2x2x1xf32>
  %mean2 = trt.broadcast %mean1 : tensor<2x2x1xf32> -> tensor<2x2x4xf32>
  %means = trt.reshape %mean2 : tensor<2x2x4xf32> -> tensor<2x1x8xf32>
  %variance1 = trt.reshape %variance : tensor<2x1x2x1xf32> -> tensor<2x2x1xf32>
  %variance2 = trt.broadcast %variance1 : tensor<2x2x1xf32> -> tensor<2x2x4xf32>
  %variances = trt.reshape %variance2 : tensor<2x2x4xf32> -> tensor<2x1x8xf32>
  %c = trt.elementwise sub %other, %means : tensor<2x3x8xf32>, tensor<2x1x8xf32> -> tensor<2x3x8xf32>
  %p = trt.elementwise sum %variances, %eps : tensor<2x1x8xf32>, tensor<1x1x1xf32> -> tensor<2x1x8xf32>
  %r = trt.unary sqrt %p : tensor<2x1x8xf32> -> tensor<2x1x8xf32>
  %i = trt.unary recip %r : tensor<2x1x8xf32> -> tensor<2x1x8xf32>
  %y = trt.elementwise prod %c, %i : tensor<2x3x8xf32>, tensor<2x1x8xf32> -> tensor<2x3x8xf32>
  return %y : tensor<2x3x8xf32>
}

// CHECK-LABEL: func.func @rms_norm(
// CHECK-NEXT:    %[[Y:.+]] = trt.rms_normalization %arg0 axes [1] epsilon 1.25
// CHECK-NEXT:    return %[[Y]]
func.func @rms_norm(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %eps = trt.constant dense<0.125> : tensor<1x1xf32>
  %q = trt.elementwise prod %x, %x : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  %v = trt.reduce avg %q axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %p = trt.elementwise sum %v, %eps : tensor<2x1xf32>, tensor<1x1xf32> -> tensor<2x1xf32>
  %r = trt.unary sqrt %p : tensor<2x1xf32> -> tensor<2x1xf32>
  %i = trt.unary recip %r : tensor<2x1xf32> -> tensor<2x1xf32>
  %y = trt.elementwise prod %x, %i : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @rms_of_another_tensor(
// CHECK-NOT:     normalization
// CHECK:         return
func.func @rms_of_another_tensor(%x: tensor<2x4xf32>, %other: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %eps = trt.constant dense<0.125> : tensor<1x1xf32>
  %q = trt.elementwise prod %other, %other : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  %v = trt.reduce avg %q axes [1] : tensor<2x4xf32> -> tensor<2x1xf32>
  %p = trt.elementwise sum %v, %eps : tensor<2x1xf32>, tensor<1x1xf32> -> tensor<2x1xf32>
  %r = trt.unary sqrt %p : tensor<2x1xf32> -> tensor<2x1xf32>
  %i = trt.unary recip %r : tensor<2x1xf32> -> tensor<2x1xf32>
  %y = trt.elementwise prod %x, %i : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}
