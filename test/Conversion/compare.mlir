// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --cse | filecheck %s

// CHECK-LABEL: func.func @less_is_one_layer(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<3xf32>, %[[Y:[^:]+]]: tensor<3xf32>
// CHECK-DAG:     %[[LESS:.+]] = trt.elementwise less %[[X]], %[[Y]] :
// CHECK:         return %[[LESS]]
func.func @less_is_one_layer(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xi1> {
  %result = stablehlo.compare LT, %x, %y : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
  return %result : tensor<3xi1>
}

// CHECK-LABEL: func.func @not_equal_negates_equal(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<3xf32>, %[[Y:[^:]+]]: tensor<3xf32>
// CHECK-DAG:     %[[EQUAL:.+]] = trt.elementwise equal %[[X]], %[[Y]] :
// CHECK-DAG:     %[[NOT:.+]] = trt.unary not %[[EQUAL]] :
// CHECK:         return %[[NOT]]
func.func @not_equal_negates_equal(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xi1> {
  %result = stablehlo.compare NE, %x, %y : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
  return %result : tensor<3xi1>
}

// CHECK-LABEL: func.func @float_at_least_is_false_for_nan(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<3xf32>, %[[Y:[^:]+]]: tensor<3xf32>
// CHECK-DAG:     %[[EQUAL:.+]] = trt.elementwise equal %[[X]], %[[Y]] :
// CHECK-DAG:     %[[GREATER:.+]] = trt.elementwise greater %[[X]], %[[Y]] :
// CHECK-DAG:     %[[OR:.+]] = trt.elementwise or %[[GREATER]], %[[EQUAL]] :
// CHECK:         return %[[OR]]
func.func @float_at_least_is_false_for_nan(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xi1> {
  %result = stablehlo.compare GE, %x, %y : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
  return %result : tensor<3xi1>
}

// CHECK-LABEL: func.func @integer_at_most_negates_greater(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<3xi32>, %[[Y:[^:]+]]: tensor<3xi32>
// CHECK-DAG:     %[[GREATER:.+]] = trt.elementwise greater %[[X]], %[[Y]] :
// CHECK-DAG:     %[[NOT:.+]] = trt.unary not %[[GREATER]] :
// CHECK:         return %[[NOT]]
func.func @integer_at_most_negates_greater(%x: tensor<3xi32>, %y: tensor<3xi32>) -> tensor<3xi1> {
  %result = stablehlo.compare LE, %x, %y : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi1>
  return %result : tensor<3xi1>
}

// CHECK-LABEL: func.func @booleans_are_ordered_as_integers(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<3xi1>, %[[Y:[^:]+]]: tensor<3xi1>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[X]] : {{.+}} -> tensor<3xi32>
// CHECK-DAG:     %[[CAST2:.+]] = trt.cast %[[Y]] : {{.+}} -> tensor<3xi32>
// CHECK-DAG:     %[[GREATER:.+]] = trt.elementwise greater %[[CAST]], %[[CAST2]] :
// CHECK:         return %[[GREATER]]
func.func @booleans_are_ordered_as_integers(%x: tensor<3xi1>, %y: tensor<3xi1>) -> tensor<3xi1> {
  %result = stablehlo.compare GT, %x, %y : (tensor<3xi1>, tensor<3xi1>) -> tensor<3xi1>
  return %result : tensor<3xi1>
}

// CHECK-LABEL: func.func @unequal_to_itself_tests_for_nan(
// CHECK-SAME:    %[[X:.+]]: tensor<3xf32>
// CHECK-DAG:     %[[ISNAN:.+]] = trt.unary isnan %[[X]] :
// CHECK:         return %[[ISNAN]]
func.func @unequal_to_itself_tests_for_nan(%x: tensor<3xf32>) -> tensor<3xi1> {
  %result = stablehlo.compare NE, %x, %x : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xi1>
  return %result : tensor<3xi1>
}

// CHECK-LABEL: func.func @select_broadcasts_a_scalar_condition(
// CHECK-SAME:    %[[FLAG:[^:]+]]: tensor<i1>, %[[X:[^:]+]]: tensor<2x3xf32>, %[[Y:[^:]+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[FLAG]] : {{.+}} -> tensor<1x1xi1>
// CHECK-DAG:     %[[SELECT:.+]] = trt.select %[[RESHAPE]], %[[X]], %[[Y]] :
// CHECK:         return %[[SELECT]]
func.func @select_broadcasts_a_scalar_condition(%flag: tensor<i1>, %x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %result = stablehlo.select %flag, %x, %y : tensor<i1>, tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}
