// RUN: stablehlo-trt-opt %s --trt-legalize | filecheck %s

// CHECK-LABEL: func.func @a_new_count_that_the_body_reads(
// CHECK:       } do {
// CHECK-NEXT:  ^bb0(%[[LAST:[^:]+]]:
// CHECK:         trt.gather %[[LAST]]
// CHECK:         %[[SAME:.+]] = trt.select
// CHECK:         trt.yield %[[SAME]], %{{.+}} :
func.func @a_new_count_that_the_body_reads(%start: tensor<1xi32>, %x: tensor<8xi32>) -> tensor<8xi32> {
  %one = trt.constant dense<1> : tensor<1xi32>
  %y:2 = trt.while (%start, %x) : (tensor<1xi32>, tensor<8xi32>) -> (tensor<1xi32>, tensor<8xi32>) {
  ^bb0(%count: tensor<1xi32>, %total: tensor<8xi32>):
    %less = trt.elementwise less %count, %one : tensor<1xi32>, tensor<1xi32> -> tensor<1xi1>
    %go = trt.reshape %less : tensor<1xi1> -> tensor<i1>
    trt.yield %go : tensor<i1>
  } do {
  ^bb0(%count: tensor<1xi32>, %total: tensor<8xi32>):
    %next = trt.elementwise sum %count, %one : tensor<1xi32>, tensor<1xi32> -> tensor<1xi32>
    %sum = trt.elementwise sum %total, %next : tensor<8xi32>, tensor<1xi32> -> tensor<8xi32>
    trt.yield %next, %sum : tensor<1xi32>, tensor<8xi32>
  }
  return %y#1 : tensor<8xi32>
}

// CHECK-LABEL: func.func @a_count_that_is_tested_beside_a_tensor(
// CHECK:       } do {
// CHECK-NEXT:  ^bb0(%[[LAST:[^:]+]]:
// CHECK:         trt.gather %[[LAST]]
// CHECK:         %[[SAME:.+]] = trt.select
// CHECK:         trt.yield %[[SAME]], %{{.+}} :
func.func @a_count_that_is_tested_beside_a_tensor(%start: tensor<1xi32>, %x: tensor<8xi32>) -> tensor<8xi32> {
  %one = trt.constant dense<1> : tensor<1xi32>
  %y:2 = trt.while (%start, %x) : (tensor<1xi32>, tensor<8xi32>) -> (tensor<1xi32>, tensor<8xi32>) {
  ^bb0(%count: tensor<1xi32>, %total: tensor<8xi32>):
    %most = trt.reduce max %total axes [0] : tensor<8xi32> -> tensor<1xi32>
    %less = trt.elementwise less %count, %most : tensor<1xi32>, tensor<1xi32> -> tensor<1xi1>
    %go = trt.reshape %less : tensor<1xi1> -> tensor<i1>
    trt.yield %go : tensor<i1>
  } do {
  ^bb0(%count: tensor<1xi32>, %total: tensor<8xi32>):
    %next = trt.elementwise sum %count, %one : tensor<1xi32>, tensor<1xi32> -> tensor<1xi32>
    %sum = trt.elementwise sum %total, %one : tensor<8xi32>, tensor<1xi32> -> tensor<8xi32>
    trt.yield %next, %sum : tensor<1xi32>, tensor<8xi32>
  }
  return %y#1 : tensor<8xi32>
}

// CHECK-LABEL: func.func @only_the_old_count_is_read(
// CHECK:       } do {
// CHECK-NEXT:  ^bb0(%[[LAST:[^:]+]]:
// CHECK-NEXT:    %[[NEXT:.+]] = trt.elementwise sum %[[LAST]]
// CHECK:         trt.yield %[[NEXT]], %{{.+}} :
func.func @only_the_old_count_is_read(%start: tensor<1xi32>, %x: tensor<8xi32>) -> tensor<8xi32> {
  %one = trt.constant dense<1> : tensor<1xi32>
  %y:2 = trt.while (%start, %x) : (tensor<1xi32>, tensor<8xi32>) -> (tensor<1xi32>, tensor<8xi32>) {
  ^bb0(%count: tensor<1xi32>, %total: tensor<8xi32>):
    %less = trt.elementwise less %count, %one : tensor<1xi32>, tensor<1xi32> -> tensor<1xi1>
    %go = trt.reshape %less : tensor<1xi1> -> tensor<i1>
    trt.yield %go : tensor<i1>
  } do {
  ^bb0(%count: tensor<1xi32>, %total: tensor<8xi32>):
    %next = trt.elementwise sum %count, %one : tensor<1xi32>, tensor<1xi32> -> tensor<1xi32>
    %sum = trt.elementwise sum %total, %count : tensor<8xi32>, tensor<1xi32> -> tensor<8xi32>
    trt.yield %next, %sum : tensor<1xi32>, tensor<8xi32>
  }
  return %y#1 : tensor<8xi32>
}
