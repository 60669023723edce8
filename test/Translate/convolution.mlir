// RUN: stablehlo-trt-opt %s --print-network | filecheck %s

// CHECK-LABEL: network constant_kernel_is_held_by_the_layer
// CHECK-NEXT:    %input0 = INPUT : FLOAT[1, 2, 5, 6]
// CHECK-NEXT:    %input1 = INPUT : FLOAT[2]
// CHECK-NEXT:    %output0 = CONVOLUTION(%input0, _, %input1) num_output_maps=2 kernel_size_nd=[3, 3] stride_nd=[2, 1] pre_padding=[1, 0] post_padding=[0, 2] num_groups=1 dilation_nd=[1, 2] : FLOAT[1, 2, 2, 4]
func.func @constant_kernel_is_held_by_the_layer(%image: tensor<1x2x5x6xf32>, %bias: tensor<2xf32>) -> tensor<1x2x2x4xf32> {
  %kernel = trt.constant dense<0.5> : tensor<2x2x3x3xf32>
  %result = trt.convolution %image, %kernel bias %bias stride [2, 1] pre [1, 0] post [0, 2] dilation [1, 2] groups 1 : tensor<1x2x5x6xf32>, tensor<2x2x3x3xf32>, tensor<2xf32> -> tensor<1x2x2x4xf32>
  return %result : tensor<1x2x2x4xf32>
}

// CHECK-LABEL: network computed_kernel_is_an_input
// CHECK-NEXT:    %input0 = INPUT : FLOAT[1, 2, 5, 6]
// CHECK-NEXT:    %input1 = INPUT : FLOAT[2, 2, 3, 3]
// CHECK-NEXT:    %output0 = DECONVOLUTION(%input0, %input1) num_output_maps=4 kernel_size_nd=[3, 3] stride_nd=[2, 1] pre_padding=[0, 1] post_padding=[1, 0] num_groups=2 : FLOAT[1, 4, 10, 7]
func.func @computed_kernel_is_an_input(%image: tensor<1x2x5x6xf32>, %kernel: tensor<2x2x3x3xf32>) -> tensor<1x4x10x7xf32> {
  %result = trt.deconvolution %image, %kernel stride [2, 1] pre [0, 1] post [1, 0] groups 2 : tensor<1x2x5x6xf32>, tensor<2x2x3x3xf32> -> tensor<1x4x10x7xf32>
  return %result : tensor<1x4x10x7xf32>
}

// CHECK-LABEL: network pooling_keeps_uneven_padding
// CHECK-NEXT:    %input0 = INPUT : FLOAT[1, 2, 5, 6]
// CHECK-NEXT:    %output0 = POOLING(%input0) type=AVERAGE window_size_nd=[2, 3] stride_nd=[2, 1] pre_padding=[0, 1] post_padding=[1, 0] : FLOAT[1, 2, 3, 5]
func.func @pooling_keeps_uneven_padding(%image: tensor<1x2x5x6xf32>) -> tensor<1x2x3x5xf32> {
  %result = trt.pooling average %image window [2, 3] stride [2, 1] pre [0, 1] post [1, 0] : tensor<1x2x5x6xf32> -> tensor<1x2x3x5xf32>
  return %result : tensor<1x2x3x5xf32>
}
