// RUN: stablehlo-trt-opt %s --print-network | filecheck %s

// CHECK-LABEL: network while_carries_its_condition
// CHECK-NEXT:    %input0 = INPUT : FLOAT[]
// CHECK-NEXT:    %input1 = INPUT : FLOAT[]
// CHECK-NEXT:    %0 = ELEMENTWISE(%input0, %input1) op=LESS : BOOL[]
// CHECK-NEXT:    %1 = RECURRENCE(%0, %4) : BOOL[]
// CHECK-NEXT:    %2 = RECURRENCE(%input0, %3) : FLOAT[]
// CHECK-NEXT:    TRIP_LIMIT(%1) kind=WHILE
// CHECK-NEXT:    %3 = ELEMENTWISE(%2, %2) op=SUM : FLOAT[]
// CHECK-NEXT:    %4 = ELEMENTWISE(%3, %input1) op=LESS : BOOL[]
// CHECK-NEXT:    %5 = LOOP_OUTPUT(%2) kind=LAST_VALUE : FLOAT[]
// CHECK-NEXT:    %output0 = IDENTITY(%5) : FLOAT[]
func.func @while_carries_its_condition(%start: tensor<f32>, %limit: tensor<f32>) -> tensor<f32> {
  %grown = trt.while (%start) : (tensor<f32>) -> tensor<f32> {
  ^bb0(%size: tensor<f32>):
    %small = trt.elementwise less %size, %limit : tensor<f32>, tensor<f32> -> tensor<i1>
    trt.yield %small : tensor<i1>
  } do {
  ^bb0(%size: tensor<f32>):
    %twice = trt.elementwise sum %size, %size : tensor<f32>, tensor<f32> -> tensor<f32>
    trt.yield %twice : tensor<f32>
  }
  return %grown : tensor<f32>
}

// CHECK-LABEL: network for_iterates_and_concatenates
// CHECK-NEXT:    %input0 = INPUT : FLOAT[]
// CHECK-NEXT:    %input1 = INPUT : FLOAT[4]
// CHECK-NEXT:    %0 = CONSTANT() : INT64[]
// CHECK-NEXT:    %1 = RECURRENCE(%input0, %3) : FLOAT[]
// CHECK-NEXT:    TRIP_LIMIT(%0) kind=COUNT
// CHECK-NEXT:    %2 = ITERATOR(%input1) : FLOAT[]
// CHECK-NEXT:    %3 = ELEMENTWISE(%1, %2) op=SUM : FLOAT[]
// CHECK-NEXT:    %4 = LOOP_OUTPUT(%1) kind=LAST_VALUE : FLOAT[]
// CHECK-NEXT:    %5 = LOOP_OUTPUT(%1, %0) kind=CONCATENATE : FLOAT[4]
// CHECK-NEXT:    %output0 = IDENTITY(%4) : FLOAT[]
// CHECK-NEXT:    %output1 = IDENTITY(%5) : FLOAT[4]
func.func @for_iterates_and_concatenates(%start: tensor<f32>, %rows: tensor<4xf32>) -> (tensor<f32>, tensor<4xf32>) {
  %count = trt.constant dense<4> : tensor<i64>
  %total, %before = trt.for %count carry (%start) over (%rows) : (tensor<i64>, tensor<f32>, tensor<4xf32>) -> (tensor<f32>, tensor<4xf32>) {
  ^bb0(%sum: tensor<f32>, %row: tensor<f32>):
    %next = trt.elementwise sum %sum, %row : tensor<f32>, tensor<f32> -> tensor<f32>
    trt.yield %next, %sum : tensor<f32>, tensor<f32>
  }
  return %total, %before : tensor<f32>, tensor<4xf32>
}

// CHECK-LABEL: network captured_values_are_inputs_of_the_conditional
// CHECK-NEXT:    %input0 = INPUT : BOOL[]
// CHECK-NEXT:    %input1 = INPUT : FLOAT[]
// CHECK-NEXT:    CONDITION(%input0)
// CHECK-NEXT:    %0 = CONDITIONAL_INPUT(%input1) : FLOAT[]
// CHECK-NEXT:    %1 = UNARY(%0) op=SQRT : FLOAT[]
// CHECK-NEXT:    %2 = CONDITIONAL_OUTPUT(%1, %0) : FLOAT[]
// CHECK-NEXT:    %output0 = IDENTITY(%2) : FLOAT[]
func.func @captured_values_are_inputs_of_the_conditional(%flag: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %result = trt.if %flag -> tensor<f32> {
    %root = trt.unary sqrt %x : tensor<f32> -> tensor<f32>
    trt.yield %root : tensor<f32>
  } else {
    trt.yield %x : tensor<f32>
  }
  return %result : tensor<f32>
}
