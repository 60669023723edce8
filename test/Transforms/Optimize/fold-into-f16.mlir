// RUN: stablehlo-trt-opt %s --trt-fold-into-weights='for-f16=1 ask=1' | filecheck %s
// RUN: stablehlo-trt-opt %s --trt-fold-into-weights | filecheck %s --check-prefix=F32

// CHECK-LABEL: func.func @asks_before_it_folds(
// CHECK-DAG:     trt.constant {trt.channels = {axis = 0 : i64}} dense_resource<rows>
// CHECK-DAG:     trt.constant {trt.channels = {axis = 1 : i64}} dense_resource<unknown>
// CHECK:         %[[P:.+]] = trt.matrix_multiply
// CHECK-NEXT:    trt.elementwise prod %[[P]]
// F32-LABEL:   func.func @asks_before_it_folds(
// F32-NOT:       trt.channels
// F32:           %[[P:.+]] = trt.matrix_multiply
// F32-NEXT:      trt.elementwise prod %[[P]]
func.func @asks_before_it_folds(%x: tensor<1x3xf16>) -> tensor<1x2xf16> {
  %w = trt.constant dense_resource<rows> : tensor<2x3xf16>
  %s = trt.constant dense_resource<unknown> : tensor<1x2xf16>
  %p = trt.matrix_multiply %x, %w transposed : tensor<1x3xf16>, tensor<2x3xf16> -> tensor<1x2xf16>
  %y = trt.elementwise prod %p, %s : tensor<1x2xf16>, tensor<1x2xf16> -> tensor<1x2xf16>
  return %y : tensor<1x2xf16>
}

// CHECK-LABEL: func.func @large_scale(
// CHECK:         %[[P:.+]] = trt.matrix_multiply
// CHECK-NEXT:    trt.elementwise prod %[[P]]
// F32-LABEL:   func.func @large_scale(
// F32:           %[[P:.+]] = trt.matrix_multiply
// F32-NEXT:      return %[[P]]
func.func @large_scale(%x: tensor<1x3xf32>) -> tensor<1x2xf32> {
  %w = trt.constant {trt.channels = {axis = 1, peaks = dense<[1.0, 1.0]> : tensor<2xf32>, gains = dense<[1.0, 1.0]> : tensor<2xf32>}} dense_resource<large_scale_w> : tensor<3x2xf32>
  %s = trt.constant {trt.channels = {axis = 1, peaks = dense<[2.0, 300.0]> : tensor<2xf32>, gains = dense<[2.0, 300.0]> : tensor<2xf32>}} dense_resource<large_scale_s> : tensor<1x2xf32>
  %p = trt.matrix_multiply %x, %w : tensor<1x3xf32>, tensor<3x2xf32> -> tensor<1x2xf32>
  %y = trt.elementwise prod %p, %s : tensor<1x2xf32>, tensor<1x2xf32> -> tensor<1x2xf32>
  return %y : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @large_scale_of_small_weights(
// CHECK:         %[[P:.+]] = trt.matrix_multiply
// CHECK-NEXT:    return %[[P]]
func.func @large_scale_of_small_weights(%x: tensor<1x3xf32>) -> tensor<1x2xf32> {
  %w = trt.constant {trt.channels = {axis = 1, peaks = dense<[1.0, 0.01]> : tensor<2xf32>, gains = dense<[2.0, 0.02]> : tensor<2xf32>}} dense_resource<large_scale_of_small_weights_w> : tensor<3x2xf32>
  %s = trt.constant {trt.channels = {axis = 1, peaks = dense<[2.0, 300.0]> : tensor<2xf32>, gains = dense<[2.0, 300.0]> : tensor<2xf32>}} dense_resource<large_scale_of_small_weights_s> : tensor<1x2xf32>
  %p = trt.matrix_multiply %x, %w : tensor<1x3xf32>, tensor<3x2xf32> -> tensor<1x2xf32>
  %y = trt.elementwise prod %p, %s : tensor<1x2xf32>, tensor<1x2xf32> -> tensor<1x2xf32>
  return %y : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @large_scale_in_f16(
// CHECK:         %[[P:.+]] = trt.matrix_multiply
// CHECK-NEXT:    return %[[P]]
func.func @large_scale_in_f16(%x: tensor<1x3xf16>) -> tensor<1x2xf16> {
  %w = trt.constant {trt.channels = {axis = 1, peaks = dense<[1.0, 1.0]> : tensor<2xf32>, gains = dense<[1.0, 1.0]> : tensor<2xf32>}} dense_resource<large_scale_in_f16_w> : tensor<3x2xf16>
  %s = trt.constant {trt.channels = {axis = 1, peaks = dense<[2.0, 300.0]> : tensor<2xf32>, gains = dense<[2.0, 300.0]> : tensor<2xf32>}} dense_resource<large_scale_in_f16_s> : tensor<1x2xf16>
  %p = trt.matrix_multiply %x, %w : tensor<1x3xf16>, tensor<3x2xf16> -> tensor<1x2xf16>
  %y = trt.elementwise prod %p, %s : tensor<1x2xf16>, tensor<1x2xf16> -> tensor<1x2xf16>
  return %y : tensor<1x2xf16>
}

// CHECK-LABEL: func.func @weights_that_would_overflow(
// CHECK:         %[[P:.+]] = trt.matrix_multiply
// CHECK-NEXT:    trt.elementwise prod %[[P]]
func.func @weights_that_would_overflow(%x: tensor<1x3xf16>) -> tensor<1x2xf16> {
  %w = trt.constant {trt.channels = {axis = 1, peaks = dense<[1.0, 300.0]> : tensor<2xf32>, gains = dense<[1.0, 300.0]> : tensor<2xf32>}} dense_resource<weights_that_would_overflow_w> : tensor<3x2xf16>
  %s = trt.constant {trt.channels = {axis = 1, peaks = dense<[2.0, 300.0]> : tensor<2xf32>, gains = dense<[2.0, 300.0]> : tensor<2xf32>}} dense_resource<weights_that_would_overflow_s> : tensor<1x2xf16>
  %p = trt.matrix_multiply %x, %w : tensor<1x3xf16>, tensor<3x2xf16> -> tensor<1x2xf16>
  %y = trt.elementwise prod %p, %s : tensor<1x2xf16>, tensor<1x2xf16> -> tensor<1x2xf16>
  return %y : tensor<1x2xf16>
}

// CHECK-LABEL: func.func @weights_that_would_underflow(
// CHECK:         %[[P:.+]] = trt.matrix_multiply
// CHECK-NEXT:    trt.elementwise prod %[[P]]
func.func @weights_that_would_underflow(%x: tensor<1x3xf16>) -> tensor<1x2xf16> {
  %w = trt.constant {trt.channels = {axis = 1, peaks = dense<[1.0, 1.0e-04]> : tensor<2xf32>, gains = dense<[1.0, 1.0e-04]> : tensor<2xf32>}} dense_resource<weights_that_would_underflow_w> : tensor<3x2xf16>
  %s = trt.constant {trt.channels = {axis = 1, peaks = dense<[2.0, 1.0e-04]> : tensor<2xf32>, gains = dense<[2.0, 1.0e-04]> : tensor<2xf32>}} dense_resource<weights_that_would_underflow_s> : tensor<1x2xf16>
  %p = trt.matrix_multiply %x, %w : tensor<1x3xf16>, tensor<3x2xf16> -> tensor<1x2xf16>
  %y = trt.elementwise prod %p, %s : tensor<1x2xf16>, tensor<1x2xf16> -> tensor<1x2xf16>
  return %y : tensor<1x2xf16>
}

// CHECK-LABEL: func.func @result_that_stays_in_f32(
// CHECK:         %[[P:.+]] = trt.matrix_multiply
// CHECK-NEXT:    trt.cast %[[P]]
func.func @result_that_stays_in_f32(%x: tensor<1x3xf16>) -> tensor<1x2xf32> {
  %w = trt.constant {trt.channels = {axis = 1, peaks = dense<[1.0, 1.0]> : tensor<2xf32>, gains = dense<[1.0, 1.0]> : tensor<2xf32>}} dense_resource<result_that_stays_in_f32_w> : tensor<3x2xf16>
  %s = trt.constant {trt.channels = {axis = 1, peaks = dense<[2.0, 3.0]> : tensor<2xf32>, gains = dense<[2.0, 3.0]> : tensor<2xf32>}} dense_resource<result_that_stays_in_f32_s> : tensor<1x2xf32>
  %p = trt.matrix_multiply %x, %w : tensor<1x3xf16>, tensor<3x2xf16> -> tensor<1x2xf16>
  %wide = trt.cast %p : tensor<1x2xf16> -> tensor<1x2xf32>
  %y = trt.elementwise prod %wide, %s : tensor<1x2xf32>, tensor<1x2xf32> -> tensor<1x2xf32>
  return %y : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @bias_that_would_grow_large(
// CHECK:         %[[SUM:.+]] = trt.elementwise sum
// CHECK-NEXT:    trt.elementwise prod %[[SUM]]
func.func @bias_that_would_grow_large(%x: tensor<1x3xf16>) -> tensor<1x2xf16> {
  %w = trt.constant dense_resource<matrix> : tensor<3x2xf16>
  %b = trt.constant {trt.channels = {axis = 1, peaks = dense<[1.0, 300.0]> : tensor<2xf32>, gains = dense<[1.0, 300.0]> : tensor<2xf32>}} dense_resource<bias> : tensor<1x2xf16>
  %s = trt.constant {trt.channels = {axis = 1, peaks = dense<[2.0, 300.0]> : tensor<2xf32>, gains = dense<[2.0, 300.0]> : tensor<2xf32>}} dense_resource<scale> : tensor<1x2xf16>
  %p = trt.matrix_multiply %x, %w : tensor<1x3xf16>, tensor<3x2xf16> -> tensor<1x2xf16>
  %q = trt.elementwise sum %p, %b : tensor<1x2xf16>, tensor<1x2xf16> -> tensor<1x2xf16>
  %y = trt.elementwise prod %q, %s : tensor<1x2xf16>, tensor<1x2xf16> -> tensor<1x2xf16>
  return %y : tensor<1x2xf16>
}

// CHECK-LABEL: func.func @second_scale_of_a_norm(
// CHECK-NEXT:    %[[N:.+]] = trt.normalization %arg0, %arg1, %arg2
// CHECK-NEXT:    trt.elementwise prod %[[N]], %arg1
func.func @second_scale_of_a_norm(%x: tensor<2x4xf16>, %scale: tensor<1x4xf16>, %shift: tensor<1x4xf16>) -> tensor<2x4xf16> {
  %n = trt.normalization %x, %scale, %shift axis 1 epsilon 0.125 : tensor<2x4xf16>, tensor<1x4xf16>, tensor<1x4xf16> -> tensor<2x4xf16>
  %y = trt.elementwise prod %n, %scale : tensor<2x4xf16>, tensor<1x4xf16> -> tensor<2x4xf16>
  return %y : tensor<2x4xf16>
}
