// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --cse | filecheck %s

// CHECK-LABEL: func.func @sum_from_zero_is_one_layer(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[SUM:.+]] = trt.reduce sum %[[X]] axes [1] : {{.+}} -> tensor<2x1xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[SUM]] : {{.+}} -> tensor<2xf32>
// CHECK:         return %[[RESHAPE]]
func.func @sum_from_zero_is_one_layer(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %init = stablehlo.constant dense<0.0> : tensor<f32>
  %result = stablehlo.reduce(%x init: %init) applies stablehlo.add across dimensions = [1] : (tensor<2x3xf32>, tensor<f32>) -> tensor<2xf32>
  return %result : tensor<2xf32>
}

// CHECK-LABEL: func.func @product_includes_its_initial_value(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xf32>, %[[INIT:[^:]+]]: tensor<f32>
// CHECK-DAG:     %[[PROD:.+]] = trt.reduce prod %[[X]] axes [1] : {{.+}} -> tensor<2x1xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[INIT]] : {{.+}} -> tensor<1x1xf32>
// CHECK-DAG:     %[[PROD2:.+]] = trt.elementwise prod %[[RESHAPE]], %[[PROD]] :
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[PROD2]] : {{.+}} -> tensor<2xf32>
// CHECK:         return %[[RESHAPE2]]
func.func @product_includes_its_initial_value(%x: tensor<2x3xf32>, %init: tensor<f32>) -> tensor<2xf32> {
  %result = stablehlo.reduce(%x init: %init) applies stablehlo.multiply across dimensions = [1] : (tensor<2x3xf32>, tensor<f32>) -> tensor<2xf32>
  return %result : tensor<2xf32>
}

// CHECK-LABEL: func.func @maximum_asks_to_keep_nan(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[MAX:.+]] = trt.reduce max %[[X]] axes [1] keep_nan : {{.+}} -> tensor<2x1xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[MAX]] : {{.+}} -> tensor<2xf32>
// CHECK:         return %[[RESHAPE]]
func.func @maximum_asks_to_keep_nan(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %init = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %result = stablehlo.reduce(%x init: %init) applies stablehlo.maximum across dimensions = [1] : (tensor<2x3xf32>, tensor<f32>) -> tensor<2xf32>
  return %result : tensor<2xf32>
}

// CHECK-LABEL: func.func @booleans_reduce_as_integers(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xi1>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[X]] : {{.+}} -> tensor<2x3xi32>
// CHECK-DAG:     %[[MIN:.+]] = trt.reduce min %[[CAST]] axes [1] : {{.+}} -> tensor<2x1xi32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0> : tensor<1x1xi32>
// CHECK-DAG:     %[[GREATER:.+]] = trt.elementwise greater %[[MIN]], %[[C0]] :
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[GREATER]] : {{.+}} -> tensor<2xi1>
// CHECK:         return %[[RESHAPE]]
func.func @booleans_reduce_as_integers(%x: tensor<2x3xi1>) -> tensor<2xi1> {
  %init = stablehlo.constant dense<true> : tensor<i1>
  %result = stablehlo.reduce(%x init: %init) applies stablehlo.and across dimensions = [1] : (tensor<2x3xi1>, tensor<i1>) -> tensor<2xi1>
  return %result : tensor<2xi1>
}

// CHECK-LABEL: func.func @nothing_reduces_to_the_initial_value(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x0xf32>, %[[INIT:[^:]+]]: tensor<f32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[INIT]] : {{.+}} -> tensor<1x1xf32>
// CHECK-DAG:     %[[BROADCAST:.+]] = trt.broadcast %[[RESHAPE]] : {{.+}} -> tensor<2x1xf32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[BROADCAST]] : {{.+}} -> tensor<2xf32>
// CHECK:         return %[[RESHAPE2]]
func.func @nothing_reduces_to_the_initial_value(%x: tensor<2x0xf32>, %init: tensor<f32>) -> tensor<2xf32> {
  %result = stablehlo.reduce(%x init: %init) applies stablehlo.add across dimensions = [1] : (tensor<2x0xf32>, tensor<f32>) -> tensor<2xf32>
  return %result : tensor<2xf32>
}

// CHECK-LABEL: func.func @other_regions_combine_neighbours(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x4xf32>, %[[INIT:[^:]+]]: tensor<f32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[X]] start [0, 0] stride [1, 2] : {{.+}} -> tensor<2x2xf32>
// CHECK-DAG:     %[[SLICE2:.+]] = trt.slice %[[X]] start [0, 1] stride [1, 2] : {{.+}} -> tensor<2x2xf32>
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[SLICE]], %[[SLICE2]] :
// CHECK-DAG:     %[[SLICE3:.+]] = trt.slice %[[SUB]] start [0, 0] stride [1, 2] : {{.+}} -> tensor<2x1xf32>
// CHECK-DAG:     %[[SLICE4:.+]] = trt.slice %[[SUB]] start [0, 1] stride [1, 2] : {{.+}} -> tensor<2x1xf32>
// CHECK-DAG:     %[[SUB2:.+]] = trt.elementwise sub %[[SLICE3]], %[[SLICE4]] :
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[INIT]] : {{.+}} -> tensor<1x1xf32>
// CHECK-DAG:     %[[SUB3:.+]] = trt.elementwise sub %[[RESHAPE]], %[[SUB2]] :
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[SUB3]] : {{.+}} -> tensor<2xf32>
// CHECK:         return %[[RESHAPE2]]
func.func @other_regions_combine_neighbours(%x: tensor<2x4xf32>, %init: tensor<f32>) -> tensor<2xf32> {
  %result = "stablehlo.reduce"(%x, %init) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.subtract %a, %b : tensor<f32>
    stablehlo.return %c : tensor<f32>
  }) {dimensions = array<i64: 1>} : (tensor<2x4xf32>, tensor<f32>) -> tensor<2xf32>
  return %result : tensor<2xf32>
}

// CHECK-LABEL: func.func @argmax_finds_the_first_position_of_the_maximum(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xf32>, %[[LOWEST:[^:]+]]: tensor<f32>, %[[ZERO:[^:]+]]: tensor<i32>
// CHECK-DAG:     %[[FILL:.+]] = trt.fill : tensor<3xi32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[FILL]] : {{.+}} -> tensor<1x3xi32>
// CHECK-DAG:     %[[BROADCAST:.+]] = trt.broadcast %[[RESHAPE]] : {{.+}} -> tensor<2x3xi32>
// CHECK-DAG:     %[[MAX:.+]] = trt.reduce max %[[X]] axes [1] keep_nan : {{.+}} -> tensor<2x1xf32>
// CHECK-DAG:     %[[EQUAL:.+]] = trt.elementwise equal %[[X]], %[[MAX]] :
// CHECK-DAG:     %[[ISNAN:.+]] = trt.unary isnan %[[X]] :
// CHECK-DAG:     %[[OR:.+]] = trt.elementwise or %[[EQUAL]], %[[ISNAN]] :
// CHECK-DAG:     %[[C2147483647:.+]] = trt.constant dense<2147483647> : tensor<1x1xi32>
// CHECK-DAG:     %[[SELECT:.+]] = trt.select %[[OR]], %[[BROADCAST]], %[[C2147483647]] :
// CHECK-DAG:     %[[MIN:.+]] = trt.reduce min %[[SELECT]] axes [1] : {{.+}} -> tensor<2x1xi32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[LOWEST]] : {{.+}} -> tensor<1x1xf32>
// CHECK-DAG:     %[[GREATER:.+]] = trt.elementwise greater %[[RESHAPE2]], %[[MAX]] :
// CHECK-DAG:     %[[ISNAN2:.+]] = trt.unary isnan %[[LOWEST]] :
// CHECK-DAG:     %[[RESHAPE3:.+]] = trt.reshape %[[ISNAN2]] : {{.+}} -> tensor<1x1xi1>
// CHECK-DAG:     %[[OR2:.+]] = trt.elementwise or %[[GREATER]], %[[RESHAPE3]] :
// CHECK-DAG:     %[[EQUAL2:.+]] = trt.elementwise equal %[[RESHAPE2]], %[[MAX]] :
// CHECK-DAG:     %[[RESHAPE4:.+]] = trt.reshape %[[ZERO]] : {{.+}} -> tensor<1x1xi32>
// CHECK-DAG:     %[[LESS:.+]] = trt.elementwise less %[[RESHAPE4]], %[[MIN]] :
// CHECK-DAG:     %[[AND:.+]] = trt.elementwise and %[[EQUAL2]], %[[LESS]] :
// CHECK-DAG:     %[[OR3:.+]] = trt.elementwise or %[[OR2]], %[[AND]] :
// CHECK-DAG:     %[[SELECT2:.+]] = trt.select %[[OR2]], %[[RESHAPE2]], %[[MAX]] :
// CHECK-DAG:     %[[SELECT3:.+]] = trt.select %[[OR3]], %[[RESHAPE4]], %[[MIN]] :
// CHECK-DAG:     %[[RESHAPE5:.+]] = trt.reshape %[[SELECT2]] : {{.+}} -> tensor<2xf32>
// CHECK-DAG:     %[[RESHAPE6:.+]] = trt.reshape %[[SELECT3]] : {{.+}} -> tensor<2xi32>
// CHECK:         return %[[RESHAPE5]], %[[RESHAPE6]]
func.func @argmax_finds_the_first_position_of_the_maximum(%x: tensor<2x3xf32>, %lowest: tensor<f32>, %zero: tensor<i32>) -> (tensor<2xf32>, tensor<2xi32>) {
  %positions = stablehlo.iota dim = 1 : tensor<2x3xi32>
  %best, %where = "stablehlo.reduce"(%x, %positions, %lowest, %zero) ({
  ^bb0(%a: tensor<f32>, %i: tensor<i32>, %b: tensor<f32>, %j: tensor<i32>):
    %above = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %nan = stablehlo.compare NE, %a, %a : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %wins = stablehlo.or %above, %nan : tensor<i1>
    %equal = stablehlo.compare EQ, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %earlier = stablehlo.compare LT, %i, %j : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %ties = stablehlo.and %equal, %earlier : tensor<i1>
    %picks = stablehlo.or %wins, %ties : tensor<i1>
    %value = stablehlo.select %wins, %a, %b : tensor<i1>, tensor<f32>
    %index = stablehlo.select %picks, %i, %j : tensor<i1>, tensor<i32>
    stablehlo.return %value, %index : tensor<f32>, tensor<i32>
  }) {dimensions = array<i64: 1>} : (tensor<2x3xf32>, tensor<2x3xi32>, tensor<f32>, tensor<i32>) -> (tensor<2xf32>, tensor<2xi32>)
  return %best, %where : tensor<2xf32>, tensor<2xi32>
}
