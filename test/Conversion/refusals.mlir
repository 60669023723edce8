// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --split-input-file --verify-diagnostics

func.func @op_without_a_layer(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  // expected-error @below {{cannot lower 'stablehlo.cholesky' to TensorRT: TensorRT has no layer for it}}
  %result = stablehlo.cholesky %x : tensor<3x3xf32>
  return %result : tensor<3x3xf32>
}

// -----

func.func @double_precision(%x: tensor<3xf64>) -> tensor<3xf64> {
  // expected-error @below {{TensorRT has no type for f64}}
  %result = stablehlo.abs %x : tensor<3xf64>
  return %result : tensor<3xf64>
}

// -----

func.func @unsigned_64_bits(%x: tensor<3xui64>) -> tensor<3xui64> {
  // expected-error @below {{TensorRT has no type for ui64}}
  %result = stablehlo.not %x : tensor<3xui64>
  return %result : tensor<3xui64>
}

// -----

// expected-error @below {{cannot lower the signature of @unused_complex_argument: TensorRT has no type for complex<f32>}}
func.func @unused_complex_argument(%x: tensor<complex<f32>>) {
  return
}

// -----

func.func @too_many_elements(%x: tensor<65536x32768xf32>) -> tensor<65536x32768xf32> {
  // expected-error @below {{a tensor of 2147483648 elements is past TensorRT's limit}}
  %result = stablehlo.abs %x : tensor<65536x32768xf32>
  return %result : tensor<65536x32768xf32>
}

// -----

func.func @high_rank_of_dynamic_shape(%x: tensor<?x1x1x1x1x1x1x1x2xf32>) -> tensor<?x1x1x1x1x1x1x1x2xf32> {
  // expected-error @below {{a tensor of 9 dimensions needs a static shape}}
  %result = stablehlo.abs %x : tensor<?x1x1x1x1x1x1x1x2xf32>
  return %result : tensor<?x1x1x1x1x1x1x1x2xf32>
}

// -----

func.func @high_rank_product(%x: tensor<2x1x1x1x3x1x1x1x4xf32>, %y: tensor<4xf32>) -> tensor<2x1x1x1x3x1x1x1xf32> {
  // expected-error @below {{it has more than 8 dimensions, which cannot be merged for this op}}
  %result = stablehlo.dot_general %x, %y, contracting_dims = [8] x [0] : (tensor<2x1x1x1x3x1x1x1x4xf32>, tensor<4xf32>) -> tensor<2x1x1x1x3x1x1x1xf32>
  return %result : tensor<2x1x1x1x3x1x1x1xf32>
}

// -----

func.func @high_rank_beside_a_dynamic_shape(%x: tensor<?xf32>) -> tensor<2x1x1x1x3x1x1x1x4xf32> {
  // expected-error @below {{it has more than 8 dimensions, and a dynamic shape}}
  %result = stablehlo.reshape %x : (tensor<?xf32>) -> tensor<2x1x1x1x3x1x1x1x4xf32>
  return %result : tensor<2x1x1x1x3x1x1x1x4xf32>
}

// -----

func.func @size_from_data(%shape: tensor<1xi32>) -> tensor<?xi32> {
  // expected-error @below {{a size depends on the values in a tensor; give that argument a ValueRange}}
  %result = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>
  return %result : tensor<?xi32>
}

// -----

func.func @stride_from_a_shape(%x: tensor<?x3xf32>) -> tensor<?x?xf32> {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x3xf32>) -> tensor<i32>
  %rows = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
  %rest = stablehlo.constant dense<1> : tensor<1xi32>
  %shape = stablehlo.concatenate %rows, %rest, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %start = stablehlo.constant dense<0> : tensor<2xi32>
  // expected-error @below {{must be constant}}
  %result = stablehlo.real_dynamic_slice %x, %start, %shape, %shape : (tensor<?x3xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x?xf32>
  return %result : tensor<?x?xf32>
}

// -----

func.func @narrow_named_weight() -> tensor<3xi16> {
  // expected-error @below {{a named weight needs an element type that TensorRT computes in}}
  %weight = stablehlo.constant dense_resource<codes> : tensor<3xi16>
  return %weight : tensor<3xi16>
}

// -----

func.func @sparse_constant() -> tensor<3xf32> {
  // expected-error @below {{only dense constants are supported}}
  %sparse = stablehlo.constant sparse<[[1]], [2.0]> : tensor<3xf32>
  return %sparse : tensor<3xf32>
}

// -----

func.func @bits_of_a_float(%x: tensor<3xf32>) -> tensor<3xi32> {
  %root = stablehlo.sqrt %x : tensor<3xf32>
  // expected-error @below {{TensorRT cannot reinterpret the bits of a float or a boolean}}
  %result = stablehlo.bitcast_convert %root : (tensor<3xf32>) -> tensor<3xi32>
  return %result : tensor<3xi32>
}

// -----

func.func @total_order_of_any_nan(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xi1> {
  // expected-error @below {{the total order depends on the sign of a NaN}}
  %result = stablehlo.compare LT, %x, %y, TOTALORDER : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
  return %result : tensor<3xi1>
}

// -----

func.func @custom_call(%x: tensor<3xf32>) -> tensor<3xf32> {
  // expected-error @below {{the custom call @my_kernel has no lowering}}
  %result = stablehlo.custom_call @my_kernel(%x) : (tensor<3xf32>) -> tensor<3xf32>
  return %result : tensor<3xf32>
}

// -----

func.func @malformed_dynamic_window(%x: tensor<3xf32>) -> tensor<3xf32> {
  // expected-error @below {{it does not have the operands and the reducer that JAX gives it}}
  %result = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x) : (tensor<3xf32>) -> tensor<3xf32>
  return %result : tensor<3xf32>
}

// -----

func.func private @elsewhere(tensor<3xf32>) -> tensor<3xf32>

func.func @call_without_a_body(%x: tensor<3xf32>) -> tensor<3xf32> {
  // expected-error @below {{the function that it calls has no body}}
  %result = func.call @elsewhere(%x) : (tensor<3xf32>) -> tensor<3xf32>
  return %result : tensor<3xf32>
}

// -----

func.func private @forever(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = func.call @forever(%x) : (tensor<3xf32>) -> tensor<3xf32>
  return %result : tensor<3xf32>
}

func.func @recursion(%x: tensor<3xf32>) -> tensor<3xf32> {
  // expected-error @below {{the function calls itself}}
  %result = func.call @forever(%x) : (tensor<3xf32>) -> tensor<3xf32>
  return %result : tensor<3xf32>
}

// -----

func.func @refusal_inside_a_region(%flag: tensor<i1>, %x: tensor<3xf32>) -> tensor<3xf32> {
  // expected-error @below {{it contains stablehlo.custom_call: the custom call @my_kernel}}
  %result = "stablehlo.if"(%flag) ({
    %y = stablehlo.custom_call @my_kernel(%x) : (tensor<3xf32>) -> tensor<3xf32>
    stablehlo.return %y : tensor<3xf32>
  }, {
    stablehlo.return %x : tensor<3xf32>
  }) : (tensor<i1>) -> tensor<3xf32>
  return %result : tensor<3xf32>
}

// -----

func.func @region_that_is_not_pointwise(%x: tensor<3xf32>) -> tensor<3xf32> {
  // expected-error @below {{only pointwise ops on scalars can be applied to whole tensors}}
  %result = "stablehlo.map"(%x) ({
  ^bb0(%a: tensor<f32>):
    %square = stablehlo.dot_general %a, %a, contracting_dims = [] x [] : (tensor<f32>, tensor<f32>) -> tensor<f32>
    stablehlo.return %square : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<3xf32>) -> tensor<3xf32>
  return %result : tensor<3xf32>
}

// -----

func.func @sums_in_f64(%x: tensor<2x3xf32>, %y: tensor<3x4xf32>) -> tensor<2x4xf32> {
  // expected-error @below {{its algorithm accumulates in f64}}
  %result = stablehlo.dot_general %x, %y, contracting_dims = [1] x [0],
      algorithm = <lhs_precision_type = f64, rhs_precision_type = f64, accumulation_type = f64, lhs_component_count = 1,
                   rhs_component_count = 1, num_primitive_operations = 1, allow_imprecise_accumulation = false> : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  return %result : tensor<2x4xf32>
}

// -----

func.func @four_spatial_dimensions(%x: tensor<1x1x9x9x9x9xf32>, %kernel: tensor<1x1x5x5x5x5xf32>) -> tensor<1x1x5x5x5x5xf32> {
  // expected-error @below {{it has more than 3 spatial dimensions, so its window or its result needs a static count of at most 256 positions}}
  %result = stablehlo.convolution(%x, %kernel) dim_numbers = [b, f, 0, 1, 2, 3]x[o, i, 0, 1, 2, 3]->[b, f, 0, 1, 2, 3],
      window = {stride = [1, 1, 1, 1]}
      {feature_group_count = 1 : i64, batch_group_count = 1 : i64} : (tensor<1x1x9x9x9x9xf32>, tensor<1x1x5x5x5x5xf32>) -> tensor<1x1x5x5x5x5xf32>
  return %result : tensor<1x1x5x5x5x5xf32>
}

// -----

func.func @dynamic_window(%x: tensor<1x2x7x8xf32>, %kernel: tensor<4x2x?x2xf32>) -> tensor<1x4x?x7xf32> {
  // expected-error @below {{its kernel has a dynamic shape}}
  %result = stablehlo.convolution(%x, %kernel) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1],
      window = {stride = [1, 1]}
      {feature_group_count = 1 : i64, batch_group_count = 1 : i64} : (tensor<1x2x7x8xf32>, tensor<4x2x?x2xf32>) -> tensor<1x4x?x7xf32>
  return %result : tensor<1x4x?x7xf32>
}

// -----

func.func @no_channels_and_a_dynamic_batch(%x: tensor<?x0x7x8xf32>, %kernel: tensor<4x0x3x2xf32>) -> tensor<?x4x5x7xf32> {
  // expected-error @below {{an empty operand needs a result of static shape}}
  %result = stablehlo.convolution(%x, %kernel) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1],
      window = {stride = [1, 1]}
      {feature_group_count = 1 : i64, batch_group_count = 1 : i64} : (tensor<?x0x7x8xf32>, tensor<4x0x3x2xf32>) -> tensor<?x4x5x7xf32>
  return %result : tensor<?x4x5x7xf32>
}

// -----

func.func @long_integer_sums(%x: tensor<1x1x40x40xi32>, %kernel: tensor<4x1x20x20xi32>) -> tensor<1x4x21x21xi32> {
  // expected-error @below {{its window sums more integers than f32 holds exactly}}
  %result = stablehlo.convolution(%x, %kernel) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1],
      window = {stride = [1, 1]}
      {feature_group_count = 1 : i64, batch_group_count = 1 : i64} : (tensor<1x1x40x40xi32>, tensor<4x1x20x20xi32>) -> tensor<1x4x21x21xi32>
  return %result : tensor<1x4x21x21xi32>
}

// -----

func.func @many_rows_for_a_custom_combiner(%x: tensor<5x3xf32>, %indices: tensor<4097x1xi32>, %updates: tensor<4097x3xf32>) -> tensor<5x3xf32> {
  // expected-error @below {{a custom combiner with indices that may repeat is limited to a static count of 4096}}
  %result = "stablehlo.scatter"(%x, %indices, %updates) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.divide %a, %b : tensor<f32>
    stablehlo.return %c : tensor<f32>
  }) {
    scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>,
    unique_indices = false
  } : (tensor<5x3xf32>, tensor<4097x1xi32>, tensor<4097x3xf32>) -> tensor<5x3xf32>
  return %result : tensor<5x3xf32>
}

// -----

func.func @large_window_to_select_in(%x: tensor<300xf32>, %source: tensor<44xf32>, %init: tensor<f32>) -> tensor<300xf32> {
  // expected-error @below {{its window has 257 elements, and the limit is 256}}
  %result = "stablehlo.select_and_scatter"(%x, %source, %init) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %stays = stablehlo.compare GE, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %stays : tensor<i1>
  }, {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %c : tensor<f32>
  }) {window_dimensions = array<i64: 257>} : (tensor<300xf32>, tensor<44xf32>, tensor<f32>) -> tensor<300xf32>
  return %result : tensor<300xf32>
}

// -----

func.func private @plus(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %sum = stablehlo.add %a, %b : tensor<f32>
  return %sum : tensor<f32>
}

func.func @dynamic_window_that_slides(%x: tensor<?x3xf32>, %init: tensor<f32>) -> tensor<?x3xf32> {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x3xf32>) -> tensor<i32>
  %rows = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
  %rest = stablehlo.constant dense<1> : tensor<1xi32>
  %shape = stablehlo.concatenate %rows, %rest, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %ones = stablehlo.constant dense<1> : tensor<2xi32>
  %padding = stablehlo.constant dense<[[2, 2], [0, 0]]> : tensor<2x2xi32>
  %gaps = stablehlo.constant dense<2> : tensor<2xi32>
  // expected-error @below {{a window of dynamic size needs at most 7 dimensions, and no dilation}}
  %result = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x, %init, %shape, %ones, %ones, %gaps, %padding)
      {called_computations = [@plus]}
      : (tensor<?x3xf32>, tensor<f32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<?x3xf32>
  return %result : tensor<?x3xf32>
}

// -----

func.func @slice_of_unknown_size(%x: tensor<?xf32>) -> tensor<?xf32> {
  // expected-error @below {{its shape is not known}}
  %result = stablehlo.slice %x [0:2] : (tensor<?xf32>) -> tensor<?xf32>
  return %result : tensor<?xf32>
}

// -----

func.func @branches_of_two_sizes(%flag: tensor<i1>, %x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  // expected-error @below {{its branches may give results of different dynamic sizes}}
  %result = "stablehlo.if"(%flag) ({
    stablehlo.return %x : tensor<?xf32>
  }, {
    stablehlo.return %y : tensor<?xf32>
  }) : (tensor<i1>) -> tensor<?xf32>
  return %result : tensor<?xf32>
}
