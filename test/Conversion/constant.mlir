// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --cse | filecheck %s

// CHECK-LABEL: func.func @dense_constant_keeps_its_elements(
// CHECK-DAG:     %[[CONSTANT:.+]] = trt.constant dense<[2, 3, 5]> : tensor<3xi32>
// CHECK:         return %[[CONSTANT]]
func.func @dense_constant_keeps_its_elements() -> tensor<3xi32> {
  %primes = stablehlo.constant dense<[2, 3, 5]> : tensor<3xi32>
  return %primes : tensor<3xi32>
}

// CHECK-LABEL: func.func @splat_is_a_broadcast_scalar(
// CHECK-DAG:     %[[C1:.+]] = trt.constant dense<1.000000e+00> : tensor<1x1xf32>
// CHECK-DAG:     %[[BROADCAST:.+]] = trt.broadcast %[[C1]] : {{.+}} -> tensor<2x3xf32>
// CHECK:         return %[[BROADCAST]]
func.func @splat_is_a_broadcast_scalar() -> tensor<2x3xf32> {
  %ones = stablehlo.constant dense<1.0> : tensor<2x3xf32>
  return %ones : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @weight_keeps_its_name(
// CHECK-DAG:     %[[CONSTANT:.+]] = trt.constant dense_resource<kernel> : tensor<2x3xf32>
// CHECK:         return %[[CONSTANT]]
func.func @weight_keeps_its_name() -> tensor<2x3xf32> {
  %weight = stablehlo.constant dense_resource<kernel> : tensor<2x3xf32>
  return %weight : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @iota_counts_along_its_dimension(
// CHECK-DAG:     %[[FILL:.+]] = trt.fill : tensor<3xi32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[FILL]] : {{.+}} -> tensor<1x3xi32>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[RESHAPE]] : {{.+}} -> tensor<1x3xf32>
// CHECK-DAG:     %[[BROADCAST:.+]] = trt.broadcast %[[CAST]] : {{.+}} -> tensor<2x3xf32>
// CHECK:         return %[[BROADCAST]]
func.func @iota_counts_along_its_dimension() -> tensor<2x3xf32> {
  %columns = stablehlo.iota dim = 1 : tensor<2x3xf32>
  return %columns : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @dynamic_iota_takes_its_length_from_a_shape(
// CHECK-SAME:    %[[X:.+]]: tensor<?xf32>
// CHECK-DAG:     %[[DIM:.+]] = trt.dim %[[X]] axis 0 : tensor<?xf32>
// CHECK-DAG:     %[[FILL:.+]] = trt.fill sizes [%[[DIM]]] : tensor<?xi32>
// CHECK:         return %[[FILL]]
func.func @dynamic_iota_takes_its_length_from_a_shape(%x: tensor<?xf32>) -> tensor<?xi32> {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %shape = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
  %positions = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>
  return %positions : tensor<?xi32>
}

// CHECK-LABEL: func.func @convert_is_a_cast(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[X]] : {{.+}} -> tensor<2x3xf16>
// CHECK:         return %[[CAST]]
func.func @convert_is_a_cast(%x: tensor<2x3xf32>) -> tensor<2x3xf16> {
  %result = stablehlo.convert %x : (tensor<2x3xf32>) -> tensor<2x3xf16>
  return %result : tensor<2x3xf16>
}

// CHECK-LABEL: func.func @convert_to_boolean_tests_for_zero(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0.000000e+00> : tensor<1x1xf32>
// CHECK-DAG:     %[[EQUAL:.+]] = trt.elementwise equal %[[X]], %[[C0]] :
// CHECK-DAG:     %[[NOT:.+]] = trt.unary not %[[EQUAL]] :
// CHECK:         return %[[NOT]]
func.func @convert_to_boolean_tests_for_zero(%x: tensor<2x3xf32>) -> tensor<2x3xi1> {
  %result = stablehlo.convert %x : (tensor<2x3xf32>) -> tensor<2x3xi1>
  return %result : tensor<2x3xi1>
}

// CHECK-LABEL: func.func @convert_to_i64_turns_nan_into_zero(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[ISNAN:.+]] = trt.unary isnan %[[X]] :
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0.000000e+00> : tensor<1x1xf32>
// CHECK-DAG:     %[[SELECT:.+]] = trt.select %[[ISNAN]], %[[C0]], %[[X]] :
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[SELECT]] : {{.+}} -> tensor<2x3xi64>
// CHECK:         return %[[CAST]]
func.func @convert_to_i64_turns_nan_into_zero(%x: tensor<2x3xf32>) -> tensor<2x3xi64> {
  %result = stablehlo.convert %x : (tensor<2x3xf32>) -> tensor<2x3xi64>
  return %result : tensor<2x3xi64>
}

// CHECK-LABEL: func.func @convert_to_a_byte_saturates(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[X]] : {{.+}} -> tensor<2x3xi32>
// CHECK-DAG:     %[[MINUS_128:.+]] = trt.constant dense<-128> : tensor<1x1xi32>
// CHECK-DAG:     %[[MAX:.+]] = trt.elementwise max %[[CAST]], %[[MINUS_128]] :
// CHECK-DAG:     %[[C127:.+]] = trt.constant dense<127> : tensor<1x1xi32>
// CHECK-DAG:     %[[MIN:.+]] = trt.elementwise min %[[MAX]], %[[C127]] :
// CHECK-DAG:     %[[CAST2:.+]] = trt.cast %[[MIN]] : {{.+}} -> tensor<2x3xi8>
// CHECK:         return %[[CAST2]]
func.func @convert_to_a_byte_saturates(%x: tensor<2x3xf32>) -> tensor<2x3xi8> {
  %result = stablehlo.convert %x : (tensor<2x3xf32>) -> tensor<2x3xi8>
  return %result : tensor<2x3xi8>
}

// CHECK-LABEL: func.func @empty_result_is_a_constant(
// CHECK-SAME:    %[[X:.+]]: tensor<2x0xf32>
// CHECK-DAG:     %[[CONSTANT:.+]] = trt.constant dense<> : tensor<2x0xf32>
// CHECK:         return %[[CONSTANT]]
func.func @empty_result_is_a_constant(%x: tensor<2x0xf32>) -> tensor<2x0xf32> {
  %result = stablehlo.exponential %x : tensor<2x0xf32>
  return %result : tensor<2x0xf32>
}
