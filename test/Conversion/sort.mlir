// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --cse | filecheck %s

// CHECK-LABEL: func.func @short_rows_count_the_elements_before_each(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xi32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<2x1x3xi32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<2x3x1xi32>
// CHECK-DAG:     %[[FILL:.+]] = trt.fill : tensor<3xi32>
// CHECK-DAG:     %[[RESHAPE3:.+]] = trt.reshape %[[FILL]] : {{.+}} -> tensor<1x1x3xi32>
// CHECK-DAG:     %[[RESHAPE4:.+]] = trt.reshape %[[FILL]] : {{.+}} -> tensor<1x3x1xi32>
// CHECK-DAG:     %[[LESS:.+]] = trt.elementwise less %[[RESHAPE]], %[[RESHAPE2]] :
// CHECK-DAG:     %[[LESS2:.+]] = trt.elementwise less %[[RESHAPE3]], %[[RESHAPE4]] :
// CHECK-DAG:     %[[LESS3:.+]] = trt.elementwise less %[[RESHAPE2]], %[[RESHAPE]] :
// CHECK-DAG:     %[[NOT:.+]] = trt.unary not %[[LESS3]] :
// CHECK-DAG:     %[[AND:.+]] = trt.elementwise and %[[NOT]], %[[LESS2]] :
// CHECK-DAG:     %[[OR:.+]] = trt.elementwise or %[[LESS]], %[[AND]] :
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[OR]] : {{.+}} -> tensor<2x3x3xi32>
// CHECK-DAG:     %[[SUM:.+]] = trt.reduce sum %[[CAST]] axes [2] : {{.+}} -> tensor<2x3x1xi32>
// CHECK-DAG:     %[[RESHAPE5:.+]] = trt.reshape %[[SUM]] : {{.+}} -> tensor<2x1x3xi32>
// CHECK-DAG:     %[[EQUAL:.+]] = trt.elementwise equal %[[RESHAPE5]], %[[RESHAPE4]] :
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0> : tensor<1x1x1xi32>
// CHECK-DAG:     %[[SELECT:.+]] = trt.select %[[EQUAL]], %[[RESHAPE3]], %[[C0]] :
// CHECK-DAG:     %[[SUM2:.+]] = trt.reduce sum %[[SELECT]] axes [2] : {{.+}} -> tensor<2x3x1xi32>
// CHECK-DAG:     %[[RESHAPE6:.+]] = trt.reshape %[[SUM2]] : {{.+}} -> tensor<2x3xi32>
// CHECK-DAG:     %[[GATHER:.+]] = trt.gather elements %[[X]], %[[RESHAPE6]] axis 1 : {{.+}} -> tensor<2x3xi32>
// CHECK:         return %[[GATHER]]
func.func @short_rows_count_the_elements_before_each(%x: tensor<2x3xi32>) -> tensor<2x3xi32> {
  %result = "stablehlo.sort"(%x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %less = stablehlo.compare LT, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) {dimension = 1 : i64} : (tensor<2x3xi32>) -> tensor<2x3xi32>
  return %result : tensor<2x3xi32>
}

// CHECK-LABEL: func.func @long_rows_merge_in_a_loop(
// CHECK-NOT:     5000x5000
// CHECK:         %[[MERGED:.+]]:3 = trt.while
// CHECK-NOT:     5000x5000
// CHECK:         %[[RESULT:.+]] = trt.gather elements %arg0, %[[MERGED]]#0 axis 1
// CHECK:         return %[[RESULT]]
func.func @long_rows_merge_in_a_loop(%x: tensor<2x5000xi32>) -> tensor<2x5000xi32> {
  %result = "stablehlo.sort"(%x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %less = stablehlo.compare LT, %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) {dimension = 1 : i64} : (tensor<2x5000xi32>) -> tensor<2x5000xi32>
  return %result : tensor<2x5000xi32>
}

// CHECK-LABEL: func.func @top_k_asks_for_the_total_order(
// CHECK:         %[[VALUES:.+]], %[[INDICES:.+]] = trt.top_k %{{.+}} k 3 keep_nan : tensor<2x5xf32>
// CHECK:         return %[[VALUES]], %[[INDICES]]
func.func @top_k_asks_for_the_total_order(%x: tensor<2x5xf32>) -> (tensor<2x3xf32>, tensor<2x3xi32>) {
  %scores = stablehlo.tanh %x : tensor<2x5xf32>
  %values, %indices = chlo.top_k(%scores, k = 3) : tensor<2x5xf32> -> (tensor<2x3xf32>, tensor<2x3xi32>)
  return %values, %indices : tensor<2x3xf32>, tensor<2x3xi32>
}

// CHECK-LABEL: func.func @top_k_of_an_argument_orders_its_bits(
// CHECK-NEXT:    trt.reinterpret %arg0 : tensor<2x5xf32> -> tensor<2x5x4xi8>
// CHECK:         %{{.+}}, %[[INDICES:.+]] = trt.top_k %{{.+}} k 3 : tensor<2x5xi32>
// CHECK-NEXT:    %[[VALUES:.+]] = trt.gather elements %{{.+}}, %[[INDICES]] axis 1 : tensor<2x5xf32>
// CHECK-NEXT:    return %[[VALUES]], %[[INDICES]]
func.func @top_k_of_an_argument_orders_its_bits(%x: tensor<2x5xf32>) -> (tensor<2x3xf32>, tensor<2x3xi32>) {
  %values, %indices = chlo.top_k(%x, k = 3) : tensor<2x5xf32> -> (tensor<2x3xf32>, tensor<2x3xi32>)
  return %values, %indices : tensor<2x3xf32>, tensor<2x3xi32>
}

// CHECK-LABEL: func.func @top_k_of_a_vector_adds_a_dimension(
// CHECK-SAME:    %[[X:.+]]: tensor<5xi32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<1x5xi32>
// CHECK-DAG:     %[[TOP_K:.+]], %[[TOP_K2:.+]] = trt.top_k %[[RESHAPE]] k 3 : {{.+}} -> tensor<1x3xi32>, tensor<1x3xi32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[TOP_K]] : {{.+}} -> tensor<3xi32>
// CHECK-DAG:     %[[RESHAPE3:.+]] = trt.reshape %[[TOP_K2]] : {{.+}} -> tensor<3xi32>
// CHECK:         return %[[RESHAPE2]], %[[RESHAPE3]]
func.func @top_k_of_a_vector_adds_a_dimension(%x: tensor<5xi32>) -> (tensor<3xi32>, tensor<3xi32>) {
  %values, %indices = chlo.top_k(%x, k = 3) : tensor<5xi32> -> (tensor<3xi32>, tensor<3xi32>)
  return %values, %indices : tensor<3xi32>, tensor<3xi32>
}

// CHECK-LABEL: func.func @top_k_past_the_limit_sorts(
// CHECK-NOT:     trt.top_k
// CHECK:         %[[MERGED:.+]]:3 = trt.while
// CHECK:         %[[ORDER:.+]] = trt.slice %[[MERGED]]#0 start [0, 0] stride [1, 1]
// CHECK:         %[[VALUES:.+]] = trt.gather elements %arg0, %[[ORDER]] axis 1
// CHECK:         return %[[VALUES]], %[[ORDER]]
func.func @top_k_past_the_limit_sorts(%x: tensor<1x5000xi32>) -> (tensor<1x3841xi32>, tensor<1x3841xi32>) {
  %values, %indices = chlo.top_k(%x, k = 3841) : tensor<1x5000xi32> -> (tensor<1x3841xi32>, tensor<1x3841xi32>)
  return %values, %indices : tensor<1x3841xi32>, tensor<1x3841xi32>
}
