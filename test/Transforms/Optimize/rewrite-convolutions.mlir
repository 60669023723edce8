// RUN: stablehlo-trt-opt %s --trt-rewrite-convolutions | filecheck %s

// CHECK-LABEL: func.func @one_by_one(
// CHECK-NOT:     trt.slice
// CHECK:         trt.matrix_multiply {{.+}} precision wide : tensor<?x5x5x8xf16>, tensor<1x1x8x16xf16>
func.func @one_by_one(%x: tensor<?x8x5x5xf16>, %k: tensor<16x8x1x1xf16>) -> tensor<?x16x5x5xf16> {
  %y = trt.convolution %x, %k stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 precision wide : tensor<?x8x5x5xf16>, tensor<16x8x1x1xf16> -> tensor<?x16x5x5xf16>
  return %y : tensor<?x16x5x5xf16>
}

// CHECK-LABEL: func.func @three_by_three(
// CHECK:         trt.concatenation {{.+}} -> tensor<1x5x5x72xf16>
// CHECK:         trt.matrix_multiply {{.+}} tensor<1x1x72x16xf16> ->
func.func @three_by_three(%x: tensor<1x8x5x5xf16>, %k: tensor<16x8x3x3xf16>) -> tensor<1x16x5x5xf16> {
  %y = trt.convolution %x, %k stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 1 precision wide : tensor<1x8x5x5xf16>, tensor<16x8x3x3xf16> -> tensor<1x16x5x5xf16>
  return %y : tensor<1x16x5x5xf16>
}

// The taps above and below are masked, and those of the middle row are not.
// CHECK-LABEL: func.func @stacked_images(
// CHECK:         trt.reshape {{.+}} -> tensor<1x10x5x8xf16>
// CHECK-COUNT-6:  trt.select
// CHECK-NOT:     trt.select
// CHECK:         trt.matrix_multiply {{.+}} -> tensor<1x10x5x16xf16>
// CHECK-NEXT:    trt.reshape {{.+}} -> tensor<2x5x5x16xf16>
func.func @stacked_images(%x: tensor<2x8x5x5xf16>, %k: tensor<16x8x3x3xf16>) -> tensor<2x16x5x5xf16> {
  %y = trt.convolution %x, %k stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 1 precision wide : tensor<2x8x5x5xf16>, tensor<16x8x3x3xf16> -> tensor<2x16x5x5xf16>
  return %y : tensor<2x16x5x5xf16>
}

// CHECK-LABEL: func.func @shrinking_images_are_not_stacked(
// CHECK:         trt.matrix_multiply {{.+}} -> tensor<2x3x3x16xf16>
func.func @shrinking_images_are_not_stacked(%x: tensor<2x8x5x5xf16>, %k: tensor<16x8x3x3xf16>) -> tensor<2x16x3x3xf16> {
  %y = trt.convolution %x, %k stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 precision wide : tensor<2x8x5x5xf16>, tensor<16x8x3x3xf16> -> tensor<2x16x3x3xf16>
  return %y : tensor<2x16x3x3xf16>
}

// CHECK-LABEL: func.func @too_many_patches(
// CHECK-NEXT:    %[[Y:.+]] = trt.convolution %arg0, %arg1
// CHECK-NEXT:    return %[[Y]]
func.func @too_many_patches(%x: tensor<128x64x56x56xf16>, %k: tensor<128x64x3x3xf16>) -> tensor<128x128x56x56xf16> {
  %y = trt.convolution %x, %k stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 1 precision wide : tensor<128x64x56x56xf16>, tensor<128x64x3x3xf16> -> tensor<128x128x56x56xf16>
  return %y : tensor<128x128x56x56xf16>
}

// A row of the window has 9 values, which become 16 channels.
// CHECK-LABEL: func.func @three_channels(
// CHECK:         trt.gather
// CHECK:         trt.convolution {{.+}} stride [2, 1] pre [1, 0] {{.+}} : tensor<1x16x8x4xf32>, tensor<16x16x3x1xf32>
func.func @three_channels(%x: tensor<1x3x8x8xf32>, %k: tensor<16x3x3x3xf32>) -> tensor<1x16x4x4xf32> {
  %y = trt.convolution %x, %k stride [2, 2] pre [1, 1] post [1, 1] dilation [1, 1] groups 1 : tensor<1x3x8x8xf32>, tensor<16x3x3x3xf32> -> tensor<1x16x4x4xf32>
  return %y : tensor<1x16x4x4xf32>
}

// A window has 27 values, which become 32 terms.
// CHECK-LABEL: func.func @three_channels_in_f16(
// CHECK:         trt.gather {{.+}} : tensor<1x192xf16>, tensor<4x4x32xi32>
// CHECK:         trt.matrix_multiply {{.+}} tensor<1x1x32x16xf16> ->
func.func @three_channels_in_f16(%x: tensor<1x3x8x8xf16>, %k: tensor<16x3x3x3xf16>) -> tensor<1x16x4x4xf16> {
  %y = trt.convolution %x, %k stride [2, 2] pre [1, 1] post [1, 1] dilation [1, 1] groups 1 precision wide : tensor<1x3x8x8xf16>, tensor<16x3x3x3xf16> -> tensor<1x16x4x4xf16>
  return %y : tensor<1x16x4x4xf16>
}

// CHECK-LABEL: func.func @three_channels_that_lie_last(
// CHECK:         %[[FLAT:.+]] = trt.reshape %arg0 {{.+}} -> tensor<1x192xf16>
// CHECK:         trt.gather %[[FLAT]]
func.func @three_channels_that_lie_last(%x: tensor<1x8x8x3xf16>, %k: tensor<16x3x3x3xf16>) -> tensor<1x16x4x4xf16> {
  %t = trt.transpose %x permutation [0, 3, 1, 2] : tensor<1x8x8x3xf16> -> tensor<1x3x8x8xf16>
  %y = trt.convolution %t, %k stride [2, 2] pre [1, 1] post [1, 1] dilation [1, 1] groups 1 precision wide : tensor<1x3x8x8xf16>, tensor<16x3x3x3xf16> -> tensor<1x16x4x4xf16>
  return %y : tensor<1x16x4x4xf16>
}

// CHECK-LABEL: func.func @three_channels_with_too_many_positions(
// CHECK:         trt.gather {{.+}} tensor<256x24xi32>
// CHECK:         trt.matrix_multiply {{.+}} tensor<1x1x168x64xf16> ->
func.func @three_channels_with_too_many_positions(%x: tensor<1x3x512x512xf16>, %k: tensor<64x3x7x7xf16>) -> tensor<1x64x256x256xf16> {
  %y = trt.convolution %x, %k stride [2, 2] pre [3, 3] post [3, 3] dilation [1, 1] groups 1 precision wide : tensor<1x3x512x512xf16>, tensor<64x3x7x7xf16> -> tensor<1x64x256x256xf16>
  return %y : tensor<1x64x256x256xf16>
}

// CHECK-LABEL: func.func @three_channels_in_a_dynamic_batch(
// CHECK:         trt.gather {{.+}} tensor<4x16xi32>
// CHECK:         trt.convolution
func.func @three_channels_in_a_dynamic_batch(%x: tensor<?x3x8x8xf16>, %k: tensor<16x3x3x3xf16>) -> tensor<?x16x4x4xf16> {
  %y = trt.convolution %x, %k stride [2, 2] pre [1, 1] post [1, 1] dilation [1, 1] groups 1 precision wide : tensor<?x3x8x8xf16>, tensor<16x3x3x3xf16> -> tensor<?x16x4x4xf16>
  return %y : tensor<?x16x4x4xf16>
}

// CHECK-LABEL: func.func @few_outputs_for_large_patches(
// CHECK-NEXT:    %[[Y:.+]] = trt.convolution %arg0, %arg1
// CHECK-NEXT:    return %[[Y]]
func.func @few_outputs_for_large_patches(%x: tensor<32x64x56x56xf16>, %k: tensor<64x64x3x3xf16>) -> tensor<32x64x56x56xf16> {
  %y = trt.convolution %x, %k stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 1 precision wide : tensor<32x64x56x56xf16>, tensor<64x64x3x3xf16> -> tensor<32x64x56x56xf16>
  return %y : tensor<32x64x56x56xf16>
}

// CHECK-LABEL: func.func @more_outputs_for_large_patches(
// CHECK:         trt.matrix_multiply
func.func @more_outputs_for_large_patches(%x: tensor<32x64x56x56xf16>, %k: tensor<128x64x3x3xf16>) -> tensor<32x128x56x56xf16> {
  %y = trt.convolution %x, %k stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 1 precision wide : tensor<32x64x56x56xf16>, tensor<128x64x3x3xf16> -> tensor<32x128x56x56xf16>
  return %y : tensor<32x128x56x56xf16>
}

// CHECK-LABEL: func.func @a_product_for_each_group(
// CHECK-NOT:     trt.gather
// CHECK:         trt.matrix_multiply {{.+}} precision wide : tensor<2x50x72xf16>, tensor<2x72x16xf16>
func.func @a_product_for_each_group(%x: tensor<2x16x5x5xf16>, %k: tensor<32x8x3x3xf16>) -> tensor<2x32x5x5xf16> {
  %y = trt.convolution %x, %k stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 2 precision wide : tensor<2x16x5x5xf16>, tensor<32x8x3x3xf16> -> tensor<2x32x5x5xf16>
  return %y : tensor<2x32x5x5xf16>
}

// CHECK-LABEL: func.func @groups_with_a_long_window(
// CHECK:         trt.gather {{.+}} : tensor<2x40x16xf16>, tensor<1x9x32xi32>
// CHECK:         trt.matrix_multiply {{.+}} : tensor<2x9x512xf16>, tensor<2x512x16xf16>
func.func @groups_with_a_long_window(%x: tensor<1x32x1x40xf16>, %k: tensor<32x16x1x32xf16>) -> tensor<1x32x1x9xf16> {
  %y = trt.convolution %x, %k stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 2 precision wide : tensor<1x32x1x40xf16>, tensor<32x16x1x32xf16> -> tensor<1x32x1x9xf16>
  return %y : tensor<1x32x1x9xf16>
}

// CHECK-LABEL: func.func @groups_that_have_a_fast_kernel(
// CHECK-NEXT:    %[[Y:.+]] = trt.convolution %arg0, %arg1
// CHECK-NEXT:    return %[[Y]]
func.func @groups_that_have_a_fast_kernel(%x: tensor<2x32x5x5xf16>, %k: tensor<32x16x3x3xf16>) -> tensor<2x32x5x5xf16> {
  %y = trt.convolution %x, %k stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 2 precision wide : tensor<2x32x5x5xf16>, tensor<32x16x3x3xf16> -> tensor<2x32x5x5xf16>
  return %y : tensor<2x32x5x5xf16>
}

// CHECK-LABEL: func.func @groups_that_may_sum_in_f16(
// CHECK-NEXT:    %[[Y:.+]] = trt.convolution %arg0, %arg1
// CHECK-NEXT:    return %[[Y]]
func.func @groups_that_may_sum_in_f16(%x: tensor<2x16x5x5xf16>, %k: tensor<32x8x3x3xf16>) -> tensor<2x32x5x5xf16> {
  %y = trt.convolution %x, %k stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 2 : tensor<2x16x5x5xf16>, tensor<32x8x3x3xf16> -> tensor<2x32x5x5xf16>
  return %y : tensor<2x32x5x5xf16>
}

// CHECK-LABEL: func.func @groups_in_a_dynamic_batch(
// CHECK-NEXT:    %[[Y:.+]] = trt.convolution %arg0, %arg1
// CHECK-NEXT:    return %[[Y]]
func.func @groups_in_a_dynamic_batch(%x: tensor<?x16x5x5xf16>, %k: tensor<32x8x3x3xf16>) -> tensor<?x32x5x5xf16> {
  %y = trt.convolution %x, %k stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 2 precision wide : tensor<?x16x5x5xf16>, tensor<32x8x3x3xf16> -> tensor<?x32x5x5xf16>
  return %y : tensor<?x32x5x5xf16>
}

// CHECK-LABEL: func.func @large_depthwise(
// CHECK-COUNT-9:  trt.elementwise prod {{.+}} -> tensor<4x64x64x64xf32>
// CHECK-NOT:     trt.convolution
func.func @large_depthwise(%x: tensor<4x64x64x64xf16>, %k: tensor<64x1x3x3xf16>) -> tensor<4x64x64x64xf16> {
  %y = trt.convolution %x, %k stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 64 precision wide : tensor<4x64x64x64xf16>, tensor<64x1x3x3xf16> -> tensor<4x64x64x64xf16>
  return %y : tensor<4x64x64x64xf16>
}

// CHECK-LABEL: func.func @smaller_depthwise(
// CHECK-NEXT:    %[[Y:.+]] = trt.convolution %arg0, %arg1
// CHECK-NEXT:    return %[[Y]]
func.func @smaller_depthwise(%x: tensor<3x64x64x64xf16>, %k: tensor<64x1x3x3xf16>) -> tensor<3x64x64x64xf16> {
  %y = trt.convolution %x, %k stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 64 precision wide : tensor<3x64x64x64xf16>, tensor<64x1x3x3xf16> -> tensor<3x64x64x64xf16>
  return %y : tensor<3x64x64x64xf16>
}

// CHECK-LABEL: func.func @depthwise_with_many_taps(
// CHECK-NEXT:    %[[Y:.+]] = trt.convolution %arg0, %arg1
// CHECK-NEXT:    return %[[Y]]
func.func @depthwise_with_many_taps(%x: tensor<4x64x64x64xf16>, %k: tensor<64x1x5x5xf16>) -> tensor<4x64x64x64xf16> {
  %y = trt.convolution %x, %k stride [1, 1] pre [2, 2] post [2, 2] dilation [1, 1] groups 64 precision wide : tensor<4x64x64x64xf16>, tensor<64x1x5x5xf16> -> tensor<4x64x64x64xf16>
  return %y : tensor<4x64x64x64xf16>
}

// CHECK-LABEL: func.func @large_depthwise_as_a_layer(
// CHECK-NEXT:    %[[Y:.+]] = trt.convolution %arg0, %arg1
// CHECK-NEXT:    return %[[Y]]
func.func @large_depthwise_as_a_layer(%x: tensor<4x64x64x64xf16>, %k: tensor<64x1x3x3xf16>) -> tensor<4x64x64x64xf16> attributes {trt.forms = {depthwise = "layers"}} {
  %y = trt.convolution %x, %k stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 64 precision wide : tensor<4x64x64x64xf16>, tensor<64x1x3x3xf16> -> tensor<4x64x64x64xf16>
  return %y : tensor<4x64x64x64xf16>
}

// CHECK-LABEL: func.func @grouped(
// CHECK-NEXT:    %[[Y:.+]] = trt.convolution %arg0, %arg1
// CHECK-NEXT:    return %[[Y]]
func.func @grouped(%x: tensor<1x16x5x5xf16>, %k: tensor<16x8x1x1xf16>) -> tensor<1x16x5x5xf16> {
  %y = trt.convolution %x, %k stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 2 precision wide : tensor<1x16x5x5xf16>, tensor<16x8x1x1xf16> -> tensor<1x16x5x5xf16>
  return %y : tensor<1x16x5x5xf16>
}

// CHECK-LABEL: func.func @narrow_groups_of_dynamic_shape(
// CHECK:         trt.convolution {{.+}} groups 2 : tensor<?x16x5x5xf32>, tensor<16x8x1x1xf32>
func.func @narrow_groups_of_dynamic_shape(%x: tensor<?x4x5x5xf32>, %k: tensor<6x2x1x1xf32>) -> tensor<?x6x5x5xf32> {
  %y = trt.convolution %x, %k stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 2 : tensor<?x4x5x5xf32>, tensor<6x2x1x1xf32> -> tensor<?x6x5x5xf32>
  return %y : tensor<?x6x5x5xf32>
}

// CHECK-LABEL: func.func @odd_channels(
// CHECK:         %[[Y:.+]] = trt.convolution {{.+}} : tensor<1x16x5x5xf32>, tensor<8x16x1x1xf32>
// CHECK:         trt.slice %[[Y]] {{.+}} -> tensor<1x3x5x5xf32>
func.func @odd_channels(%x: tensor<1x13x5x5xf32>, %k: tensor<3x13x1x1xf32>) -> tensor<1x3x5x5xf32> {
  %y = trt.convolution %x, %k stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 : tensor<1x13x5x5xf32>, tensor<3x13x1x1xf32> -> tensor<1x3x5x5xf32>
  return %y : tensor<1x3x5x5xf32>
}

// CHECK-LABEL: func.func @odd_depthwise(
// CHECK:         trt.convolution {{.+}} groups 8 : tensor<1x8x5x5xf32>, tensor<8x1x1x1xf32>
func.func @odd_depthwise(%x: tensor<1x3x5x5xf32>, %k: tensor<3x1x1x1xf32>) -> tensor<1x3x5x5xf32> {
  %y = trt.convolution %x, %k stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 3 : tensor<1x3x5x5xf32>, tensor<3x1x1x1xf32> -> tensor<1x3x5x5xf32>
  return %y : tensor<1x3x5x5xf32>
}

// CHECK-LABEL: func.func @f32(
// CHECK-NEXT:    %[[Y:.+]] = trt.convolution %arg0, %arg1
// CHECK-NEXT:    return %[[Y]]
func.func @f32(%x: tensor<1x8x5x5xf32>, %k: tensor<16x8x1x1xf32>) -> tensor<1x16x5x5xf32> {
  %y = trt.convolution %x, %k stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 : tensor<1x8x5x5xf32>, tensor<16x8x1x1xf32> -> tensor<1x16x5x5xf32>
  return %y : tensor<1x16x5x5xf32>
}

// CHECK-LABEL: func.func @as_a_layer_that_sums_in_f16(
// CHECK-NEXT:    trt.convolution {{.+}} groups 1 :
func.func @as_a_layer_that_sums_in_f16(%x: tensor<1x8x5x5xf16>, %k: tensor<8x8x3x3xf16>) -> tensor<1x8x5x5xf16> attributes {trt.forms = {convolutions = "f16-layers"}} {
  %y = trt.convolution %x, %k stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 1 precision wide : tensor<1x8x5x5xf16>, tensor<8x8x3x3xf16> -> tensor<1x8x5x5xf16>
  return %y : tensor<1x8x5x5xf16>
}

// CHECK-LABEL: func.func @as_shifted_sums(
// CHECK:         trt.matrix_multiply {{.+}} precision wide {{.+}} -> tensor<1x5x5x72xf16>
// CHECK-COUNT-8:  trt.elementwise sum {{.+}} -> tensor<1x5x5x8xf32>
func.func @as_shifted_sums(%x: tensor<1x16x5x5xf16>, %k: tensor<8x16x3x3xf16>) -> tensor<1x8x5x5xf16> attributes {trt.forms = {convolutions = "shifted-sums"}} {
  %y = trt.convolution %x, %k stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 1 precision wide : tensor<1x16x5x5xf16>, tensor<8x16x3x3xf16> -> tensor<1x8x5x5xf16>
  return %y : tensor<1x8x5x5xf16>
}

// CHECK-LABEL: func.func @too_many_outputs_for_shifted_sums(
// CHECK:         trt.matrix_multiply {{.+}} : tensor<1x5x5x72xf16>
func.func @too_many_outputs_for_shifted_sums(%x: tensor<1x8x5x5xf16>, %k: tensor<8x8x3x3xf16>) -> tensor<1x8x5x5xf16> attributes {trt.forms = {convolutions = "shifted-sums"}} {
  %y = trt.convolution %x, %k stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 1 precision wide : tensor<1x8x5x5xf16>, tensor<8x8x3x3xf16> -> tensor<1x8x5x5xf16>
  return %y : tensor<1x8x5x5xf16>
}

// CHECK-LABEL: func.func @depthwise_as_taps(
// CHECK-COUNT-9:  trt.elementwise prod {{.+}} -> tensor<1x5x5x8xf32>
func.func @depthwise_as_taps(%x: tensor<1x8x5x5xf16>, %k: tensor<8x1x3x3xf16>) -> tensor<1x8x5x5xf16> attributes {trt.forms = {depthwise = "taps"}} {
  %y = trt.convolution %x, %k stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 8 precision wide : tensor<1x8x5x5xf16>, tensor<8x1x3x3xf16> -> tensor<1x8x5x5xf16>
  return %y : tensor<1x8x5x5xf16>
}

// CHECK-LABEL: func.func @form_of_another_kind(
// CHECK-NEXT:    trt.convolution {{.+}} groups 8 precision wide :
func.func @form_of_another_kind(%x: tensor<1x8x5x5xf16>, %k: tensor<8x1x3x3xf16>) -> tensor<1x8x5x5xf16> attributes {trt.forms = {convolutions = "f16"}} {
  %y = trt.convolution %x, %k stride [1, 1] pre [1, 1] post [1, 1] dilation [1, 1] groups 8 precision wide : tensor<1x8x5x5xf16>, tensor<8x1x3x3xf16> -> tensor<1x8x5x5xf16>
  return %y : tensor<1x8x5x5xf16>
}
