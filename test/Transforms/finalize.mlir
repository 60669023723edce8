// RUN: stablehlo-trt-opt %s --trt-finalize | filecheck %s
// RUN: stablehlo-trt-opt %s --trt-finalize='assume-finite=1 f16-accumulation=1' | filecheck %s --check-prefix=FAST

// CHECK-LABEL: func.func @a_maximum_keeps_nan(
// CHECK-NEXT:    %[[LARGER:.+]] = trt.elementwise max %arg0, %arg1 :
// CHECK:         %[[FIRST:.+]] = trt.select %{{.+}}, %arg0, %[[LARGER]]
// CHECK:         %[[BOTH:.+]] = trt.select %{{.+}}, %arg1, %[[FIRST]]
// CHECK-NEXT:    return %[[BOTH]]
// FAST-LABEL: func.func @a_maximum_keeps_nan(
// FAST-NEXT:    %[[LARGER:.+]] = trt.elementwise max %arg0, %arg1 :
// FAST-NEXT:    return %[[LARGER]]
func.func @a_maximum_keeps_nan(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %larger = trt.elementwise max %x, %y {keep_nan} : tensor<2x3xf32>, tensor<2x3xf32> -> tensor<2x3xf32>
  return %larger : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @weights_are_laid_out_ahead_and_widened_in_the_engine(
// CHECK:         %[[W:.+]] = trt.shuffle {{.+}} {precompute}
// CHECK-NEXT:    %[[WIDE_X:.+]] = trt.cast %arg0 :
// CHECK-NEXT:    %[[WIDE_W:.+]] = trt.cast %[[W]] :
// CHECK-NEXT:    %[[PRODUCT:.+]] = trt.matrix_multiply %[[WIDE_X]], %[[WIDE_W]] :
// CHECK-NEXT:    trt.cast %[[PRODUCT]] : tensor<2x6xf32> -> tensor<2x6xf16>
// FAST-LABEL: func.func @weights_are_laid_out_ahead_and_widened_in_the_engine(
// FAST:         %[[W:.+]] = trt.shuffle {{.+}} {precompute}
// FAST-NEXT:    trt.matrix_multiply %arg0, %[[W]] :
func.func @weights_are_laid_out_ahead_and_widened_in_the_engine(%x: tensor<2x4xf16>) -> tensor<2x6xf16> {
  %flat = trt.constant dense_resource<flat> : tensor<24xf16>
  %w = trt.reshape %flat : tensor<24xf16> -> tensor<4x6xf16>
  %y = trt.matrix_multiply %x, %w precision wide : tensor<2x4xf16>, tensor<4x6xf16> -> tensor<2x6xf16>
  return %y : tensor<2x6xf16>
}

// CHECK-LABEL: func.func @terms_are_padded_before_they_are_widened(
// CHECK-NEXT:    %[[POWERS:.+]] = trt.unary exp %arg0
// CHECK:         %[[X:.+]] = trt.slice %[[POWERS]] {{.+}} -> tensor<2x6xf16>
// CHECK-NEXT:    %[[W:.+]] = trt.slice %arg1 {{.+}} -> tensor<6x6xf16>
// CHECK-NEXT:    %[[WIDE_X:.+]] = trt.cast %[[X]]
// CHECK-NEXT:    %[[WIDE_W:.+]] = trt.cast %[[W]]
// CHECK-NEXT:    trt.matrix_multiply %[[WIDE_X]], %[[WIDE_W]]
func.func @terms_are_padded_before_they_are_widened(%x: tensor<2x5xf16>, %w: tensor<5x6xf16>) -> tensor<2x6xf16> {
  %powers = trt.unary exp %x : tensor<2x5xf16> -> tensor<2x5xf16>
  %y = trt.matrix_multiply %powers, %w precision wide : tensor<2x5xf16>, tensor<5x6xf16> -> tensor<2x6xf16>
  return %y : tensor<2x6xf16>
}

// CHECK-LABEL: func.func @a_convolution_is_aligned_and_its_kernel_padded_ahead(
// CHECK:         %[[X:.+]] = trt.slice %arg0 {{.+}} -> tensor<1x16x5x6xf32>
// CHECK:         %[[KERNEL:.+]] = trt.slice {{.+}} {precompute} {{.+}} -> tensor<16x16x3x3xf32>
// CHECK-NEXT:    %[[PADDED:.+]] = trt.convolution %[[X]], %[[KERNEL]]
// CHECK-NEXT:    trt.slice %[[PADDED]] {{.+}} -> tensor<1x10x5x6xf32>
func.func @a_convolution_is_aligned_and_its_kernel_padded_ahead(%x: tensor<1x12x5x6xf32>) -> tensor<1x10x5x6xf32> {
  %kernel = trt.constant dense_resource<kernel> : tensor<10x12x3x3xf32>
  %y = trt.convolution %x, %kernel stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 1 : tensor<1x12x5x6xf32>, tensor<10x12x3x3xf32> -> tensor<1x10x5x6xf32>
  return %y : tensor<1x10x5x6xf32>
}

// CHECK-LABEL: func.func @layout_is_one_shuffle_and_each_result_its_own_tensor(
// CHECK-NEXT:    %[[ROWS:.+]] = trt.shuffle %arg0 first [2, 0, 1]
// CHECK-NEXT:    %[[COPY:.+]] = trt.identity %arg0
// CHECK-NEXT:    return %[[ROWS]], %[[COPY]]
func.func @layout_is_one_shuffle_and_each_result_its_own_tensor(%x: tensor<2x3x4xf32>) -> (tensor<4x6xf32>, tensor<2x3x4xf32>) {
  %turned = trt.transpose %x permutation [2, 0, 1] : tensor<2x3x4xf32> -> tensor<4x2x3xf32>
  %rows = trt.reshape %turned : tensor<4x2x3xf32> -> tensor<4x6xf32>
  return %rows, %x : tensor<4x6xf32>, tensor<2x3x4xf32>
}
