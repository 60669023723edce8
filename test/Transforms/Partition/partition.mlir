// RUN: stablehlo-trt-opt %s --split-input-file --partition | filecheck %s
// RUN: stablehlo-trt-opt %s --split-input-file --partition --partition | filecheck %s

// The number of segments and their ops, for each shape of graph. TensorRT has no FFT and no Cholesky.

// CHECK-LABEL: module @whole_program_is_one_engine
// CHECK-NEXT:  func.func @main(%[[X:.+]]: tensor<4xf32>) -> tensor<4xf32> attributes {trt.schedule}
// CHECK-NEXT:    %[[Y:.+]] = call @engine_0(%[[X]])
// CHECK-NEXT:    return %[[Y]]
// CHECK:       func.func private @engine_0({{.+}} attributes {trt.engine}
// CHECK-NEXT:    stablehlo.abs
// CHECK-NEXT:    stablehlo.sqrt
// CHECK-NEXT:    return
// CHECK-NOT:   func.func
module @whole_program_is_one_engine {
  func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
    %abs = stablehlo.abs %x : tensor<4xf32>
    %root = stablehlo.sqrt %abs : tensor<4xf32>
    return %root : tensor<4xf32>
  }
}

// -----

// CHECK-LABEL: module @chain_is_cut_at_the_refused_op
// CHECK-NEXT:  func.func @main(%[[X:.+]]: tensor<3x3xf32>)
// CHECK-NEXT:    %[[A:.+]] = call @engine_0(%[[X]])
// CHECK-NEXT:    %[[B:.+]] = call @xla_0(%[[A]])
// CHECK-NEXT:    %[[C:.+]] = call @engine_1(%[[B]])
// CHECK-NEXT:    return %[[C]]
// CHECK:       func.func private @engine_0({{.+}} attributes {trt.engine}
// CHECK-NEXT:    stablehlo.abs
// CHECK-NEXT:    return
// CHECK:       func.func private @xla_0({{.+}} attributes {trt.xla}
// CHECK-NEXT:    stablehlo.cholesky {{.+}} {trt.fallback = "TensorRT has no layer for it"}
// CHECK-NEXT:    return
// CHECK:       func.func private @engine_1({{.+}} attributes {trt.engine}
// CHECK-NEXT:    stablehlo.negate
// CHECK-NEXT:    return
// CHECK-NOT:   func.func
module @chain_is_cut_at_the_refused_op {
  func.func @main(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
    %abs = stablehlo.abs %x : tensor<3x3xf32>
    %factor = stablehlo.cholesky %abs, lower = true : tensor<3x3xf32>
    %negated = stablehlo.negate %factor : tensor<3x3xf32>
    return %negated : tensor<3x3xf32>
  }
}

// -----

// The subtract depends on the abs both directly and through XLA, so one engine for the two would be a cycle.

// CHECK-LABEL: module @diamond_makes_no_cycle
// CHECK-NEXT:  func.func @main(%[[X:.+]]: tensor<3x3xf32>)
// CHECK-NEXT:    %[[TOP:.+]]:2 = call @engine_0(%[[X]])
// CHECK-NEXT:    %[[LEFT:.+]] = call @xla_0(%[[TOP]]#0)
// CHECK-NEXT:    %[[SUM:.+]] = call @engine_1(%[[LEFT]], %[[TOP]]#1)
// CHECK-NEXT:    return %[[SUM]]
// CHECK:       func.func private @engine_0(
// CHECK-NEXT:    %[[ABS:.+]] = stablehlo.abs
// CHECK-NEXT:    %[[RIGHT:.+]] = stablehlo.negate %[[ABS]]
// CHECK-NEXT:    return %[[ABS]], %[[RIGHT]]
// CHECK:       func.func private @xla_0(
// CHECK-NEXT:    stablehlo.cholesky
// CHECK-NEXT:    return
// CHECK:       func.func private @engine_1(%[[L:.+]]: tensor<3x3xf32>, %[[R:.+]]: tensor<3x3xf32>)
// CHECK-NEXT:    stablehlo.subtract %[[L]], %[[R]]
// CHECK-NEXT:    return
// CHECK-NOT:   func.func
module @diamond_makes_no_cycle {
  func.func @main(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
    %top = stablehlo.abs %x : tensor<3x3xf32>
    %left = stablehlo.cholesky %top, lower = true : tensor<3x3xf32>
    %right = stablehlo.negate %top : tensor<3x3xf32>
    %bottom = stablehlo.subtract %left, %right : tensor<3x3xf32>
    return %bottom : tensor<3x3xf32>
  }
}

// -----

// CHECK-LABEL: module @xla_goes_first_if_that_saves_an_engine
// CHECK-NEXT:  func.func @main(%[[X:.+]]: tensor<3x3xf32>)
// CHECK-NEXT:    %[[FACTOR:.+]] = call @xla_0(%[[X]])
// CHECK-NEXT:    %[[SUM:.+]] = call @engine_0(%[[X]], %[[FACTOR]])
// CHECK-NEXT:    return %[[SUM]]
// CHECK:       func.func private @engine_0(
// CHECK-NEXT:    stablehlo.abs
// CHECK-NEXT:    stablehlo.add
// CHECK-NEXT:    return
// CHECK-NOT:   func.func
module @xla_goes_first_if_that_saves_an_engine {
  func.func @main(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
    %abs = stablehlo.abs %x : tensor<3x3xf32>
    %factor = stablehlo.cholesky %x, lower = true : tensor<3x3xf32>
    %sum = stablehlo.add %abs, %factor : tensor<3x3xf32>
    return %sum : tensor<3x3xf32>
  }
}

// -----

// The chains are written one after the other, so runs of adjacent ops would give four engines.

// CHECK-LABEL: module @three_chains_through_an_fft_give_two_engines
// CHECK-NEXT:  func.func @main(%[[A:.+]]: tensor<4xf32>, %[[B:.+]]: tensor<6xf32>, %[[C:.+]]: tensor<8xf32>)
// CHECK-NEXT:    %[[BEFORE:.+]]:3 = call @engine_0(%[[A]], %[[B]], %[[C]])
// CHECK-NEXT:    %[[SPECTRA:.+]]:3 = call @xla_0(%[[BEFORE]]#0, %[[BEFORE]]#1, %[[BEFORE]]#2)
// CHECK-SAME:      -> (tensor<3xf32>, tensor<4xf32>, tensor<5xf32>)
// CHECK-NEXT:    %[[AFTER:.+]]:3 = call @engine_1(%[[SPECTRA]]#0, %[[SPECTRA]]#1, %[[SPECTRA]]#2)
// CHECK-NEXT:    return %[[AFTER]]#0, %[[AFTER]]#1, %[[AFTER]]#2
// CHECK:       func.func private @engine_0(
// CHECK-NEXT:    stablehlo.sine
// CHECK-NEXT:    stablehlo.cosine
// CHECK-NEXT:    stablehlo.tanh
// CHECK-NEXT:    return
// CHECK:       func.func private @xla_0(
// CHECK-NEXT:    stablehlo.fft
// CHECK-NEXT:    stablehlo.abs {{.+}} {trt.fallback = "{{.*}}complex
// CHECK-NEXT:    stablehlo.fft
// CHECK-NEXT:    stablehlo.abs
// CHECK-NEXT:    stablehlo.fft
// CHECK-NEXT:    stablehlo.abs
// CHECK-NEXT:    return
// CHECK:       func.func private @engine_1(
// CHECK-NEXT:    stablehlo.log
// CHECK-NEXT:    stablehlo.sqrt
// CHECK-NEXT:    stablehlo.negate
// CHECK-NEXT:    return
// CHECK-NOT:   func.func
module @three_chains_through_an_fft_give_two_engines {
  func.func @main(%a: tensor<4xf32>, %b: tensor<6xf32>, %c: tensor<8xf32>)
      -> (tensor<3xf32>, tensor<4xf32>, tensor<5xf32>) {
    %a1 = stablehlo.sine %a : tensor<4xf32>
    %a2 = stablehlo.fft %a1, type = RFFT, length = [4] : (tensor<4xf32>) -> tensor<3xcomplex<f32>>
    %a3 = stablehlo.abs %a2 : (tensor<3xcomplex<f32>>) -> tensor<3xf32>
    %a4 = stablehlo.log %a3 : tensor<3xf32>
    %b1 = stablehlo.cosine %b : tensor<6xf32>
    %b2 = stablehlo.fft %b1, type = RFFT, length = [6] : (tensor<6xf32>) -> tensor<4xcomplex<f32>>
    %b3 = stablehlo.abs %b2 : (tensor<4xcomplex<f32>>) -> tensor<4xf32>
    %b4 = stablehlo.sqrt %b3 : tensor<4xf32>
    %c1 = stablehlo.tanh %c : tensor<8xf32>
    %c2 = stablehlo.fft %c1, type = RFFT, length = [8] : (tensor<8xf32>) -> tensor<5xcomplex<f32>>
    %c3 = stablehlo.abs %c2 : (tensor<5xcomplex<f32>>) -> tensor<5xf32>
    %c4 = stablehlo.negate %c3 : tensor<5xf32>
    return %a4, %b4, %c4 : tensor<3xf32>, tensor<4xf32>, tensor<5xf32>
  }
}

// -----

// CHECK-LABEL: module @f64_never_enters_an_engine
// CHECK-NEXT:  func.func @main(%[[X:.+]]: tensor<4xf64>)
// CHECK-NEXT:    %[[NARROW:.+]] = call @xla_0(%[[X]]) : (tensor<4xf64>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ABS:.+]] = call @engine_0(%[[NARROW]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[WIDE:.+]] = call @xla_1(%[[ABS]]) : (tensor<4xf32>) -> tensor<4xf64>
// CHECK-NEXT:    return %[[WIDE]]
module @f64_never_enters_an_engine {
  func.func @main(%x: tensor<4xf64>) -> tensor<4xf64> {
    %narrow = stablehlo.convert %x : (tensor<4xf64>) -> tensor<4xf32>
    %abs = stablehlo.abs %narrow : tensor<4xf32>
    %wide = stablehlo.convert %abs : (tensor<4xf32>) -> tensor<4xf64>
    return %wide : tensor<4xf64>
  }
}

// -----

// CHECK-LABEL: module @constants_are_copied_to_their_users
// CHECK-NEXT:  func.func @main(%[[X:.+]]: tensor<3x3xf32>)
// CHECK-NEXT:    %[[SCALED:.+]] = call @engine_0(%[[X]])
// CHECK-NEXT:    %[[SOLVED:.+]] = call @xla_0(%[[SCALED]])
// CHECK-NEXT:    %[[SHIFTED:.+]] = call @engine_1(%[[SOLVED]])
// CHECK-NEXT:    return %[[SHIFTED]]
// CHECK:       func.func private @engine_0(
// CHECK-NEXT:    stablehlo.constant dense<2.0
// CHECK-NEXT:    stablehlo.broadcast_in_dim
// CHECK-NEXT:    stablehlo.multiply
// CHECK-NEXT:    return
// CHECK:       func.func private @xla_0(
// CHECK-NEXT:    stablehlo.constant dense<2.0
// CHECK-NEXT:    stablehlo.broadcast_in_dim
// CHECK-NEXT:    stablehlo.triangular_solve
// CHECK-NEXT:    return
// CHECK:       func.func private @engine_1(
// CHECK-NEXT:    stablehlo.constant dense<2.0
// CHECK-NEXT:    stablehlo.broadcast_in_dim
// CHECK-NEXT:    stablehlo.add
// CHECK-NEXT:    return
// CHECK-NOT:   func.func
module @constants_are_copied_to_their_users {
  func.func @main(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
    %two = stablehlo.constant dense<2.0> : tensor<f32>
    %twos = stablehlo.broadcast_in_dim %two, dims = [] : (tensor<f32>) -> tensor<3x3xf32>
    %scaled = stablehlo.multiply %x, %twos : tensor<3x3xf32>
    %solved = "stablehlo.triangular_solve"(%twos, %scaled) {left_side = true, lower = true, unit_diagonal = false,
        transpose_a = #stablehlo<transpose NO_TRANSPOSE>} : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
    %shifted = stablehlo.add %solved, %twos : tensor<3x3xf32>
    return %shifted : tensor<3x3xf32>
  }
}

// -----

// CHECK-LABEL: module @returned_arguments_and_constants_add_no_segment
// CHECK-NEXT:  func.func @main(%[[X:.+]]: tensor<3x3xf32>)
// CHECK-NEXT:    %[[ALL:.+]]:3 = call @xla_0(%[[X]])
// CHECK-NEXT:    return %[[ALL]]#0, %[[ALL]]#1, %[[ALL]]#2
// CHECK:       func.func private @xla_0(%[[ARGUMENT:.+]]: tensor<3x3xf32>)
// CHECK-NEXT:    %[[ONE:.+]] = stablehlo.constant
// CHECK-NEXT:    %[[FACTOR:.+]] = stablehlo.cholesky
// CHECK-NEXT:    return %[[ARGUMENT]], %[[FACTOR]], %[[ONE]]
// CHECK-NOT:   func.func
module @returned_arguments_and_constants_add_no_segment {
  func.func @main(%x: tensor<3x3xf32>) -> (tensor<3x3xf32>, tensor<3x3xf32>, tensor<i32>) {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %factor = stablehlo.cholesky %x, lower = true : tensor<3x3xf32>
    return %x, %factor, %one : tensor<3x3xf32>, tensor<3x3xf32>, tensor<i32>
  }
}

// -----

// CHECK-LABEL: module @an_unused_op_costs_no_segment
// CHECK-NOT:   @xla_0
// CHECK:       func.func private @engine_0(
// CHECK-NEXT:    stablehlo.abs
// CHECK-NEXT:    return
// CHECK-NOT:   func.func
module @an_unused_op_costs_no_segment {
  func.func @main(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
    %unused = stablehlo.cholesky %x, lower = true : tensor<3x3xf32>
    %abs = stablehlo.abs %x : tensor<3x3xf32>
    return %abs : tensor<3x3xf32>
  }
}
