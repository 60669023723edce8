// RUN: stablehlo-trt-opt %s --split-input-file --partition=regions=true | filecheck %s

// The loop stops carrying its weight, which the engine holds. The counter stays with XLA.

// CHECK-LABEL: module @a_loop_on_xla_calls_engines
// CHECK:       func.func private @xla_0(
// CHECK-NOT:     dense<2.{{.*}}> : tensor<3x3xf32>
// CHECK:         stablehlo.while(%[[I:[^ ]+]] = %{{[^ ]+}}, %[[X:[^ ]+]] = %{{[^ ]+}}) : tensor<i32>, tensor<3x3xf32>
// CHECK:         } do {
// CHECK-DAG:       %[[PRODUCT:.+]] = func.call @engine_0(%[[X]])
// CHECK-DAG:       %[[NEXT:.+]] = stablehlo.add %[[I]]
// CHECK-DAG:       %[[FACTOR:.+]] = stablehlo.cholesky %[[PRODUCT]]{{.*}}trt.fallback = "TensorRT has no layer for it"
// CHECK:           %[[NEGATED:.+]] = func.call @engine_1(%[[FACTOR]])
// CHECK-NEXT:      stablehlo.return %[[NEXT]], %[[NEGATED]]
// CHECK:       func.func private @engine_0({{.+}} attributes {trt.engine}
// CHECK-NEXT:    stablehlo.constant dense<2.{{.*}}> : tensor<3x3xf32>
// CHECK-NEXT:    stablehlo.dot_general
// CHECK:       func.func private @engine_1(
// CHECK-NOT:   func.func
module @a_loop_on_xla_calls_engines {
  func.func @main(%x: tensor<3x3xf32>, %start: tensor<i32>) -> tensor<3x3xf32> {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %weight = stablehlo.constant dense<2.0> : tensor<3x3xf32>
    %looped:3 = stablehlo.while(%w = %weight, %i = %start, %y = %x) : tensor<3x3xf32>, tensor<i32>, tensor<3x3xf32> cond {
      %more = stablehlo.compare LT, %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %product = stablehlo.dot_general %y, %w, contracting_dims = [1] x [0] : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
      %factor = stablehlo.cholesky %product : tensor<3x3xf32>
      %negated = stablehlo.negate %factor : tensor<3x3xf32>
      %next = stablehlo.add %i, %one : tensor<i32>
      stablehlo.return %w, %next, %negated : tensor<3x3xf32>, tensor<i32>, tensor<3x3xf32>
    }
    return %looped#2 : tensor<3x3xf32>
  }
}

// -----

// The engine reads the cache, and makes its own mask from the position.

// CHECK-LABEL: module @xla_updates_what_the_loop_carries
// CHECK:         stablehlo.while(%[[I:[^ ]+]] = %{{[^ ]+}}, %[[CACHE:[^ ]+]] = %{{[^ ]+}}, %{{.+}})
// CHECK:         } do {
// CHECK:           %[[UPDATED:.+]] = stablehlo.dynamic_update_slice %[[CACHE]]
// CHECK-SAME:        trt.fallback = "XLA is faster: it updates the carried tensor in place"
// CHECK:           %[[READ:.+]] = func.call @engine_0(
// CHECK-NEXT:      stablehlo.return %{{.+}}, %[[UPDATED]], %[[READ]]
// CHECK:       func.func private @engine_0({{.+}}) -> tensor<2000xf32>
// CHECK:         stablehlo.compare
// CHECK-NOT:   func.func
module @xla_updates_what_the_loop_carries {
  func.func @main(%x: tensor<2000xf32>, %start: tensor<i32>, %row: tensor<1xf32>) -> tensor<2000xf32> {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %looped:3 = stablehlo.while(%i = %start, %cache = %x, %y = %x) : tensor<i32>, tensor<2000xf32>, tensor<2000xf32> cond {
      %more = stablehlo.compare LT, %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %places = stablehlo.iota dim = 0 : tensor<2000xi32>
      %limit = stablehlo.broadcast_in_dim %i, dims = [] : (tensor<i32>) -> tensor<2000xi32>
      %mask = stablehlo.compare LE, %places, %limit : (tensor<2000xi32>, tensor<2000xi32>) -> tensor<2000xi1>
      %new = stablehlo.custom_call @next_row(%row) : (tensor<1xf32>) -> tensor<1xf32>
      %updated = stablehlo.dynamic_update_slice %cache, %new, %i : (tensor<2000xf32>, tensor<1xf32>, tensor<i32>) -> tensor<2000xf32>
      %read = stablehlo.select %mask, %updated, %y : tensor<2000xi1>, tensor<2000xf32>
      %next = stablehlo.add %i, %one : tensor<i32>
      stablehlo.return %next, %updated, %read : tensor<i32>, tensor<2000xf32>, tensor<2000xf32>
    }
    return %looped#2 : tensor<2000xf32>
  }
}

// -----

// A branch that only passes a tensor on needs no engine.

// CHECK-LABEL: module @branches_within_branches
// CHECK:       func.func private @xla_0({{.*}}%[[X:[a-z0-9]+]]: tensor<3x3xf32>
// CHECK:         "stablehlo.case"
// CHECK-NEXT:      "stablehlo.if"
// CHECK-NEXT:        %[[ABS:.+]] = func.call @engine_0(%[[X]])
// CHECK-NEXT:        stablehlo.cholesky %[[ABS]]
// CHECK:           }, {
// CHECK-NEXT:        stablehlo.return %[[X]]
// CHECK:         }, {
// CHECK-NEXT:      func.call @engine_1(%[[X]])
module @branches_within_branches {
  func.func @main(%x: tensor<3x3xf32>, %index: tensor<i32>, %truth: tensor<i1>) -> tensor<3x3xf32> {
    %chosen = "stablehlo.case"(%index) ({
      %inner = "stablehlo.if"(%truth) ({
        %abs = stablehlo.abs %x : tensor<3x3xf32>
        %factor = stablehlo.cholesky %abs : tensor<3x3xf32>
        stablehlo.return %factor : tensor<3x3xf32>
      }, {
        stablehlo.return %x : tensor<3x3xf32>
      }) : (tensor<i1>) -> tensor<3x3xf32>
      stablehlo.return %inner : tensor<3x3xf32>
    }, {
      %negated = stablehlo.negate %x : tensor<3x3xf32>
      stablehlo.return %negated : tensor<3x3xf32>
    }) : (tensor<i32>) -> tensor<3x3xf32>
    return %chosen : tensor<3x3xf32>
  }
}

// -----

// CHECK-LABEL: module @dynamic_shapes_keep_a_branch_whole
// CHECK-NOT:   @engine
module @dynamic_shapes_keep_a_branch_whole {
  func.func @main(%x: tensor<?x3x3xf32>, %truth: tensor<i1>) -> tensor<?x3x3xf32> {
    %chosen = "stablehlo.if"(%truth) ({
      %abs = stablehlo.abs %x : tensor<?x3x3xf32>
      %factor = stablehlo.cholesky %abs : tensor<?x3x3xf32>
      stablehlo.return %factor : tensor<?x3x3xf32>
    }, {
      stablehlo.return %x : tensor<?x3x3xf32>
    }) : (tensor<i1>) -> tensor<?x3x3xf32>
    return %chosen : tensor<?x3x3xf32>
  }
}
