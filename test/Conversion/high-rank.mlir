// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --cse | filecheck %s

// CHECK-LABEL: func.func @pointwise_op_works_on_the_flat_tensor(
// CHECK-SAME:    %[[X:.+]]: tensor<2x1x1x1x3x1x1x1x4xf32>
// CHECK-DAG:     %[[REINTERPRET:.+]] = trt.reinterpret %[[X]] : {{.+}} -> tensor<24xf32>
// CHECK-DAG:     %[[NEG:.+]] = trt.unary neg %[[REINTERPRET]] :
// CHECK-DAG:     %[[REINTERPRET2:.+]] = trt.reinterpret %[[NEG]] : {{.+}} -> tensor<2x1x1x1x3x1x1x1x4xf32>
// CHECK:         return %[[REINTERPRET2]]
func.func @pointwise_op_works_on_the_flat_tensor(%x: tensor<2x1x1x1x3x1x1x1x4xf32>) -> tensor<2x1x1x1x3x1x1x1x4xf32> {
  %result = stablehlo.negate %x : tensor<2x1x1x1x3x1x1x1x4xf32>
  return %result : tensor<2x1x1x1x3x1x1x1x4xf32>
}

// CHECK-LABEL: func.func @reverse_sees_three_dimensions(
// CHECK-SAME:    %[[X:.+]]: tensor<2x1x1x1x3x1x1x1x4xf32>
// CHECK-DAG:     %[[REINTERPRET:.+]] = trt.reinterpret %[[X]] : {{.+}} -> tensor<24xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[REINTERPRET]] : {{.+}} -> tensor<2x3x4xf32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[RESHAPE]] start [0, 2, 0] stride [1, -1, 1] : {{.+}} -> tensor<2x3x4xf32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[SLICE]] : {{.+}} -> tensor<24xf32>
// CHECK-DAG:     %[[REINTERPRET2:.+]] = trt.reinterpret %[[RESHAPE2]] : {{.+}} -> tensor<2x1x1x1x3x1x1x1x4xf32>
// CHECK:         return %[[REINTERPRET2]]
func.func @reverse_sees_three_dimensions(%x: tensor<2x1x1x1x3x1x1x1x4xf32>) -> tensor<2x1x1x1x3x1x1x1x4xf32> {
  %result = stablehlo.reverse %x, dims = [4] : tensor<2x1x1x1x3x1x1x1x4xf32>
  return %result : tensor<2x1x1x1x3x1x1x1x4xf32>
}

// CHECK-LABEL: func.func @transpose_merges_neighbours(
// CHECK-SAME:    %[[X:.+]]: tensor<2x1x1x1x3x1x1x1x4xf32>
// CHECK-DAG:     %[[REINTERPRET:.+]] = trt.reinterpret %[[X]] : {{.+}} -> tensor<24xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[REINTERPRET]] : {{.+}} -> tensor<1x6x4x1xf32>
// CHECK-DAG:     %[[TRANSPOSE:.+]] = trt.transpose %[[RESHAPE]] permutation [0, 2, 1, 3] : {{.+}} -> tensor<1x4x6x1xf32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[TRANSPOSE]] : {{.+}} -> tensor<24xf32>
// CHECK-DAG:     %[[REINTERPRET2:.+]] = trt.reinterpret %[[RESHAPE2]] : {{.+}} -> tensor<4x2x1x1x1x3x1x1x1xf32>
// CHECK:         return %[[REINTERPRET2]]
func.func @transpose_merges_neighbours(%x: tensor<2x1x1x1x3x1x1x1x4xf32>) -> tensor<4x2x1x1x1x3x1x1x1xf32> {
  %result = stablehlo.transpose %x, dims = [8, 0, 1, 2, 3, 4, 5, 6, 7] : (tensor<2x1x1x1x3x1x1x1x4xf32>) -> tensor<4x2x1x1x1x3x1x1x1xf32>
  return %result : tensor<4x2x1x1x1x3x1x1x1xf32>
}

// CHECK-LABEL: func.func @concatenate_joins_in_the_middle(
// CHECK-SAME:    %[[X:.+]]: tensor<2x1x1x1x3x1x1x1x4xf32>
// CHECK-DAG:     %[[REINTERPRET:.+]] = trt.reinterpret %[[X]] : {{.+}} -> tensor<24xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[REINTERPRET]] : {{.+}} -> tensor<2x3x4xf32>
// CHECK-DAG:     %[[CONCATENATION:.+]] = trt.concatenation %[[RESHAPE]], %[[RESHAPE]] axis 1 : {{.+}} -> tensor<2x6x4xf32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[CONCATENATION]] : {{.+}} -> tensor<48xf32>
// CHECK-DAG:     %[[REINTERPRET2:.+]] = trt.reinterpret %[[RESHAPE2]] : {{.+}} -> tensor<2x1x1x1x6x1x1x1x4xf32>
// CHECK:         return %[[REINTERPRET2]]
func.func @concatenate_joins_in_the_middle(%x: tensor<2x1x1x1x3x1x1x1x4xf32>) -> tensor<2x1x1x1x6x1x1x1x4xf32> {
  %result = stablehlo.concatenate %x, %x, dim = 4 : (tensor<2x1x1x1x3x1x1x1x4xf32>, tensor<2x1x1x1x3x1x1x1x4xf32>) -> tensor<2x1x1x1x6x1x1x1x4xf32>
  return %result : tensor<2x1x1x1x6x1x1x1x4xf32>
}

// CHECK-LABEL: func.func @reduce_sees_a_matrix(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x1x1x1x3x1x1x1x4xf32>, %[[INIT:[^:]+]]: tensor<f32>
// CHECK-DAG:     %[[REINTERPRET:.+]] = trt.reinterpret %[[X]] : {{.+}} -> tensor<24xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[REINTERPRET]] : {{.+}} -> tensor<6x4xf32>
// CHECK-DAG:     %[[SUM:.+]] = trt.reduce sum %[[RESHAPE]] axes [1] : {{.+}} -> tensor<6x1xf32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[INIT]] : {{.+}} -> tensor<1x1xf32>
// CHECK-DAG:     %[[SUM2:.+]] = trt.elementwise sum %[[RESHAPE2]], %[[SUM]] :
// CHECK-DAG:     %[[RESHAPE3:.+]] = trt.reshape %[[SUM2]] : {{.+}} -> tensor<2x1x1x1x3x1x1x1xf32>
// CHECK:         return %[[RESHAPE3]]
func.func @reduce_sees_a_matrix(%x: tensor<2x1x1x1x3x1x1x1x4xf32>, %init: tensor<f32>) -> tensor<2x1x1x1x3x1x1x1xf32> {
  %result = stablehlo.reduce(%x init: %init) applies stablehlo.add across dimensions = [8] : (tensor<2x1x1x1x3x1x1x1x4xf32>, tensor<f32>) -> tensor<2x1x1x1x3x1x1x1xf32>
  return %result : tensor<2x1x1x1x3x1x1x1xf32>
}
