// RUN: stablehlo-trt-opt %s --split-input-file --verify-diagnostics

func.func @dim_past_the_rank(%a: tensor<2x3xf32>) {
  // expected-error @below {{expects distinct axes below the rank of 2}}
  %result = trt.dim %a axis 2 : tensor<2x3xf32>
  return
}

// -----

func.func @reshape_to_fewer_elements(%a: tensor<2x3xf32>) {
  // expected-error @below {{cannot regroup 6 elements into 5}}
  %result = trt.reshape %a : tensor<2x3xf32> -> tensor<5xf32>
  return
}

// -----

func.func @reshape_without_its_size(%a: tensor<2x3xf32>) {
  // expected-error @below {{expects one size for each of the result's 1 dynamic dimensions}}
  %result = trt.reshape %a : tensor<2x3xf32> -> tensor<?xf32>
  return
}

// -----

func.func @transpose_with_a_repeat(%a: tensor<2x3xf32>) {
  // expected-error @below {{expects a permutation of 2 dimensions, but got 0, 0}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.transpose %a permutation [0, 0] : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @broadcast_to_another_rank(%a: tensor<3xf32>) {
  // expected-error @below {{must keep the rank}}
  %result = trt.broadcast %a : tensor<3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @broadcast_of_a_long_dimension(%a: tensor<2x3xf32>) {
  // expected-error @below {{can only change dimensions of 1}}
  %result = trt.broadcast %a : tensor<2x3xf32> -> tensor<4x3xf32>
  return
}

// -----

func.func @shuffle_with_a_short_permutation(%a: tensor<2x3xf32>) {
  // expected-error @below {{expects a permutation of 2 dimensions}}
  %result = trt.shuffle %a first [0] : tensor<2x3xf32> -> tensor<6xf32>
  return
}

// -----

func.func @shuffle_to_more_elements(%a: tensor<2x3xf32>) {
  // expected-error @below {{cannot regroup 6 elements into 7}}
  %result = trt.shuffle %a : tensor<2x3xf32> -> tensor<7xf32>
  return
}

// -----

func.func @slice_of_a_scalar(%a: tensor<f32>) {
  // expected-error @below {{cannot slice a scalar}}
  %result = trt.slice %a start [] stride [] : tensor<f32> -> tensor<f32>
  return
}

// -----

func.func @slice_with_a_short_start(%a: tensor<2x3xf32>) {
  // expected-error @below {{expects a start, a stride and a result size for each of 2 dimensions}}
  %result = trt.slice %a start [0] stride [1, 1] : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @slice_with_a_spare_operand(%a: tensor<3xf32>, %at: tensor<i64>) {
  // expected-error @below {{expects one operand for each dynamic start}}
  %result = "trt.slice"(%a, %at) {start = array<i64: 0>, stride = array<i64: 1>, operandSegmentSizes = array<i32: 1, 1, 0, 0>}
      : (tensor<3xf32>, tensor<i64>) -> tensor<3xf32>
  return
}

// -----

func.func @fill_without_a_value(%a: tensor<2x3xf32>) {
  // expected-error @below {{expects a fill value in mode 'fill', and in no other}}
  %result = trt.slice %a start [0, 0] stride [1, 1] mode fill : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @fill_of_another_type(%a: tensor<2x3xf32>, %b: tensor<i32>) {
  // expected-error @below {{expects the fill value to be a scalar of the input's type}}
  %result = trt.slice %a start [0, 0] stride [1, 1] mode fill with %b : tensor<2x3xf32>, tensor<i32> -> tensor<2x3xf32>
  return
}

// -----

func.func @slice_past_the_end(%a: tensor<2x3xf32>) {
  // expected-error @below {{reads from 1 to 3 in a dimension of 3}}
  %result = trt.slice %a start [0, 1] stride [1, 1] : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @concatenation_of_nothing() {
  // expected-error @below {{expects at least one input}}
  // expected-error @below {{failed to infer returned types}}
  %result = "trt.concatenation"() {axis = 0} : () -> tensor<2x3xf32>
  return
}

// -----

func.func @concatenation_of_mixed_types(%a: tensor<2x3xf32>, %b: tensor<2x3xi32>) {
  // expected-error @below {{expects inputs of one rank and element type}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.concatenation %a, %b axis 0 : tensor<2x3xf32>, tensor<2x3xi32> -> tensor<4x3xf32>
  return
}

// -----

func.func @concatenation_of_unequal_rows(%a: tensor<2x3xf32>, %b: tensor<2x4xf32>) {
  // expected-error @below {{expects inputs that differ only along axis 0}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.concatenation %a, %b axis 0 : tensor<2x3xf32>, tensor<2x4xf32> -> tensor<4x3xf32>
  return
}

// -----

func.func @resize_to_another_rank(%a: tensor<2x3xf32>) {
  // expected-error @below {{must keep the rank}}
  %result = trt.resize %a : tensor<2x3xf32> -> tensor<6xf32>
  return
}

// -----

func.func @resize_by_a_fraction(%a: tensor<2x3xf32>) {
  // expected-error @below {{can only multiply the last three dimensions, by whole factors}}
  %result = trt.resize %a : tensor<2x3xf32> -> tensor<2x4xf32>
  return
}

// -----

func.func @gather_past_the_rank(%a: tensor<2x3xf32>, %b: tensor<3xi32>) {
  // expected-error @below {{expects distinct axes below the rank of 2}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.gather %a, %b axis 2 : tensor<2x3xf32>, tensor<3xi32> -> tensor<2x3xf32>
  return
}

// -----

func.func @gather_of_elements_by_a_vector(%a: tensor<2x3xf32>, %b: tensor<3xi32>) {
  // expected-error @below {{expects indices of the input's rank}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.gather elements %a, %b axis 1 : tensor<2x3xf32>, tensor<3xi32> -> tensor<3xf32>
  return
}

// -----

func.func @scatter_by_a_vector(%a: tensor<2x3xf32>, %b: tensor<1xi32>, %c: tensor<1x3xf32>) {
  // expected-error @below {{expects an input with rows, and a column of indices}}
  %result = trt.scatter %a, %b, %c : tensor<2x3xf32>, tensor<1xi32>, tensor<1x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @scatter_of_too_many_rows(%a: tensor<2x3xf32>, %b: tensor<1x1xi32>, %c: tensor<2x3xf32>) {
  // expected-error @below {{expects one row of updates for each index}}
  %result = trt.scatter %a, %b, %c : tensor<2x3xf32>, tensor<1x1xi32>, tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @dynamic_cache(%a: tensor<?x3xf32>, %b: tensor<1x3xf32>, %c: tensor<1xi32>) {
  // expected-error @below {{expects a static cache that is not empty, and one start}}
  %result = trt.cache_update %a, %b, %c axis 0 : tensor<?x3xf32>, tensor<1x3xf32>, tensor<1xi32> -> tensor<?x3xf32>
  return
}

// -----

func.func @cache_with_two_starts(%a: tensor<2x3xf32>, %b: tensor<1x3xf32>, %c: tensor<2xi32>) {
  // expected-error @below {{expects a static cache that is not empty, and one start}}
  %result = trt.cache_update %a, %b, %c axis 0 : tensor<2x3xf32>, tensor<1x3xf32>, tensor<2xi32> -> tensor<2x3xf32>
  return
}

// -----

func.func @narrow_rows_of_a_cache(%a: tensor<2x3xf32>, %b: tensor<1x2xf32>, %c: tensor<1xi32>) {
  // expected-error @below {{expects rows of the cache's shape}}
  %result = trt.cache_update %a, %b, %c axis 0 : tensor<2x3xf32>, tensor<1x2xf32>, tensor<1xi32> -> tensor<2x3xf32>
  return
}

// -----

func.func @more_rows_than_a_cache_has(%a: tensor<2x3xf32>, %b: tensor<3x3xf32>, %c: tensor<1xi32>) {
  // expected-error @below {{expects rows of the cache's shape}}
  %result = trt.cache_update %a, %b, %c axis 0 : tensor<2x3xf32>, tensor<3x3xf32>, tensor<1xi32> -> tensor<2x3xf32>
  return
}

// -----

func.func @points_in_threes(%a: tensor<1x3x4x4xf32>, %b: tensor<1x2x5x3xf32>) {
  // expected-error @+2 {{expects static images that are not empty, and points in pairs for each}}
  // expected-error @+1 {{failed to infer returned types}}
  %result = trt.grid_sample %a, %b : tensor<1x3x4x4xf32>, tensor<1x2x5x3xf32> -> tensor<1x3x2x5xf32>
  return
}
