// RUN: stablehlo-trt-opt %s --split-input-file --verify-diagnostics

func.func @reduce_without_axes(%a: tensor<2x3xf32>) {
  // expected-error @below {{expects at least one axis}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.reduce sum %a axes [] : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @reduce_with_a_repeated_axis(%a: tensor<2x3xf32>) {
  // expected-error @below {{expects distinct axes below the rank of 2, but got 1, 1}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.reduce sum %a axes [1, 1] : tensor<2x3xf32> -> tensor<2x1xf32>
  return
}

// -----

func.func @cumulative_of_a_scalar(%a: tensor<f32>) {
  // expected-error @below {{expects an input of at least 1 dimensions}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.cumulative %a axis 0 : tensor<f32> -> tensor<f32>
  return
}

// -----

func.func @softmax_of_a_vector(%a: tensor<3xf32>) {
  // expected-error @below {{expects an input of at least 2 dimensions}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.softmax %a axis 0 : tensor<3xf32> -> tensor<3xf32>
  return
}

// -----

func.func @top_k_of_a_vector(%a: tensor<3xf32>) {
  // expected-error @below {{expects an input of at least 2 dimensions}}
  // expected-error @below {{failed to infer returned types}}
  %result:2 = trt.top_k %a k 1 : tensor<3xf32> -> tensor<1xf32>, tensor<1xi32>
  return
}

// -----

func.func @top_k_past_the_limit(%a: tensor<1x5000xf32>) {
  // expected-error @below {{expects k from 1 to 3840 and within the last dimension, but got 3841}}
  // expected-error @below {{failed to infer returned types}}
  %result:2 = trt.top_k %a k 3841 : tensor<1x5000xf32> -> tensor<1x3841xf32>, tensor<1x3841xi32>
  return
}

// -----

func.func @normalization_with_a_scale_for_each_row(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>, %c: tensor<1x3xf32>) {
  // expected-error @below {{expects a scale and a bias that span exactly the normalized dimensions}}
  // expected-error @below {{failed to infer returned types}}
  %result = trt.normalization %a, %b, %c axis 1 epsilon 0.125 : tensor<2x3xf32>, tensor<2x3xf32>, tensor<1x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @while_that_changes_a_type(%a: tensor<f32>, %flag: tensor<i1>) {
  // expected-error @below {{expects results of ('tensor<f32>'), but got ('tensor<f16>')}}
  %result = trt.while (%a) : (tensor<f32>) -> tensor<f16> {
  ^bb0(%x: tensor<f32>):
    trt.yield %flag : tensor<i1>
  } do {
  ^bb0(%x: tensor<f32>):
    trt.yield %x : tensor<f32>
  }
  return
}

// -----

func.func @condition_that_is_no_predicate(%a: tensor<f32>) {
  // expected-error @below {{expects a yield of ('tensor<i1>'), but got ('tensor<f32>')}}
  %result = trt.while (%a) : (tensor<f32>) -> tensor<f32> {
  ^bb0(%x: tensor<f32>):
    trt.yield %x : tensor<f32>
  } do {
  ^bb0(%x: tensor<f32>):
    trt.yield %x : tensor<f32>
  }
  return
}

// -----

func.func @body_without_arguments(%a: tensor<f32>, %flag: tensor<i1>) {
  // expected-error @below {{expects region arguments of ('tensor<f32>'), but got ()}}
  %result = trt.while (%a) : (tensor<f32>) -> tensor<f32> {
  ^bb0(%x: tensor<f32>):
    trt.yield %flag : tensor<i1>
  } do {
    trt.yield %a : tensor<f32>
  }
  return
}

// -----

func.func @for_that_changes_a_type(%n: tensor<i64>, %a: tensor<f32>) {
  // expected-error @below {{expects first results of ('tensor<f32>')}}
  %result = trt.for %n carry (%a) : (tensor<i64>, tensor<f32>) -> tensor<f16> {
  ^bb0(%x: tensor<f32>):
    trt.yield %x : tensor<f32>
  }
  return
}

// -----

func.func @for_over_a_scalar(%n: tensor<i64>, %a: tensor<f32>) {
  // expected-error @below {{cannot iterate over a scalar, or stack into one}}
  %result = trt.for %n over (%a) : (tensor<i64>, tensor<f32>) -> tensor<?xf32> {
  ^bb0(%x: tensor<f32>):
    trt.yield %x : tensor<f32>
  }
  return
}

// -----

func.func @branch_with_another_terminator(%flag: tensor<i1>, %x: tensor<f32>) {
  // expected-error @below {{expects its regions to end in 'trt.yield'}}
  %result = trt.if %flag -> tensor<f32> {
    "test.end"(%x) : (tensor<f32>) -> ()
  } else {
    trt.yield %x : tensor<f32>
  }
  return
}

// -----

func.func @branches_of_unequal_shapes(%flag: tensor<i1>, %x: tensor<f32>, %row: tensor<3xf32>) {
  // expected-error @below {{expects a yield of ('tensor<f32>'), but got ('tensor<3xf32>')}}
  %result = trt.if %flag -> tensor<f32> {
    trt.yield %x : tensor<f32>
  } else {
    trt.yield %row : tensor<3xf32>
  }
  return
}
