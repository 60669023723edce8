// RUN: stablehlo-trt-opt %s --split-input-file --verify-diagnostics

func.func @product_of_vectors(%a: tensor<3xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{expects operands of at least two dimensions}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.matrix_multiply %a, %b : tensor<3xf32>, tensor<3xf32> -> tensor<f32>
  return
}

// -----

func.func @product_of_unequal_depths(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>) {
  // expected-error @below {{cannot contract a dimension of 3 with one of 2}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.matrix_multiply %a, %b : tensor<2x3xf32>, tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @attention_without_heads(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>, %c: tensor<2x3xf32>) {
  // expected-error @below {{expects [batch, heads, sequence, width] operands}}
  %result = trt.attention %a, %b, %c : tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @attention_with_uneven_sharing(%a: tensor<1x3x4x8xf16>, %b: tensor<1x2x4x8xf16>, %c: tensor<1x2x4x8xf16>) {
  // expected-error @below {{expects a static number of query heads that is a multiple of the key heads}}
  %result = trt.attention %a, %b, %c : tensor<1x3x4x8xf16>, tensor<1x2x4x8xf16>, tensor<1x2x4x8xf16> -> tensor<1x3x4x8xf16>
  return
}

// -----

func.func @causal_attention_with_a_mask(%a: tensor<1x2x4x8xf16>, %b: tensor<1x2x4x8xf16>, %c: tensor<1x2x4x8xf16>, %d: tensor<1x1x4x4xi1>) {
  // expected-error @below {{cannot be causal and have a mask}}
  %result = trt.attention causal %a, %b, %c mask %d : tensor<1x2x4x8xf16>, tensor<1x2x4x8xf16>, tensor<1x2x4x8xf16>, tensor<1x1x4x4xi1> -> tensor<1x2x4x8xf16>
  return
}

// -----

func.func @mask_of_another_type(%a: tensor<1x2x4x8xf16>, %b: tensor<1x2x4x8xf16>, %c: tensor<1x2x4x8xf16>, %d: tensor<1x1x4x4xf32>) {
  // expected-error @below {{expects a mask of i1 or of the query's type}}
  %result = trt.attention %a, %b, %c mask %d : tensor<1x2x4x8xf16>, tensor<1x2x4x8xf16>, tensor<1x2x4x8xf16>, tensor<1x1x4x4xf32> -> tensor<1x2x4x8xf16>
  return
}

// -----

func.func @mask_of_another_length(%a: tensor<1x2x4x8xf16>, %b: tensor<1x2x4x8xf16>, %c: tensor<1x2x4x8xf16>, %d: tensor<1x1x4x5xi1>) {
  // expected-error @below {{cannot broadcast a dimension of 4 with one of 5}}
  %result = trt.attention %a, %b, %c mask %d : tensor<1x2x4x8xf16>, tensor<1x2x4x8xf16>, tensor<1x2x4x8xf16>, tensor<1x1x4x5xi1> -> tensor<1x2x4x8xf16>
  return
}

// -----

func.func @convolution_in_one_dimension(%a: tensor<1x2x5xf32>, %b: tensor<2x2x3xf32>) {
  // expected-error @below {{expects an input with 2 or 3 spatial dimensions}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.convolution %a, %b stride [1] pre [0] post [0] dilation [1] groups 1 : tensor<1x2x5xf32>, tensor<2x2x3xf32> -> tensor<1x2x3xf32>
  return
}

// -----

func.func @short_stride(%a: tensor<1x2x5x6xf32>, %b: tensor<2x2x3x3xf32>) {
  // expected-error @below {{expects a window, stride and padding of 2 dimensions}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.convolution %a, %b stride [1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 : tensor<1x2x5x6xf32>, tensor<2x2x3x3xf32> -> tensor<1x2x3x4xf32>
  return
}

// -----

func.func @negative_padding(%a: tensor<1x2x5x6xf32>, %b: tensor<2x2x3x3xf32>) {
  // expected-error @below {{expects a positive, static window and stride, and no negative padding}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.convolution %a, %b stride [1, 1] pre [-1, 0] post [0, 0] dilation [1, 1] groups 1 : tensor<1x2x5x6xf32>, tensor<2x2x3x3xf32> -> tensor<1x2x3x4xf32>
  return
}

// -----

func.func @kernel_larger_than_the_image(%a: tensor<1x2x5x6xf32>, %b: tensor<2x2x3x3xf32>) {
  // expected-error @below {{expects a window no larger than the padded input}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.convolution %a, %b stride [1, 1] pre [0, 0] post [0, 0] dilation [3, 1] groups 1 : tensor<1x2x5x6xf32>, tensor<2x2x3x3xf32> -> tensor<1x2x3x4xf32>
  return
}

// -----

func.func @dynamic_kernel(%a: tensor<1x2x5x6xf32>, %b: tensor<?x2x3x3xf32>) {
  // expected-error @below {{expects a kernel of static shape}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.convolution %a, %b stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 : tensor<1x2x5x6xf32>, tensor<?x2x3x3xf32> -> tensor<1x2x3x4xf32>
  return
}

// -----

func.func @groups_that_do_not_fit(%a: tensor<1x2x5x6xf32>, %b: tensor<2x2x3x3xf32>) {
  // expected-error @below {{expects a static number of channels that fits the kernel and 2 groups}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.convolution %a, %b stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 2 : tensor<1x2x5x6xf32>, tensor<2x2x3x3xf32> -> tensor<1x2x3x4xf32>
  return
}

// -----

func.func @dilation_of_zero(%a: tensor<1x2x5x6xf32>, %b: tensor<2x2x3x3xf32>) {
  // expected-error @below {{expects a positive dilation for each spatial dimension}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.convolution %a, %b stride [1, 1] pre [0, 0] post [0, 0] dilation [0, 1] groups 1 : tensor<1x2x5x6xf32>, tensor<2x2x3x3xf32> -> tensor<1x2x3x4xf32>
  return
}

// -----

func.func @bias_of_another_length(%a: tensor<1x2x5x6xf32>, %b: tensor<2x2x3x3xf32>, %c: tensor<3xf32>) {
  // expected-error @below {{expects a bias of the input's type, with one element for each output channel}}
  %result = trt.convolution %a, %b bias %c stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 : tensor<1x2x5x6xf32>, tensor<2x2x3x3xf32>, tensor<3xf32> -> tensor<1x2x3x4xf32>
  return
}

// -----

func.func @deconvolution_that_leaves_nothing(%a: tensor<1x2x5x6xf32>, %b: tensor<2x2x3x3xf32>) {
  // expected-error @below {{crops the whole result away}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.deconvolution %a, %b stride [1, 1] pre [4, 0] post [3, 0] groups 1 : tensor<1x2x5x6xf32>, tensor<2x2x3x3xf32> -> tensor<1x2x3x4xf32>
  return
}

// -----

func.func @pooling_of_padding_alone(%a: tensor<1x2x5x6xf32>) {
  // expected-error @below {{expects padding smaller than the window}}
  %result = trt.pooling max %a window [2, 2] stride [1, 1] pre [2, 0] post [0, 0] : tensor<1x2x5x6xf32> -> tensor<1x2x6x5xf32>
  return
}

// -----

func.func @pooling_of_a_huge_window(%a: tensor<1x1x400x400xf32>) {
  // expected-error @below {{expects a window of fewer than 100000 elements}}
  %result = trt.pooling max %a window [400, 400] stride [1, 1] pre [0, 0] post [0, 0] : tensor<1x1x400x400xf32> -> tensor<1x1x1x1xf32>
  return
}
