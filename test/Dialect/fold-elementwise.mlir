// RUN: stablehlo-trt-opt %s --canonicalize | filecheck %s

// CHECK-LABEL: func.func @cast_to_the_same_type_disappears(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK:         return %[[X]]
func.func @cast_to_the_same_type_disappears(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %result = trt.cast %x : tensor<2x3xf32> -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @widening_and_narrowing_cancel(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf16>
// CHECK:         return %[[X]]
func.func @widening_and_narrowing_cancel(%x: tensor<2x3xf16>) -> tensor<2x3xf16> {
  %wide = trt.cast %x : tensor<2x3xf16> -> tensor<2x3xf32>
  %result = trt.cast %wide : tensor<2x3xf32> -> tensor<2x3xf16>
  return %result : tensor<2x3xf16>
}

// CHECK-LABEL: func.func @narrowing_and_widening_stay(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[X]] : {{.+}} -> tensor<2x3xf16>
// CHECK-DAG:     %[[CAST2:.+]] = trt.cast %[[CAST]] : {{.+}} -> tensor<2x3xf32>
// CHECK:         return %[[CAST2]]
func.func @narrowing_and_widening_stay(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %narrow = trt.cast %x : tensor<2x3xf32> -> tensor<2x3xf16>
  %result = trt.cast %narrow : tensor<2x3xf16> -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @cast_of_a_constant_truncates(
// CHECK-DAG:     %[[CONSTANT:.+]] = trt.constant dense<[2, -2]> : tensor<2xi32>
// CHECK:         return %[[CONSTANT]]
func.func @cast_of_a_constant_truncates() -> tensor<2xi32> {
  %reals = trt.constant dense<[2.5, -2.5]> : tensor<2xf32>
  %result = trt.cast %reals : tensor<2xf32> -> tensor<2xi32>
  return %result : tensor<2xi32>
}

// CHECK-LABEL: func.func @bytes_never_become_constants(
// CHECK-DAG:     %[[C3:.+]] = trt.constant dense<3> : tensor<i32>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[C3]] : {{.+}} -> tensor<i8>
// CHECK:         return %[[CAST]]
func.func @bytes_never_become_constants() -> tensor<i8> {
  %three = trt.constant dense<3> : tensor<i32>
  %result = trt.cast %three : tensor<i32> -> tensor<i8>
  return %result : tensor<i8>
}

// CHECK-LABEL: func.func @two_negations_cancel(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK:         return %[[X]]
func.func @two_negations_cancel(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %negated = trt.unary neg %x : tensor<2x3xf32> -> tensor<2x3xf32>
  %result = trt.unary neg %negated : tensor<2x3xf32> -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @root_of_a_constant(
// CHECK-DAG:     %[[C3:.+]] = trt.constant dense<3.000000e+00> : tensor<f32>
// CHECK:         return %[[C3]]
func.func @root_of_a_constant() -> tensor<f32> {
  %nine = trt.constant dense<9.0> : tensor<f32>
  %result = trt.unary sqrt %nine : tensor<f32> -> tensor<f32>
  return %result : tensor<f32>
}

// CHECK-LABEL: func.func @product_of_constants(
// CHECK-DAG:     %[[C6:.+]] = trt.constant dense<6.000000e+00> : tensor<f32>
// CHECK:         return %[[C6]]
func.func @product_of_constants() -> tensor<f32> {
  %a = trt.constant dense<1.5> : tensor<f32>
  %b = trt.constant dense<4.0> : tensor<f32>
  %result = trt.elementwise prod %a, %b : tensor<f32>, tensor<f32> -> tensor<f32>
  return %result : tensor<f32>
}

// CHECK-LABEL: func.func @floor_division_rounds_down(
// CHECK-DAG:     %[[MINUS_4:.+]] = trt.constant dense<-4> : tensor<i32>
// CHECK:         return %[[MINUS_4]]
func.func @floor_division_rounds_down() -> tensor<i32> {
  %a = trt.constant dense<-7> : tensor<i32>
  %b = trt.constant dense<2> : tensor<i32>
  %result = trt.elementwise floor_div %a, %b : tensor<i32>, tensor<i32> -> tensor<i32>
  return %result : tensor<i32>
}

// CHECK-LABEL: func.func @division_by_zero_stays(
// CHECK-DAG:     %[[C7:.+]] = trt.constant dense<7> : tensor<i32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0> : tensor<i32>
// CHECK-DAG:     %[[DIV:.+]] = trt.elementwise div %[[C7]], %[[C0]] :
// CHECK:         return %[[DIV]]
func.func @division_by_zero_stays() -> tensor<i32> {
  %a = trt.constant dense<7> : tensor<i32>
  %b = trt.constant dense<0> : tensor<i32>
  %result = trt.elementwise div %a, %b : tensor<i32>, tensor<i32> -> tensor<i32>
  return %result : tensor<i32>
}

// CHECK-LABEL: func.func @times_one_disappears(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK:         return %[[X]]
func.func @times_one_disappears(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %other = trt.constant dense<1.0> : tensor<1x1xf32>
  %result = trt.elementwise prod %x, %other : tensor<2x3xf32>, tensor<1x1xf32> -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @plus_negative_zero_disappears(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK:         return %[[X]]
func.func @plus_negative_zero_disappears(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %other = trt.constant dense<-0.0> : tensor<1x1xf32>
  %result = trt.elementwise sum %x, %other : tensor<2x3xf32>, tensor<1x1xf32> -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @plus_zero_stays_since_it_changes_negative_zero(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0.000000e+00> : tensor<1x1xf32>
// CHECK-DAG:     %[[SUM:.+]] = trt.elementwise sum %[[X]], %[[C0]] :
// CHECK:         return %[[SUM]]
func.func @plus_zero_stays_since_it_changes_negative_zero(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %other = trt.constant dense<0.0> : tensor<1x1xf32>
  %result = trt.elementwise sum %x, %other : tensor<2x3xf32>, tensor<1x1xf32> -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @times_zero_stays_since_it_keeps_nan(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0.000000e+00> : tensor<1x1xf32>
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[X]], %[[C0]] :
// CHECK:         return %[[PROD]]
func.func @times_zero_stays_since_it_keeps_nan(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %other = trt.constant dense<0.0> : tensor<1x1xf32>
  %result = trt.elementwise prod %x, %other : tensor<2x3xf32>, tensor<1x1xf32> -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @clamp_of_a_position_disappears(
// CHECK-DAG:     %[[FILL:.+]] = trt.fill : tensor<5xi32>
// CHECK:         return %[[FILL]]
func.func @clamp_of_a_position_disappears() -> tensor<5xi32> {
  %positions = trt.fill : tensor<5xi32>
  %zero = trt.constant dense<0> : tensor<1xi32>
  %result = trt.elementwise max %positions, %zero : tensor<5xi32>, tensor<1xi32> -> tensor<5xi32>
  return %result : tensor<5xi32>
}

// CHECK-LABEL: func.func @known_comparison_is_a_constant(
// CHECK-DAG:     %[[CONSTANT:.+]] = trt.constant dense<true> : tensor<1xi1>
// CHECK-DAG:     %[[BROADCAST:.+]] = trt.broadcast %[[CONSTANT]] : {{.+}} -> tensor<5xi1>
// CHECK:         return %[[BROADCAST]]
func.func @known_comparison_is_a_constant() -> tensor<5xi1> {
  %positions = trt.fill : tensor<5xi32>
  %nine = trt.constant dense<9> : tensor<1xi32>
  %result = trt.elementwise less %positions, %nine : tensor<5xi32>, tensor<1xi32> -> tensor<5xi1>
  return %result : tensor<5xi1>
}

// CHECK-LABEL: func.func @known_select_takes_one_side(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xf32>, %[[ROW:[^:]+]]: tensor<1x3xf32>
// CHECK-DAG:     %[[BROADCAST:.+]] = trt.broadcast %[[ROW]] : {{.+}} -> tensor<2x3xf32>
// CHECK:         return %[[BROADCAST]]
func.func @known_select_takes_one_side(%x: tensor<2x3xf32>, %row: tensor<1x3xf32>) -> tensor<2x3xf32> {
  %no = trt.constant dense<false> : tensor<1x1xi1>
  %result = trt.select %no, %x, %row : tensor<1x1xi1>, tensor<2x3xf32>, tensor<1x3xf32> -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @select_between_equals_disappears(
// CHECK-SAME:    %[[MASK:[^:]+]]: tensor<2x3xi1>, %[[X:[^:]+]]: tensor<2x3xf32>
// CHECK:         return %[[X]]
func.func @select_between_equals_disappears(%mask: tensor<2x3xi1>, %x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %result = trt.select %mask, %x, %x : tensor<2x3xi1>, tensor<2x3xf32>, tensor<2x3xf32> -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @reduction_of_one_element_disappears(
// CHECK-SAME:    %[[ROW:.+]]: tensor<1x3xf32>
// CHECK:         return %[[ROW]]
func.func @reduction_of_one_element_disappears(%row: tensor<1x3xf32>) -> tensor<1x3xf32> {
  %result = trt.reduce sum %row axes [0] : tensor<1x3xf32> -> tensor<1x3xf32>
  return %result : tensor<1x3xf32>
}
