// RUN: stablehlo-trt-opt %s --trt-spell-layers | filecheck %s
// RUN: sed 's/workarounds = \[\]/workarounds = ["swapped-values", "loop-conditions", "repeated-results", "results-in-loops"]/' %s > %t
// RUN: stablehlo-trt-opt %t > %t.given
// RUN: stablehlo-trt-opt %t --trt-spell-layers | diff - %t.given

module attributes {trt.target = {disabled_workarounds = []}} {

// CHECK-LABEL: func.func @a_loop_carries_its_condition(
// CHECK-NEXT:    %[[LIMIT:.+]] = trt.constant
// CHECK-NEXT:    %[[FIRST:.+]] = trt.elementwise less %arg0, %[[LIMIT]]
// CHECK-NEXT:    %[[LOOP:.+]]:2 = trt.while (%[[FIRST]], %arg0)
// CHECK-NEXT:    ^bb0(%[[GOES_ON:[^:]+]]: tensor<i1>
// CHECK-NEXT:      trt.yield %[[GOES_ON]]
// CHECK:           %[[TWICE:.+]] = trt.elementwise sum
// CHECK-NEXT:      %[[NEXT:.+]] = trt.elementwise less %[[TWICE]], %[[LIMIT]]
// CHECK-NEXT:      trt.yield %[[NEXT]], %[[TWICE]]
// CHECK:         %[[DETACHED:.+]] = trt.identity %[[LOOP]]#1
// CHECK-NEXT:    return %[[DETACHED]]
func.func @a_loop_carries_its_condition(%start: tensor<f32>) -> tensor<f32> {
  %grown = trt.while (%start) : (tensor<f32>) -> tensor<f32> {
  ^bb0(%size: tensor<f32>):
    %limit = trt.constant dense<9.0> : tensor<f32>
    %small = trt.elementwise less %size, %limit : tensor<f32>, tensor<f32> -> tensor<i1>
    trt.yield %small : tensor<i1>
  } do {
  ^bb0(%size: tensor<f32>):
    %twice = trt.elementwise sum %size, %size : tensor<f32>, tensor<f32> -> tensor<f32>
    trt.yield %twice : tensor<f32>
  }
  return %grown : tensor<f32>
}

// CHECK-LABEL: func.func @a_moved_value_is_copied_and_a_kept_one_is_not(
// CHECK-NEXT:    %[[ONE:.+]] = trt.constant dense<1> : tensor<i64>
// CHECK-NEXT:    %[[LOOP:.+]]:4 = trt.for %arg0 carry (%arg1, %arg2, %[[ONE]]) over (%arg3)
// CHECK-NEXT:    ^bb0(%[[A:[^:]+]]: tensor<3xf32>, %[[B:[^:]+]]: tensor<3xf32>, %[[COUNT:[^:]+]]: tensor<i64>, %[[ROW:[^:]+]]:
// CHECK-NEXT:      %[[STEP:.+]] = trt.elementwise sum %[[COUNT]], %[[ONE]]
// CHECK-NEXT:      %[[ALWAYS:.+]] = trt.elementwise greater %[[STEP]], %[[ONE]]
// CHECK-NEXT:      %[[CONDITION:.+]] = trt.shuffle %[[ALWAYS]]
// CHECK-NEXT:      %[[COPY:.+]] = trt.select %[[CONDITION]], %[[B]], %[[A]]
// CHECK-NEXT:      trt.yield %[[COPY]], %[[B]], %[[STEP]], %[[ROW]]
// CHECK:         %[[LAST:.+]] = trt.identity %[[LOOP]]#0
// CHECK-NEXT:    %[[STACK:.+]] = trt.identity %[[LOOP]]#3
// CHECK-NEXT:    return %[[LAST]], %[[STACK]]
func.func @a_moved_value_is_copied_and_a_kept_one_is_not(%n: tensor<i64>, %x: tensor<3xf32>, %y: tensor<3xf32>, %rows: tensor<4x2xf32>) -> (tensor<3xf32>, tensor<4x2xf32>) {
  %last:3 = trt.for %n carry (%x, %y) over (%rows) : (tensor<i64>, tensor<3xf32>, tensor<3xf32>, tensor<4x2xf32>) -> (tensor<3xf32>, tensor<3xf32>, tensor<4x2xf32>) {
  ^bb0(%a: tensor<3xf32>, %b: tensor<3xf32>, %row: tensor<2xf32>):
    trt.yield %b, %b, %row : tensor<3xf32>, tensor<3xf32>, tensor<2xf32>
  }
  return %last#0, %last#2 : tensor<3xf32>, tensor<4x2xf32>
}

// CHECK-LABEL: func.func @a_branch_gives_each_tensor_once(
// CHECK:           %[[COPY:.+]] = trt.identity %arg1
// CHECK-NEXT:      trt.yield %arg1, %[[COPY]]
// CHECK-NEXT:    } else {
// CHECK-NEXT:      trt.yield %arg2, %arg1
func.func @a_branch_gives_each_tensor_once(%flag: tensor<i1>, %x: tensor<3xf32>, %y: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %first, %second = trt.if %flag -> tensor<3xf32>, tensor<3xf32> {
    trt.yield %x, %x : tensor<3xf32>, tensor<3xf32>
  } else {
    trt.yield %y, %x : tensor<3xf32>, tensor<3xf32>
  }
  return %first, %second : tensor<3xf32>, tensor<3xf32>
}

}
