// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --cse | filecheck %s

// CHECK-LABEL: func.func @dynamic_slice_gathers_from_a_clamped_start(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<7xf32>, %[[START:[^:]+]]: tensor<i32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0> : tensor<i32>
// CHECK-DAG:     %[[MAX:.+]] = trt.elementwise max %[[START]], %[[C0]] :
// CHECK-DAG:     %[[C4:.+]] = trt.constant dense<4> : tensor<i32>
// CHECK-DAG:     %[[MIN:.+]] = trt.elementwise min %[[MAX]], %[[C4]] :
// CHECK-DAG:     %[[FILL:.+]] = trt.fill : tensor<3xi32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[MIN]] : {{.+}} -> tensor<1xi32>
// CHECK-DAG:     %[[SUM:.+]] = trt.elementwise sum %[[FILL]], %[[RESHAPE]] :
// CHECK-DAG:     %[[GATHER:.+]] = trt.gather %[[X]], %[[SUM]] axis 0 : {{.+}} -> tensor<3xf32>
// CHECK:         return %[[GATHER]]
func.func @dynamic_slice_gathers_from_a_clamped_start(%x: tensor<7xf32>, %start: tensor<i32>) -> tensor<3xf32> {
  %result = stablehlo.dynamic_slice %x, %start, sizes = [3] : (tensor<7xf32>, tensor<i32>) -> tensor<3xf32>
  return %result : tensor<3xf32>
}

// CHECK-LABEL: func.func @constant_start_is_clamped_into_a_slice(
// CHECK-SAME:    %[[X:.+]]: tensor<7xf32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[X]] start [4] stride [1] : {{.+}} -> tensor<3xf32>
// CHECK:         return %[[SLICE]]
func.func @constant_start_is_clamped_into_a_slice(%x: tensor<7xf32>) -> tensor<3xf32> {
  %start = stablehlo.constant dense<9> : tensor<i32>
  %result = stablehlo.dynamic_slice %x, %start, sizes = [3] : (tensor<7xf32>, tensor<i32>) -> tensor<3xf32>
  return %result : tensor<3xf32>
}

// CHECK-LABEL: func.func @real_dynamic_slice_takes_its_size_from_a_shape(
// CHECK-SAME:    %[[X:.+]]: tensor<?x3xf32>
// CHECK-DAG:     %[[DIM:.+]] = trt.dim %[[X]] axis 0 : tensor<?x3xf32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[X]] start [0, 0] stride [1, 1] sizes [%[[DIM]]] : {{.+}} -> tensor<?x2xf32>
// CHECK:         return %[[SLICE]]
func.func @real_dynamic_slice_takes_its_size_from_a_shape(%x: tensor<?x3xf32>) -> tensor<?x2xf32> {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x3xf32>) -> tensor<i32>
  %rows = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
  %rest = stablehlo.constant dense<2> : tensor<1xi32>
  %shape = stablehlo.concatenate %rows, %rest, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %start = stablehlo.constant dense<0> : tensor<2xi32>
  %stride = stablehlo.constant dense<1> : tensor<2xi32>
  %result = stablehlo.real_dynamic_slice %x, %start, %shape, %stride : (tensor<?x3xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x2xf32>
  return %result : tensor<?x2xf32>
}

// CHECK-LABEL: func.func @update_is_selected_inside_its_box(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<7xf32>, %[[UPDATE:[^:]+]]: tensor<3xf32>, %[[START:[^:]+]]: tensor<i32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0> : tensor<i32>
// CHECK-DAG:     %[[MAX:.+]] = trt.elementwise max %[[START]], %[[C0]] :
// CHECK-DAG:     %[[C4:.+]] = trt.constant dense<4> : tensor<i32>
// CHECK-DAG:     %[[MIN:.+]] = trt.elementwise min %[[MAX]], %[[C4]] :
// CHECK-DAG:     %[[FILL:.+]] = trt.fill : tensor<7xi32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[MIN]] : {{.+}} -> tensor<1xi32>
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[FILL]], %[[RESHAPE]] :
// CHECK-DAG:     %[[C3:.+]] = trt.constant dense<3> : tensor<1xi32>
// CHECK-DAG:     %[[LESS:.+]] = trt.elementwise less %[[SUB]], %[[C3]] :
// CHECK-DAG:     %[[MINUS_1:.+]] = trt.constant dense<-1> : tensor<1xi32>
// CHECK-DAG:     %[[GREATER:.+]] = trt.elementwise greater %[[SUB]], %[[MINUS_1]] :
// CHECK-DAG:     %[[AND:.+]] = trt.elementwise and %[[GREATER]], %[[LESS]] :
// CHECK-DAG:     %[[C0_:.+]] = trt.constant dense<0> : tensor<1xi32>
// CHECK-DAG:     %[[MAX2:.+]] = trt.elementwise max %[[SUB]], %[[C0_]] :
// CHECK-DAG:     %[[C2:.+]] = trt.constant dense<2> : tensor<1xi32>
// CHECK-DAG:     %[[MIN2:.+]] = trt.elementwise min %[[MAX2]], %[[C2]] :
// CHECK-DAG:     %[[GATHER:.+]] = trt.gather %[[UPDATE]], %[[MIN2]] axis 0 : {{.+}} -> tensor<7xf32>
// CHECK-DAG:     %[[SELECT:.+]] = trt.select %[[AND]], %[[GATHER]], %[[X]] :
// CHECK:         return %[[SELECT]]
func.func @update_is_selected_inside_its_box(%x: tensor<7xf32>, %update: tensor<3xf32>, %start: tensor<i32>) -> tensor<7xf32> {
  %result = stablehlo.dynamic_update_slice %x, %update, %start : (tensor<7xf32>, tensor<3xf32>, tensor<i32>) -> tensor<7xf32>
  return %result : tensor<7xf32>
}

// CHECK-LABEL: func.func @gather_clamps_its_rows(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<5x3xf32>, %[[INDICES:[^:]+]]: tensor<2x1xi32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[INDICES]] : {{.+}} -> tensor<2xi32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0> : tensor<1xi32>
// CHECK-DAG:     %[[MAX:.+]] = trt.elementwise max %[[RESHAPE]], %[[C0]] :
// CHECK-DAG:     %[[C4:.+]] = trt.constant dense<4> : tensor<1xi32>
// CHECK-DAG:     %[[MIN:.+]] = trt.elementwise min %[[MAX]], %[[C4]] :
// CHECK-DAG:     %[[GATHER:.+]] = trt.gather %[[X]], %[[MIN]] axis 0 : {{.+}} -> tensor<2x3xf32>
// CHECK:         return %[[GATHER]]
func.func @gather_clamps_its_rows(%x: tensor<5x3xf32>, %indices: tensor<2x1xi32>) -> tensor<2x3xf32> {
  %result = "stablehlo.gather"(%x, %indices) {
    dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>,
    slice_sizes = array<i64: 1, 3>
  } : (tensor<5x3xf32>, tensor<2x1xi32>) -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @gather_merges_the_addressed_dimensions(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<5x3xf32>, %[[INDICES:[^:]+]]: tensor<4x2xi32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[INDICES]] start [0, 0] stride [1, 1] : {{.+}} -> tensor<4x1xi32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[SLICE]] : {{.+}} -> tensor<4xi32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0> : tensor<1xi32>
// CHECK-DAG:     %[[MAX:.+]] = trt.elementwise max %[[RESHAPE]], %[[C0]] :
// CHECK-DAG:     %[[C4:.+]] = trt.constant dense<4> : tensor<1xi32>
// CHECK-DAG:     %[[MIN:.+]] = trt.elementwise min %[[MAX]], %[[C4]] :
// CHECK-DAG:     %[[SLICE2:.+]] = trt.slice %[[INDICES]] start [0, 1] stride [1, 1] : {{.+}} -> tensor<4x1xi32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[SLICE2]] : {{.+}} -> tensor<4xi32>
// CHECK-DAG:     %[[MAX2:.+]] = trt.elementwise max %[[RESHAPE2]], %[[C0]] :
// CHECK-DAG:     %[[C2:.+]] = trt.constant dense<2> : tensor<1xi32>
// CHECK-DAG:     %[[MIN2:.+]] = trt.elementwise min %[[MAX2]], %[[C2]] :
// CHECK-DAG:     %[[C3:.+]] = trt.constant dense<3> : tensor<1xi32>
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[MIN]], %[[C3]] :
// CHECK-DAG:     %[[SUM:.+]] = trt.elementwise sum %[[PROD]], %[[MIN2]] :
// CHECK-DAG:     %[[RESHAPE3:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<15xf32>
// CHECK-DAG:     %[[GATHER:.+]] = trt.gather %[[RESHAPE3]], %[[SUM]] axis 0 : {{.+}} -> tensor<4xf32>
// CHECK:         return %[[GATHER]]
func.func @gather_merges_the_addressed_dimensions(%x: tensor<5x3xf32>, %indices: tensor<4x2xi32>) -> tensor<4xf32> {
  %result = "stablehlo.gather"(%x, %indices) {
    dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0, 1], start_index_map = [0, 1], index_vector_dim = 1>,
    slice_sizes = array<i64: 1, 1>
  } : (tensor<5x3xf32>, tensor<4x2xi32>) -> tensor<4xf32>
  return %result : tensor<4xf32>
}

// CHECK-LABEL: func.func @batched_gather_offsets_each_row(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x5xf32>, %[[INDICES:[^:]+]]: tensor<2x3x1xi32>
// CHECK-DAG:     %[[FILL:.+]] = trt.fill : tensor<2xi32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[FILL]] : {{.+}} -> tensor<2x1xi32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[INDICES]] : {{.+}} -> tensor<2x3xi32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0> : tensor<1x1xi32>
// CHECK-DAG:     %[[MAX:.+]] = trt.elementwise max %[[RESHAPE2]], %[[C0]] :
// CHECK-DAG:     %[[C4:.+]] = trt.constant dense<4> : tensor<1x1xi32>
// CHECK-DAG:     %[[MIN:.+]] = trt.elementwise min %[[MAX]], %[[C4]] :
// CHECK-DAG:     %[[C5:.+]] = trt.constant dense<5> : tensor<1x1xi32>
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[RESHAPE]], %[[C5]] :
// CHECK-DAG:     %[[SUM:.+]] = trt.elementwise sum %[[PROD]], %[[MIN]] :
// CHECK-DAG:     %[[RESHAPE3:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<10xf32>
// CHECK-DAG:     %[[GATHER:.+]] = trt.gather %[[RESHAPE3]], %[[SUM]] axis 0 : {{.+}} -> tensor<2x3xf32>
// CHECK:         return %[[GATHER]]
func.func @batched_gather_offsets_each_row(%x: tensor<2x5xf32>, %indices: tensor<2x3x1xi32>) -> tensor<2x3xf32> {
  %result = "stablehlo.gather"(%x, %indices) {
    dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 2>,
    slice_sizes = array<i64: 1, 1>
  } : (tensor<2x5xf32>, tensor<2x3x1xi32>) -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @dynamic_gather_reads_its_slice_sizes(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<5x3xf32>, %[[INDICES:[^:]+]]: tensor<2x1xi32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[INDICES]] : {{.+}} -> tensor<2xi32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0> : tensor<1xi32>
// CHECK-DAG:     %[[MAX:.+]] = trt.elementwise max %[[RESHAPE]], %[[C0]] :
// CHECK-DAG:     %[[C4:.+]] = trt.constant dense<4> : tensor<1xi32>
// CHECK-DAG:     %[[MIN:.+]] = trt.elementwise min %[[MAX]], %[[C4]] :
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[X]] start [0, 0] stride [1, 1] : {{.+}} -> tensor<5x2xf32>
// CHECK-DAG:     %[[GATHER:.+]] = trt.gather %[[SLICE]], %[[MIN]] axis 0 : {{.+}} -> tensor<2x2xf32>
// CHECK:         return %[[GATHER]]
func.func @dynamic_gather_reads_its_slice_sizes(%x: tensor<5x3xf32>, %indices: tensor<2x1xi32>) -> tensor<2x2xf32> {
  %sizes = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %result = "stablehlo.dynamic_gather"(%x, %indices, %sizes) {
    dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>
  } : (tensor<5x3xf32>, tensor<2x1xi32>, tensor<2xi32>) -> tensor<2x2xf32>
  return %result : tensor<2x2xf32>
}
