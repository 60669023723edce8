// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --cse | filecheck %s

// CHECK-LABEL: func.func @rows_out_of_range_go_to_a_spare_one(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<5x3xf32>, %[[INDICES:[^:]+]]: tensor<2x1xi32>, %[[UPDATES:[^:]+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[INDICES]] : {{.+}} -> tensor<2xi32>
// CHECK-DAG:     %[[C5:.+]] = trt.constant dense<5> : tensor<1xi32>
// CHECK-DAG:     %[[LESS:.+]] = trt.elementwise less %[[RESHAPE]], %[[C5]] :
// CHECK-DAG:     %[[MINUS_1:.+]] = trt.constant dense<-1> : tensor<1xi32>
// CHECK-DAG:     %[[GREATER:.+]] = trt.elementwise greater %[[RESHAPE]], %[[MINUS_1]] :
// CHECK-DAG:     %[[AND:.+]] = trt.elementwise and %[[GREATER]], %[[LESS]] :
// CHECK-DAG:     %[[SELECT:.+]] = trt.select %[[AND]], %[[RESHAPE]], %[[C5]] :
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0.000000e+00> : tensor<f32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[X]] start [0, 0] stride [1, 1] mode fill with %[[C0]] : {{.+}} -> tensor<6x3xf32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[SELECT]] : {{.+}} -> tensor<2x1xi32>
// CHECK-DAG:     %[[SCATTER:.+]] = trt.scatter %[[SLICE]], %[[RESHAPE2]], %[[UPDATES]] : {{.+}} -> tensor<6x3xf32>
// CHECK-DAG:     %[[SLICE2:.+]] = trt.slice %[[SCATTER]] start [0, 0] stride [1, 1] : {{.+}} -> tensor<5x3xf32>
// CHECK:         return %[[SLICE2]]
func.func @rows_out_of_range_go_to_a_spare_one(%x: tensor<5x3xf32>, %indices: tensor<2x1xi32>, %updates: tensor<2x3xf32>) -> tensor<5x3xf32> {
  %result = "stablehlo.scatter"(%x, %indices, %updates) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    stablehlo.return %b : tensor<f32>
  }) {
    scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>,
    unique_indices = true
  } : (tensor<5x3xf32>, tensor<2x1xi32>, tensor<2x3xf32>) -> tensor<5x3xf32>
  return %result : tensor<5x3xf32>
}

// CHECK-LABEL: func.func @unique_rows_are_read_combined_and_written(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<5x3xf32>, %[[INDICES:[^:]+]]: tensor<2x1xi32>, %[[UPDATES:[^:]+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[INDICES]] : {{.+}} -> tensor<2xi32>
// CHECK-DAG:     %[[C5:.+]] = trt.constant dense<5> : tensor<1xi32>
// CHECK-DAG:     %[[LESS:.+]] = trt.elementwise less %[[RESHAPE]], %[[C5]] :
// CHECK-DAG:     %[[MINUS_1:.+]] = trt.constant dense<-1> : tensor<1xi32>
// CHECK-DAG:     %[[GREATER:.+]] = trt.elementwise greater %[[RESHAPE]], %[[MINUS_1]] :
// CHECK-DAG:     %[[AND:.+]] = trt.elementwise and %[[GREATER]], %[[LESS]] :
// CHECK-DAG:     %[[SELECT:.+]] = trt.select %[[AND]], %[[RESHAPE]], %[[C5]] :
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0.000000e+00> : tensor<f32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[X]] start [0, 0] stride [1, 1] mode fill with %[[C0]] : {{.+}} -> tensor<6x3xf32>
// CHECK-DAG:     %[[GATHER:.+]] = trt.gather %[[SLICE]], %[[SELECT]] axis 0 : {{.+}} -> tensor<2x3xf32>
// CHECK-DAG:     %[[SUM:.+]] = trt.elementwise sum %[[GATHER]], %[[UPDATES]] :
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[SELECT]] : {{.+}} -> tensor<2x1xi32>
// CHECK-DAG:     %[[SCATTER:.+]] = trt.scatter %[[SLICE]], %[[RESHAPE2]], %[[SUM]] : {{.+}} -> tensor<6x3xf32>
// CHECK-DAG:     %[[SLICE2:.+]] = trt.slice %[[SCATTER]] start [0, 0] stride [1, 1] : {{.+}} -> tensor<5x3xf32>
// CHECK:         return %[[SLICE2]]
func.func @unique_rows_are_read_combined_and_written(%x: tensor<5x3xf32>, %indices: tensor<2x1xi32>, %updates: tensor<2x3xf32>) -> tensor<5x3xf32> {
  %result = "stablehlo.scatter"(%x, %indices, %updates) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %c : tensor<f32>
  }) {
    scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>,
    unique_indices = true
  } : (tensor<5x3xf32>, tensor<2x1xi32>, tensor<2x3xf32>) -> tensor<5x3xf32>
  return %result : tensor<5x3xf32>
}

// CHECK-LABEL: func.func @repeated_rows_are_sorted_and_written_once(
// CHECK:         trt.elementwise less {{.+}} -> tensor<1x2x2xi1>
// CHECK:         trt.gather %arg2,
// CHECK:         %[[WRITTEN:.+]] = trt.scatter
// CHECK-NOT:     trt.scatter
// CHECK:         %[[RESULT:.+]] = trt.slice %[[WRITTEN]] start [0, 0] stride [1, 1] : tensor<6x3xf32> -> tensor<5x3xf32>
// CHECK:         return %[[RESULT]]
func.func @repeated_rows_are_sorted_and_written_once(%x: tensor<5x3xf32>, %indices: tensor<2x1xi32>, %updates: tensor<2x3xf32>) -> tensor<5x3xf32> {
  %result = "stablehlo.scatter"(%x, %indices, %updates) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %c : tensor<f32>
  }) {
    scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>,
    unique_indices = false
  } : (tensor<5x3xf32>, tensor<2x1xi32>, tensor<2x3xf32>) -> tensor<5x3xf32>
  return %result : tensor<5x3xf32>
}

// CHECK-LABEL: func.func @custom_combiner_takes_one_row_at_a_time(
// CHECK:         trt.while
// CHECK:         } do {
// CHECK:         %[[QUOTIENT:.+]] = trt.elementwise div {{.+}} -> tensor<1x3xf32>
// CHECK:         trt.scatter %{{.+}}, %{{.+}}, %[[QUOTIENT]]
// CHECK:         trt.yield
func.func @custom_combiner_takes_one_row_at_a_time(%x: tensor<5x3xf32>, %indices: tensor<2x1xi32>, %updates: tensor<2x3xf32>) -> tensor<5x3xf32> {
  %result = "stablehlo.scatter"(%x, %indices, %updates) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.divide %a, %b : tensor<f32>
    stablehlo.return %c : tensor<f32>
  }) {
    scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>,
    unique_indices = false
  } : (tensor<5x3xf32>, tensor<2x1xi32>, tensor<2x3xf32>) -> tensor<5x3xf32>
  return %result : tensor<5x3xf32>
}
