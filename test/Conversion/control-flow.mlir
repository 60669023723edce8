// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --cse | filecheck %s

// CHECK-LABEL: func.func @if_keeps_both_branches(
// CHECK-SAME:    %[[FLAG:[^:]+]]: tensor<i1>, %[[X:[^:]+]]: tensor<3xf32>
// CHECK:         %[[IF:.+]] = trt.if %[[FLAG]] -> tensor<3xf32> {
// CHECK-DAG:       %[[ABS:.+]] = trt.unary abs %[[X]] :
// CHECK:           trt.yield %[[ABS]]
// CHECK:         } else {
// CHECK-DAG:       %[[NEG:.+]] = trt.unary neg %[[X]] :
// CHECK:           trt.yield %[[NEG]]
// CHECK:         }
// CHECK:         return %[[IF]]
func.func @if_keeps_both_branches(%flag: tensor<i1>, %x: tensor<3xf32>) -> tensor<3xf32> {
  %result = "stablehlo.if"(%flag) ({
    %magnitude = stablehlo.abs %x : tensor<3xf32>
    stablehlo.return %magnitude : tensor<3xf32>
  }, {
    %negated = stablehlo.negate %x : tensor<3xf32>
    stablehlo.return %negated : tensor<3xf32>
  }) : (tensor<i1>) -> tensor<3xf32>
  return %result : tensor<3xf32>
}

// CHECK-LABEL: func.func @case_ends_in_the_branch_for_every_other_index(
// CHECK-SAME:    %[[INDEX:[^:]+]]: tensor<i32>, %[[X:[^:]+]]: tensor<3xf32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0> : tensor<i32>
// CHECK-DAG:     %[[EQUAL:.+]] = trt.elementwise equal %[[INDEX]], %[[C0]] :
// CHECK:         %[[IF:.+]] = trt.if %[[EQUAL]] -> tensor<3xf32> {
// CHECK-DAG:       %[[ABS:.+]] = trt.unary abs %[[X]] :
// CHECK:           trt.yield %[[ABS]]
// CHECK:         } else {
// CHECK-DAG:       %[[C1:.+]] = trt.constant dense<1> : tensor<i32>
// CHECK-DAG:       %[[EQUAL2:.+]] = trt.elementwise equal %[[INDEX]], %[[C1]] :
// CHECK:           %[[IF2:.+]] = trt.if %[[EQUAL2]] -> tensor<3xf32> {
// CHECK-DAG:         %[[NEG:.+]] = trt.unary neg %[[X]] :
// CHECK:             trt.yield %[[NEG]]
// CHECK:           } else {
// CHECK-DAG:         %[[SQRT:.+]] = trt.unary sqrt %[[X]] :
// CHECK:             trt.yield %[[SQRT]]
// CHECK:           }
// CHECK:           trt.yield %[[IF2]]
// CHECK:         }
// CHECK:         return %[[IF]]
func.func @case_ends_in_the_branch_for_every_other_index(%index: tensor<i32>, %x: tensor<3xf32>) -> tensor<3xf32> {
  %result = "stablehlo.case"(%index) ({
    %magnitude = stablehlo.abs %x : tensor<3xf32>
    stablehlo.return %magnitude : tensor<3xf32>
  }, {
    %negated = stablehlo.negate %x : tensor<3xf32>
    stablehlo.return %negated : tensor<3xf32>
  }, {
    %root = stablehlo.sqrt %x : tensor<3xf32>
    stablehlo.return %root : tensor<3xf32>
  }) : (tensor<i32>) -> tensor<3xf32>
  return %result : tensor<3xf32>
}

// CHECK-LABEL: func.func @while_does_not_carry_what_never_changes(
// CHECK-SAME:    %[[START:[^:]+]]: tensor<f32>, %[[LIMIT:[^:]+]]: tensor<f32>
// CHECK:         %[[WHILE:.+]] = trt.while (%[[START]])
// CHECK:         ^bb0(%[[ARG:[^:]+]]: tensor<f32>):
// CHECK-DAG:       %[[LESS:.+]] = trt.elementwise less %[[ARG]], %[[LIMIT]] :
// CHECK:           trt.yield %[[LESS]]
// CHECK:         } do {
// CHECK:         ^bb0(%[[ARG2:[^:]+]]: tensor<f32>):
// CHECK-DAG:       %[[SUM:.+]] = trt.elementwise sum %[[ARG2]], %[[ARG2]] :
// CHECK:           trt.yield %[[SUM]]
// CHECK:         }
// CHECK:         return %[[WHILE]], %[[LIMIT]]
func.func @while_does_not_carry_what_never_changes(%start: tensor<f32>, %limit: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %grown, %same = stablehlo.while(%size = %start, %bound = %limit) : tensor<f32>, tensor<f32>
  cond {
    %small = stablehlo.compare LT, %size, %bound : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %small : tensor<i1>
  } do {
    %twice = stablehlo.add %size, %size : tensor<f32>
    stablehlo.return %twice, %bound : tensor<f32>, tensor<f32>
  }
  return %grown, %same : tensor<f32>, tensor<f32>
}

// CHECK-LABEL: func.func @scan_iterates_over_rows_and_stacks_its_results(
// CHECK-SAME:    %[[ROWS:[^:]+]]: tensor<5xf32>, %[[BLANK:[^:]+]]: tensor<5xf32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0> : tensor<i32>
// CHECK-DAG:     %[[C1:.+]] = trt.constant dense<1> : tensor<i32>
// CHECK-DAG:     %[[C5:.+]] = trt.constant dense<5> : tensor<i64>
// CHECK:         %[[FOR:.+]]:2 = trt.for %[[C5]] carry (%[[C0]]) over (%[[ROWS]])
// CHECK:         ^bb0(%[[ARG:[^:]+]]: tensor<i32>, %[[ARG2:[^:]+]]: tensor<f32>):
// CHECK-DAG:       %[[RESHAPE:.+]] = trt.reshape %[[ARG2]] : {{.+}} -> tensor<1xf32>
// CHECK-DAG:       %[[SQRT:.+]] = trt.unary sqrt %[[RESHAPE]] :
// CHECK-DAG:       %[[RESHAPE2:.+]] = trt.reshape %[[SQRT]] : {{.+}} -> tensor<f32>
// CHECK-DAG:       %[[SUM:.+]] = trt.elementwise sum %[[ARG]], %[[C1]] :
// CHECK:           trt.yield %[[SUM]], %[[RESHAPE2]]
// CHECK:         }
// CHECK:         return %[[FOR]]#0, %[[FOR]]#1
func.func @scan_iterates_over_rows_and_stacks_its_results(%rows: tensor<5xf32>, %blank: tensor<5xf32>) -> (tensor<i32>, tensor<5xf32>) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %five = stablehlo.constant dense<5> : tensor<i32>
  %count, %roots = stablehlo.while(%i = %zero, %stack = %blank) : tensor<i32>, tensor<5xf32>
  cond {
    %more = stablehlo.compare LT, %i, %five : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %row = stablehlo.dynamic_slice %rows, %i, sizes = [1] : (tensor<5xf32>, tensor<i32>) -> tensor<1xf32>
    %root = stablehlo.sqrt %row : tensor<1xf32>
    %written = stablehlo.dynamic_update_slice %stack, %root, %i : (tensor<5xf32>, tensor<1xf32>, tensor<i32>) -> tensor<5xf32>
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next, %written : tensor<i32>, tensor<5xf32>
  }
  return %count, %roots : tensor<i32>, tensor<5xf32>
}
