// RUN: stablehlo-trt-opt %s --split-input-file --prepare --verify-diagnostics | filecheck %s

// CHECK-LABEL: func.func @calls_and_composites_are_inlined_but_not_simplified(
// CHECK-SAME:    %[[X:.+]]: tensor<3xf32>)
// CHECK:         %[[ONCE:.+]] = stablehlo.add %[[X]], %{{.+}}
// CHECK:         %[[TWICE:.+]] = stablehlo.add %[[ONCE]], %{{.+}}
// CHECK:         return %[[TWICE]]
// CHECK-NOT:   func.func private
func.func @calls_and_composites_are_inlined_but_not_simplified(%x: tensor<3xf32>) -> tensor<3xf32> {
  %once = call @add_zero(%x) : (tensor<3xf32>) -> tensor<3xf32>
  %twice = stablehlo.composite "my.op" %once {decomposition = @add_zero} : (tensor<3xf32>) -> tensor<3xf32>
  return %twice : tensor<3xf32>
}
func.func private @add_zero(%x: tensor<3xf32>) -> tensor<3xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<3xf32>
  %sum = stablehlo.add %x, %zero : tensor<3xf32>
  return %sum : tensor<3xf32>
}

// -----

// CHECK-LABEL: func.func @custom_calls_of_older_exports_become_chlo(
// CHECK-SAME:    %[[X:.+]]: tensor<5xf32>)
// CHECK:         %[[ERF:.+]] = chlo.erf %[[X]]
// CHECK:         chlo.top_k(%[[ERF]], k = 2
func.func @custom_calls_of_older_exports_become_chlo(%x: tensor<5xf32>) -> tensor<2xi32> {
  %erf = stablehlo.custom_call @mhlo.erf(%x) {mhlo.attributes = {}} : (tensor<5xf32>) -> tensor<5xf32>
  %top:2 = stablehlo.custom_call @mhlo.topk(%erf) {mhlo.attributes = {k = 2 : i64, largest = true}}
      : (tensor<5xf32>) -> (tensor<2xf32>, tensor<2xi32>)
  return %top#1 : tensor<2xi32>
}

// -----

// CHECK-LABEL: func.func @top_k_of_the_smallest_stays_a_custom_call(
// CHECK:         stablehlo.custom_call @mhlo.topk
func.func @top_k_of_the_smallest_stays_a_custom_call(%x: tensor<5xf32>) -> tensor<2xi32> {
  %top:2 = stablehlo.custom_call @mhlo.topk(%x) {mhlo.attributes = {k = 2 : i64, largest = false}}
      : (tensor<5xf32>) -> (tensor<2xf32>, tensor<2xi32>)
  return %top#1 : tensor<2xi32>
}

// -----

// CHECK-LABEL: func.func @deprecated_dot_becomes_dot_general(
// CHECK:         stablehlo.dot_general {{.+}} contracting_dims = [1] x [0]
func.func @deprecated_dot_becomes_dot_general(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>) -> tensor<2x4xf32> {
  %product = stablehlo.dot %a, %b : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  return %product : tensor<2x4xf32>
}

// -----

// CHECK-LABEL: func.func @tuples_become_their_leaves(
// CHECK-SAME:    %[[A:.+]]: tensor<1xf32>, %[[B:.+]]: tensor<2xf32>, %[[C:.+]]: tensor<3xf32>)
// CHECK-NEXT:    return %[[C]], %[[B]]
func.func @tuples_become_their_leaves(%t: tuple<tensor<1xf32>, tuple<tensor<2xf32>>>, %c: tensor<3xf32>)
    -> tuple<tensor<3xf32>, tuple<tensor<2xf32>>> {
  %inner = stablehlo.get_tuple_element %t[1] : (tuple<tensor<1xf32>, tuple<tensor<2xf32>>>) -> tuple<tensor<2xf32>>
  %result = stablehlo.tuple %c, %inner : tuple<tensor<3xf32>, tuple<tensor<2xf32>>>
  return %result : tuple<tensor<3xf32>, tuple<tensor<2xf32>>>
}

// -----

// CHECK-LABEL: func.func @constant_case_out_of_range_takes_the_last_branch(
// CHECK-NOT:     stablehlo.case
// CHECK:         %[[LAST:.+]] = stablehlo.negate
// CHECK-NEXT:    return %[[LAST]]
func.func @constant_case_out_of_range_takes_the_last_branch(%x: tensor<f32>) -> tensor<f32> {
  %index = stablehlo.constant dense<-2> : tensor<i32>
  %chosen = "stablehlo.case"(%index) ({
    stablehlo.return %x : tensor<f32>
  }, {
    %negated = stablehlo.negate %x : tensor<f32>
    stablehlo.return %negated : tensor<f32>
  }) : (tensor<i32>) -> tensor<f32>
  return %chosen : tensor<f32>
}

// -----

// CHECK-LABEL: func.func @converted_double_becomes_a_constant(
// CHECK-NEXT:    %[[HALF:.+]] = stablehlo.constant dense<5.000000e-01> : tensor<f16>
// CHECK-NEXT:    return %[[HALF]]
func.func @converted_double_becomes_a_constant() -> tensor<f16> {
  %double = stablehlo.constant dense<0.5> : tensor<f64>
  %half = stablehlo.convert %double : (tensor<f64>) -> tensor<f16>
  return %half : tensor<f16>
}

// -----

// CHECK-LABEL: func.func @sharding_annotations_are_dropped(
// CHECK-SAME:    %[[X:.+]]: tensor<3xf32>)
// CHECK-NEXT:    return %[[X]]
func.func @sharding_annotations_are_dropped(%x: tensor<3xf32> {mhlo.sharding = "{replicated}"}) -> tensor<3xf32> {
  %same = stablehlo.custom_call @Sharding(%x) {mhlo.sharding = "{replicated}"} : (tensor<3xf32>) -> tensor<3xf32>
  return %same : tensor<3xf32>
}

// -----

// expected-error @below {{@recursion_is_refused is recursive}}
func.func @recursion_is_refused(%x: tensor<f32>) -> tensor<f32> {
  %again = call @recursion_is_refused(%x) : (tensor<f32>) -> tensor<f32>
  return %again : tensor<f32>
}

// -----

// expected-error @below {{this multi-device program has mhlo.num_partitions = 4}}
module attributes {mhlo.num_partitions = 4 : i32} {}

// -----

func.func @collectives_between_devices_are_refused(%x: tensor<3xf32>) -> tensor<3xf32> {
  // expected-error @+1 {{'stablehlo.collective_permute' makes this a multi-device program}}
  %moved = "stablehlo.collective_permute"(%x) {source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>}
      : (tensor<3xf32>) -> tensor<3xf32>
  return %moved : tensor<3xf32>
}

// -----

// Only a sum from zero is a window. Any other scan takes CHLO's loop.

// CHECK-LABEL: module @running_sums
// CHECK:         "stablehlo.reduce_window"
// CHECK-SAME{LITERAL}: padding = dense<[[0, 0], [4, 0]]>
// CHECK-SAME:      window_dimensions = array<i64: 1, 5>
// CHECK:         stablehlo.while
module @running_sums {
  func.func @main(%x: tensor<2x5xf32>, %start: tensor<2xf32>) -> (tensor<2x5xf32>, tensor<2x5xf32>) {
    %zero = stablehlo.constant dense<0.0> : tensor<2xf32>
    %sums:2 = chlo.scan(%x) inits (%zero) dimension=1 attributes {is_associative = true} {
    ^bb0(%input: tensor<2xf32>, %carry: tensor<2xf32>):
      %sum = stablehlo.add %input, %carry : tensor<2xf32>
      stablehlo.return %sum, %sum : tensor<2xf32>, tensor<2xf32>
    } : (tensor<2x5xf32>, tensor<2xf32>) -> (tensor<2x5xf32>, tensor<2xf32>)
    %shifted:2 = chlo.scan(%x) inits (%start) dimension=1 attributes {is_associative = true} {
    ^bb0(%input: tensor<2xf32>, %carry: tensor<2xf32>):
      %sum = stablehlo.add %input, %carry : tensor<2xf32>
      stablehlo.return %sum, %sum : tensor<2xf32>, tensor<2xf32>
    } : (tensor<2x5xf32>, tensor<2xf32>) -> (tensor<2x5xf32>, tensor<2xf32>)
    return %sums#0, %shifted#0 : tensor<2x5xf32>, tensor<2x5xf32>
  }
}

// -----

// CHECK-LABEL: module @slice_starts
// CHECK:         %[[LIMIT:.+]] = stablehlo.add %[[START:[^,]+]],
// CHECK:         stablehlo.real_dynamic_slice %{{[^,]+}}, %[[START]], %[[LIMIT]],
// CHECK:         %[[OTHER:.+]] = stablehlo.reshape
// CHECK:         stablehlo.real_dynamic_slice %{{[^,]+}}, %[[OTHER]], %[[LIMIT]],
module @slice_starts {
  func.func @main(%x: tensor<?xf32>, %i: tensor<i32>, %j: tensor<i32>) -> (tensor<?xf32>, tensor<?xf32>) {
    %one = stablehlo.constant dense<1> : tensor<1xi32>
    %start = stablehlo.reshape %i : (tensor<i32>) -> tensor<1xi32>
    %again = stablehlo.reshape %i : (tensor<i32>) -> tensor<1xi32>
    %limit = stablehlo.add %again, %one : tensor<1xi32>
    %same = stablehlo.real_dynamic_slice %x, %start, %limit, %one : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
    %other = stablehlo.reshape %j : (tensor<i32>) -> tensor<1xi32>
    %differs = stablehlo.real_dynamic_slice %x, %other, %limit, %one : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
    return %same, %differs : tensor<?xf32>, tensor<?xf32>
  }
}
