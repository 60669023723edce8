// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --cse | filecheck %s

// CHECK-NOT:   @square
func.func private @square(%x: tensor<3xf32>) -> tensor<3xf32> {
  %product = stablehlo.multiply %x, %x : tensor<3xf32>
  return %product : tensor<3xf32>
}

// CHECK-LABEL: func.func @call_is_inlined(
// CHECK-SAME:    %[[X:.+]]: tensor<3xf32>
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[X]], %[[X]] :
// CHECK:         return %[[PROD]]
func.func @call_is_inlined(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = func.call @square(%x) : (tensor<3xf32>) -> tensor<3xf32>
  return %result : tensor<3xf32>
}

// CHECK-LABEL: func.func @composite_is_its_decomposition(
// CHECK-SAME:    %[[X:.+]]: tensor<3xf32>
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[X]], %[[X]] :
// CHECK:         return %[[PROD]]
func.func @composite_is_its_decomposition(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = stablehlo.composite "test.square" %x {decomposition = @square} : (tensor<3xf32>) -> tensor<3xf32>
  return %result : tensor<3xf32>
}

// CHECK-LABEL: func.func @barrier_and_shape_assertion_disappear(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<3xf32>, %[[HOLDS:[^:]+]]: tensor<i1>
// CHECK-DAG:     %[[NEG:.+]] = trt.unary neg %[[X]] :
// CHECK:         return %[[NEG]]
func.func @barrier_and_shape_assertion_disappear(%x: tensor<3xf32>, %holds: tensor<i1>) -> tensor<3xf32> {
  stablehlo.custom_call @shape_assertion(%holds) {has_side_effect = true} : (tensor<i1>) -> ()
  %same = stablehlo.optimization_barrier %x : tensor<3xf32>
  %result = stablehlo.negate %same : tensor<3xf32>
  return %result : tensor<3xf32>
}

// CHECK-LABEL: func.func @dynamic_top_k_reads_its_k(
// CHECK-SAME:    %[[X:.+]]: tensor<2x5xf32>
// CHECK-DAG:     %[[TOP_K:.+]], %[[TOP_K2:.+]] = trt.top_k %[[X]] k 3 keep_nan : {{.+}} -> tensor<2x3xf32>, tensor<2x3xi32>
// CHECK:         return %[[TOP_K]], %[[TOP_K2]]
func.func @dynamic_top_k_reads_its_k(%x: tensor<2x5xf32>) -> (tensor<2x3xf32>, tensor<2x3xi32>) {
  %k = stablehlo.constant dense<3> : tensor<i32>
  %values, %indices = stablehlo.custom_call @stablehlo.dynamic_top_k(%x, %k) : (tensor<2x5xf32>, tensor<i32>) -> (tensor<2x3xf32>, tensor<2x3xi32>)
  return %values, %indices : tensor<2x3xf32>, tensor<2x3xi32>
}

// CHECK-LABEL: func.func @trt_ops_pass_through(
// CHECK-SAME:    %[[X:.+]]: tensor<3xf32>
// CHECK-DAG:     %[[SQRT:.+]] = trt.unary sqrt %[[X]] :
// CHECK-DAG:     %[[NEG:.+]] = trt.unary neg %[[SQRT]] :
// CHECK:         return %[[NEG]]
func.func @trt_ops_pass_through(%x: tensor<3xf32>) -> tensor<3xf32> {
  %root = "trt.unary"(%x) {kind = 2 : i32} : (tensor<3xf32>) -> tensor<3xf32>
  %result = stablehlo.negate %root : tensor<3xf32>
  return %result : tensor<3xf32>
}
