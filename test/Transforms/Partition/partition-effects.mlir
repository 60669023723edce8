// RUN: stablehlo-trt-opt %s --split-input-file --verify-diagnostics --partition | filecheck %s

// Ops with effects run even if nothing uses them, and in their order. Only tensors pass between segments.

// @second needs only the argument, so without its effect it would join the first segment.

// CHECK-LABEL: module @effects_keep_their_order
// CHECK-NEXT:  func.func @main(%[[X:.+]]: tensor<3x3xf32>)
// CHECK-NEXT:    %[[FACTOR:.+]] = call @xla_0(%[[X]])
// CHECK-NEXT:    %[[ABS:.+]] = call @engine_0(%[[FACTOR]])
// CHECK-NEXT:    call @xla_1(%[[ABS]], %[[X]])
// CHECK-NEXT:    return %[[ABS]]
// CHECK:       func.func private @xla_0(
// CHECK-NEXT:    stablehlo.cholesky
// CHECK-NEXT:    return
// CHECK:       func.func private @xla_1(
// CHECK-NEXT:    stablehlo.custom_call @first
// CHECK-NEXT:    stablehlo.custom_call @second
// CHECK-NEXT:    return
// CHECK-NOT:   func.func
module @effects_keep_their_order {
  func.func @main(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
    %factor = stablehlo.cholesky %x, lower = true : tensor<3x3xf32>
    %abs = stablehlo.abs %factor : tensor<3x3xf32>
    stablehlo.custom_call @first(%abs) {has_side_effect = true} : (tensor<3x3xf32>) -> ()
    stablehlo.custom_call @second(%x) {has_side_effect = true} : (tensor<3x3xf32>) -> ()
    return %abs : tensor<3x3xf32>
  }
}

// -----

// CHECK-LABEL: module @a_token_is_made_anew_in_a_later_segment
// CHECK-NEXT:  func.func @main(
// CHECK-NEXT:    %[[READ:.+]] = call @xla_0() : () -> tensor<4xf32>
// CHECK-NEXT:    %[[ABS:.+]] = call @engine_0(%[[READ]])
// CHECK-NEXT:    call @xla_1(%[[ABS]]) : (tensor<4xf32>) -> ()
// CHECK-NEXT:    return %[[ABS]]
// CHECK:       func.func private @xla_1(%[[DATA:.+]]: tensor<4xf32>)
// CHECK-NEXT:    %[[TOKEN:.+]] = stablehlo.after_all
// CHECK-NEXT:    stablehlo.custom_call @write(%[[TOKEN]], %[[DATA]])
module @a_token_is_made_anew_in_a_later_segment {
  func.func @main() -> tensor<4xf32> {
    %start = stablehlo.after_all : !stablehlo.token
    %read:2 = stablehlo.custom_call @read(%start) : (!stablehlo.token) -> (!stablehlo.token, tensor<4xf32>)
    %abs = stablehlo.abs %read#1 : tensor<4xf32>
    %end = stablehlo.custom_call @write(%read#0, %abs) : (!stablehlo.token, tensor<4xf32>) -> !stablehlo.token
    return %abs : tensor<4xf32>
  }
}

// -----

// CHECK-LABEL: module @shape_assertions_are_left_to_the_runtime
// CHECK-NOT:   @xla_0
// CHECK:       func.func private @engine_0(
// CHECK-NEXT:    stablehlo.abs
// CHECK-NEXT:    return
// CHECK-NOT:   func.func
module @shape_assertions_are_left_to_the_runtime {
  func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %size = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
    %filled = stablehlo.compare GE, %size, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.custom_call @shape_assertion(%filled) {has_side_effect = true, error_message = "empty"}
        : (tensor<i1>) -> ()
    %abs = stablehlo.abs %x : tensor<?xf32>
    return %abs : tensor<?xf32>
  }
}

// -----

// CHECK-LABEL: module @a_tuple_is_built_where_it_is_used
// CHECK-NEXT:  func.func @main(%[[X:.+]]: tensor<4xf32>)
// CHECK-NEXT:    %[[ABS:.+]] = call @engine_0(%[[X]])
// CHECK-NEXT:    call @xla_0(%[[X]], %[[ABS]])
// CHECK-NEXT:    return
// CHECK:       func.func private @xla_0(
// CHECK-NEXT:    %[[PAIR:.+]] = stablehlo.tuple
// CHECK-NEXT:    stablehlo.custom_call @combine(%[[PAIR]])
module @a_tuple_is_built_where_it_is_used {
  func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
    %abs = stablehlo.abs %x : tensor<4xf32>
    %pair = stablehlo.tuple %x, %abs : tuple<tensor<4xf32>, tensor<4xf32>>
    %both = stablehlo.custom_call @combine(%pair) : (tuple<tensor<4xf32>, tensor<4xf32>>) -> tensor<4xf32>
    return %both : tensor<4xf32>
  }
}

// -----

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{a value of type 'tuple<tensor<4xf32>>' would have to pass between segments}}
  %state = stablehlo.custom_call @open(%x) : (tensor<4xf32>) -> tuple<tensor<4xf32>>
  %part = stablehlo.get_tuple_element %state[0] : (tuple<tensor<4xf32>>) -> tensor<4xf32>
  %abs = stablehlo.abs %part : tensor<4xf32>
  %closed = stablehlo.custom_call @close(%state, %abs) : (tuple<tensor<4xf32>>, tensor<4xf32>) -> tensor<4xf32>
  return %closed : tensor<4xf32>
}

// -----

// expected-error @+1 {{@main must take and return ranked tensors, but has a '!stablehlo.token'}}
func.func @main(%token: !stablehlo.token) -> !stablehlo.token {
  return %token : !stablehlo.token
}

// -----

// expected-error @+1 {{the program has no entry function}}
module {
  func.func private @other() {
    return
  }
}
