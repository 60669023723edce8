// RUN: stablehlo-trt-opt %s --split-input-file --partition | filecheck %s

// An op goes to one side with all that its regions hold.

// CHECK-LABEL: module @loop_that_lowers_stays_in_the_engine
// CHECK-NEXT:  func.func @main(
// CHECK-NEXT:    call @engine_0(
// CHECK-NEXT:    return
// CHECK:       func.func private @engine_0(
// CHECK-NEXT:    stablehlo.abs
// CHECK-NEXT:    stablehlo.while
// CHECK-NOT:   func.func
module @loop_that_lowers_stays_in_the_engine {
  func.func @main(%x: tensor<f32>, %limit: tensor<f32>) -> tensor<f32> {
    %start = stablehlo.abs %x : tensor<f32>
    %grown = stablehlo.while(%size = %start) : tensor<f32> cond {
      %small = stablehlo.compare LT, %size, %limit : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %small : tensor<i1>
    } do {
      %twice = stablehlo.add %size, %size : tensor<f32>
      stablehlo.return %twice : tensor<f32>
    }
    return %grown : tensor<f32>
  }
}

// -----

// What the body uses from outside becomes an argument, but for the constant, which is copied.

// CHECK-LABEL: module @one_refused_op_takes_its_loop_to_xla
// CHECK-NEXT:  func.func @main(%[[X:.+]]: tensor<3x3xf32>, %[[N:.+]]: tensor<i32>)
// CHECK-NEXT:    %[[SHIFT:.+]] = call @engine_0(%[[X]])
// CHECK-NEXT:    %[[LOOPED:.+]] = call @xla_0(%[[N]], %[[X]], %[[SHIFT]])
// CHECK-NEXT:    %[[NEGATED:.+]] = call @engine_1(%[[LOOPED]])
// CHECK-NEXT:    return %[[NEGATED]]
// CHECK:       func.func private @engine_0(
// CHECK-NEXT:    stablehlo.abs
// CHECK-NEXT:    return
// CHECK:       func.func private @xla_0({{.+}}, {{.+}}, %[[CAPTURED:.+]]: tensor<3x3xf32>)
// CHECK-NEXT:    %[[ONE:.+]] = stablehlo.constant dense<1>
// CHECK-NEXT:    stablehlo.while
// CHECK-SAME:      trt.fallback = "it contains stablehlo.cholesky: TensorRT has no layer for it"
// CHECK:           stablehlo.subtract %{{.+}}, %[[ONE]]
// CHECK-NEXT:      stablehlo.add %{{.+}}, %[[CAPTURED]]
// CHECK-NEXT:      stablehlo.cholesky
// CHECK:       func.func private @engine_1(
// CHECK-NEXT:    stablehlo.negate
// CHECK-NEXT:    return
// CHECK-NOT:   func.func
module @one_refused_op_takes_its_loop_to_xla {
  func.func @main(%x: tensor<3x3xf32>, %n: tensor<i32>) -> tensor<3x3xf32> {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %shift = stablehlo.abs %x : tensor<3x3xf32>
    %looped:2 = stablehlo.while(%left = %n, %matrix = %x) : tensor<i32>, tensor<3x3xf32> cond {
      %more = stablehlo.compare GE, %left, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %fewer = stablehlo.subtract %left, %one : tensor<i32>
      %shifted = stablehlo.add %matrix, %shift : tensor<3x3xf32>
      %factor = stablehlo.cholesky %shifted, lower = true : tensor<3x3xf32>
      stablehlo.return %fewer, %factor : tensor<i32>, tensor<3x3xf32>
    }
    %negated = stablehlo.negate %looped#1 : tensor<3x3xf32>
    return %negated : tensor<3x3xf32>
  }
}

// -----

// The conditional's only operand is an argument, so only its region says that it must follow XLA.

// CHECK-LABEL: module @branch_waits_for_what_it_captures
// CHECK-NEXT:  func.func @main(%[[FLAG:.+]]: tensor<i1>, %[[X:.+]]: tensor<3x3xf32>)
// CHECK-NEXT:    %[[ABS:.+]] = call @engine_0(%[[X]])
// CHECK-NEXT:    %[[FACTOR:.+]] = call @xla_0(%[[ABS]])
// CHECK-NEXT:    %[[CHOSEN:.+]] = call @engine_1(%[[FLAG]], %[[FACTOR]], %[[X]])
// CHECK-NEXT:    return %[[CHOSEN]]
// CHECK:       func.func private @engine_1(%{{.+}}: tensor<i1>, %[[FIRST:.+]]: tensor<3x3xf32>, %[[SECOND:.+]]: tensor<3x3xf32>)
// CHECK-NEXT:    stablehlo.if
// CHECK-NEXT:      stablehlo.return %[[FIRST]]
// CHECK:           stablehlo.return %[[SECOND]]
// CHECK-NOT:   func.func
module @branch_waits_for_what_it_captures {
  func.func @main(%flag: tensor<i1>, %x: tensor<3x3xf32>) -> tensor<3x3xf32> {
    %abs = stablehlo.abs %x : tensor<3x3xf32>
    %factor = stablehlo.cholesky %abs, lower = true : tensor<3x3xf32>
    %chosen = "stablehlo.if"(%flag) ({
      stablehlo.return %factor : tensor<3x3xf32>
    }, {
      stablehlo.return %x : tensor<3x3xf32>
    }) : (tensor<i1>) -> tensor<3x3xf32>
    return %chosen : tensor<3x3xf32>
  }
}
