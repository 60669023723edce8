// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --cse | filecheck %s

// CHECK-LABEL: func.func @reshape_stays_a_reshape(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<6xf32>
// CHECK:         return %[[RESHAPE]]
func.func @reshape_stays_a_reshape(%x: tensor<2x3xf32>) -> tensor<6xf32> {
  %result = stablehlo.reshape %x : (tensor<2x3xf32>) -> tensor<6xf32>
  return %result : tensor<6xf32>
}

// CHECK-LABEL: func.func @transpose_keeps_its_permutation(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3x4xf32>
// CHECK-DAG:     %[[TRANSPOSE:.+]] = trt.transpose %[[X]] permutation [2, 0, 1] : {{.+}} -> tensor<4x2x3xf32>
// CHECK:         return %[[TRANSPOSE]]
func.func @transpose_keeps_its_permutation(%x: tensor<2x3x4xf32>) -> tensor<4x2x3xf32> {
  %result = stablehlo.transpose %x, dims = [2, 0, 1] : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  return %result : tensor<4x2x3xf32>
}

// CHECK-LABEL: func.func @broadcast_orders_then_repeats(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[TRANSPOSE:.+]] = trt.transpose %[[X]] permutation [1, 0] : {{.+}} -> tensor<3x2xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[TRANSPOSE]] : {{.+}} -> tensor<3x1x2xf32>
// CHECK-DAG:     %[[BROADCAST:.+]] = trt.broadcast %[[RESHAPE]] : {{.+}} -> tensor<3x4x2xf32>
// CHECK:         return %[[BROADCAST]]
func.func @broadcast_orders_then_repeats(%x: tensor<2x3xf32>) -> tensor<3x4x2xf32> {
  %result = stablehlo.broadcast_in_dim %x, dims = [2, 0] : (tensor<2x3xf32>) -> tensor<3x4x2xf32>
  return %result : tensor<3x4x2xf32>
}

// CHECK-LABEL: func.func @slice_keeps_its_start_and_stride(
// CHECK-SAME:    %[[X:.+]]: tensor<4x7xf32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[X]] start [1, 2] stride [1, 2] : {{.+}} -> tensor<2x3xf32>
// CHECK:         return %[[SLICE]]
func.func @slice_keeps_its_start_and_stride(%x: tensor<4x7xf32>) -> tensor<2x3xf32> {
  %result = stablehlo.slice %x [1:3, 2:7:2] : (tensor<4x7xf32>) -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @reverse_starts_at_last_column(
// CHECK-SAME:    %[[X:.+]]: tensor<2x5xf32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[X]] start [0, 4] stride [1, -1] : {{.+}} -> tensor<2x5xf32>
// CHECK:         return %[[SLICE]]
func.func @reverse_starts_at_last_column(%x: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %flipped = stablehlo.reverse %x, dims = [1] : tensor<2x5xf32>
  return %flipped : tensor<2x5xf32>
}

// CHECK-LABEL: func.func @concatenate_skips_empty_parts(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xf32>, %[[NOTHING:[^:]+]]: tensor<2x0xf32>, %[[Y:[^:]+]]: tensor<2x1xf32>
// CHECK-DAG:     %[[CONCATENATION:.+]] = trt.concatenation %[[X]], %[[Y]] axis 1 : {{.+}} -> tensor<2x4xf32>
// CHECK:         return %[[CONCATENATION]]
func.func @concatenate_skips_empty_parts(%x: tensor<2x3xf32>, %nothing: tensor<2x0xf32>, %y: tensor<2x1xf32>) -> tensor<2x4xf32> {
  %result = stablehlo.concatenate %x, %nothing, %y, dim = 1 : (tensor<2x3xf32>, tensor<2x0xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
  return %result : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @pad_starts_outside_the_input(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xf32>, %[[FILLER:[^:]+]]: tensor<f32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[X]] start [-1, 0] stride [1, 1] mode fill with %[[FILLER]] : {{.+}} -> tensor<3x5xf32>
// CHECK:         return %[[SLICE]]
func.func @pad_starts_outside_the_input(%x: tensor<2x3xf32>, %filler: tensor<f32>) -> tensor<3x5xf32> {
  %result = stablehlo.pad %x, %filler, low = [1, 0], high = [0, 2], interior = [0, 0] : (tensor<2x3xf32>, tensor<f32>) -> tensor<3x5xf32>
  return %result : tensor<3x5xf32>
}

// CHECK-LABEL: func.func @negative_pad_crops(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xf32>, %[[FILLER:[^:]+]]: tensor<f32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[X]] start [0, 1] stride [1, 1] mode fill with %[[FILLER]] : {{.+}} -> tensor<1x2xf32>
// CHECK:         return %[[SLICE]]
func.func @negative_pad_crops(%x: tensor<2x3xf32>, %filler: tensor<f32>) -> tensor<1x2xf32> {
  %result = stablehlo.pad %x, %filler, low = [0, -1], high = [-1, 0], interior = [0, 0] : (tensor<2x3xf32>, tensor<f32>) -> tensor<1x2xf32>
  return %result : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @interior_pad_fills_after_each_element(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xf32>, %[[FILLER:[^:]+]]: tensor<f32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<2x3x1xf32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[RESHAPE]] start [0, 0, 0] stride [1, 1, 1] mode fill with %[[FILLER]] : {{.+}} -> tensor<2x3x3xf32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[SLICE]] : {{.+}} -> tensor<2x9xf32>
// CHECK-DAG:     %[[SLICE2:.+]] = trt.slice %[[RESHAPE2]] start [0, 0] stride [1, 1] mode fill with %[[FILLER]] : {{.+}} -> tensor<2x7xf32>
// CHECK:         return %[[SLICE2]]
func.func @interior_pad_fills_after_each_element(%x: tensor<2x3xf32>, %filler: tensor<f32>) -> tensor<2x7xf32> {
  %result = stablehlo.pad %x, %filler, low = [0, 0], high = [0, 0], interior = [0, 2] : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x7xf32>
  return %result : tensor<2x7xf32>
}

// CHECK-LABEL: func.func @tile_is_one_wrapping_slice(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[X]] start [0, 0] stride [1, 1] mode wrap : {{.+}} -> tensor<2x12xf32>
// CHECK:         return %[[SLICE]]
func.func @tile_is_one_wrapping_slice(%x: tensor<2x3xf32>) -> tensor<2x12xf32> {
  %repeated = stablehlo.broadcast_in_dim %x, dims = [0, 2] : (tensor<2x3xf32>) -> tensor<2x4x3xf32>
  %result = stablehlo.reshape %repeated : (tensor<2x4x3xf32>) -> tensor<2x12xf32>
  return %result : tensor<2x12xf32>
}

// CHECK-LABEL: func.func @dimension_size_comes_from_the_shape(
// CHECK-SAME:    %[[X:.+]]: tensor<?x3xf32>
// CHECK-DAG:     %[[DIM:.+]] = trt.dim %[[X]] axis 0 : tensor<?x3xf32>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[DIM]] : {{.+}} -> tensor<i32>
// CHECK:         return %[[CAST]]
func.func @dimension_size_comes_from_the_shape(%x: tensor<?x3xf32>) -> tensor<i32> {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x3xf32>) -> tensor<i32>
  return %n : tensor<i32>
}

// CHECK-LABEL: func.func @dynamic_reshape_follows_the_sizes(
// CHECK-SAME:    %[[X:.+]]: tensor<?x3xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<?x1x3xf32>
// CHECK:         return %[[RESHAPE]]
func.func @dynamic_reshape_follows_the_sizes(%x: tensor<?x3xf32>) -> tensor<?x1x3xf32> {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x3xf32>) -> tensor<i32>
  %rows = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
  %rest = stablehlo.constant dense<[1, 3]> : tensor<2xi32>
  %shape = stablehlo.concatenate %rows, %rest, dim = 0 : (tensor<1xi32>, tensor<2xi32>) -> tensor<3xi32>
  %result = stablehlo.dynamic_reshape %x, %shape : (tensor<?x3xf32>, tensor<3xi32>) -> tensor<?x1x3xf32>
  return %result : tensor<?x1x3xf32>
}

// CHECK-LABEL: func.func @dynamic_broadcast_takes_a_size(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<?x3xf32>, %[[ROW:[^:]+]]: tensor<5xf32>
// CHECK-DAG:     %[[DIM:.+]] = trt.dim %[[X]] axis 0 : tensor<?x3xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[ROW]] : {{.+}} -> tensor<1x5xf32>
// CHECK-DAG:     %[[BROADCAST:.+]] = trt.broadcast %[[RESHAPE]] sizes [%[[DIM]]] : {{.+}} -> tensor<?x5xf32>
// CHECK:         return %[[BROADCAST]]
func.func @dynamic_broadcast_takes_a_size(%x: tensor<?x3xf32>, %row: tensor<5xf32>) -> tensor<?x5xf32> {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x3xf32>) -> tensor<i32>
  %rows = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
  %rest = stablehlo.constant dense<5> : tensor<1xi32>
  %shape = stablehlo.concatenate %rows, %rest, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %result = stablehlo.dynamic_broadcast_in_dim %row, %shape, dims = [1] : (tensor<5xf32>, tensor<2xi32>) -> tensor<?x5xf32>
  return %result : tensor<?x5xf32>
}

// CHECK-LABEL: func.func @dynamic_pad_computes_its_start_and_size(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<?x3xf32>, %[[FILLER:[^:]+]]: tensor<f32>
// CHECK-DAG:     %[[DIM:.+]] = trt.dim %[[X]] axis 0 : tensor<?x3xf32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0> : tensor<i64>
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[C0]], %[[DIM]] :
// CHECK-DAG:     %[[SUM:.+]] = trt.elementwise sum %[[DIM]], %[[DIM]] :
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[X]] start [%[[SUB]], 0] stride [1, 1] sizes [%[[SUM]]] mode fill with %[[FILLER]] : {{.+}} -> tensor<?x3xf32>
// CHECK:         return %[[SLICE]]
func.func @dynamic_pad_computes_its_start_and_size(%x: tensor<?x3xf32>, %filler: tensor<f32>) -> tensor<?x3xf32> {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x3xf32>) -> tensor<i32>
  %rows = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
  %rest = stablehlo.constant dense<0> : tensor<1xi32>
  %shape = stablehlo.concatenate %rows, %rest, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %none = stablehlo.constant dense<0> : tensor<2xi32>
  %result = stablehlo.dynamic_pad %x, %filler, %shape, %none, %none : (tensor<?x3xf32>, tensor<f32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x3xf32>
  return %result : tensor<?x3xf32>
}

// CHECK-LABEL: func.func @tile_takes_its_repeats_at_run_time(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>,
// CHECK:         %[[SLICE:.+]] = trt.slice %[[X]] start [0, 0] stride [1, 1] sizes [{{.+}}] mode wrap
// CHECK:         return %[[SLICE]]
func.func @tile_takes_its_repeats_at_run_time(%x: tensor<2x3xf32>, %repeats: tensor<2xi32> {trt.shape_input})
    -> tensor<?x?xf32> {
  %extents = stablehlo.constant dense<[2, 3]> : tensor<2xi32>
  %two = stablehlo.constant dense<2> : tensor<1xi32>
  %three = stablehlo.constant dense<3> : tensor<1xi32>
  %down = stablehlo.slice %repeats [0:1] : (tensor<2xi32>) -> tensor<1xi32>
  %across = stablehlo.slice %repeats [1:2] : (tensor<2xi32>) -> tensor<1xi32>
  %apart = stablehlo.concatenate %down, %two, %across, %three, dim = 0
      : (tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<4xi32>
  %copies = stablehlo.dynamic_broadcast_in_dim %x, %apart, dims = [1, 3]
      : (tensor<2x3xf32>, tensor<4xi32>) -> tensor<?x2x?x3xf32>
  %shape = stablehlo.multiply %repeats, %extents : tensor<2xi32>
  %result = stablehlo.dynamic_reshape %copies, %shape : (tensor<?x2x?x3xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return %result : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @swapped_repeats_are_no_tile(
// CHECK-NOT:     mode wrap
// CHECK:         return
func.func @swapped_repeats_are_no_tile(%x: tensor<2x2xf32>, %repeats: tensor<2xi32> {trt.shape_input})
    -> tensor<?x?xf32> {
  %extents = stablehlo.constant dense<2> : tensor<2xi32>
  %two = stablehlo.constant dense<2> : tensor<1xi32>
  %down = stablehlo.slice %repeats [1:2] : (tensor<2xi32>) -> tensor<1xi32>
  %across = stablehlo.slice %repeats [0:1] : (tensor<2xi32>) -> tensor<1xi32>
  %apart = stablehlo.concatenate %down, %two, %across, %two, dim = 0
      : (tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<4xi32>
  %copies = stablehlo.dynamic_broadcast_in_dim %x, %apart, dims = [1, 3]
      : (tensor<2x2xf32>, tensor<4xi32>) -> tensor<?x2x?x2xf32>
  %shape = stablehlo.multiply %repeats, %extents : tensor<2xi32>
  %result = stablehlo.dynamic_reshape %copies, %shape : (tensor<?x2x?x2xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return %result : tensor<?x?xf32>
}
