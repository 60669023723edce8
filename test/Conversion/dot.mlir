// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --cse | filecheck %s

// CHECK-LABEL: func.func @matrices_multiply_as_they_are(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xf32>, %[[Y:[^:]+]]: tensor<3x4xf32>
// CHECK-DAG:     %[[MATRIX_MULTIPLY:.+]] = trt.matrix_multiply %[[X]], %[[Y]] : {{.+}} -> tensor<2x4xf32>
// CHECK:         return %[[MATRIX_MULTIPLY]]
func.func @matrices_multiply_as_they_are(%x: tensor<2x3xf32>, %y: tensor<3x4xf32>) -> tensor<2x4xf32> {
  %result = stablehlo.dot_general %x, %y, contracting_dims = [1] x [0] : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  return %result : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @transposes_are_the_layers_own(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<3x2xf32>, %[[Y:[^:]+]]: tensor<4x3xf32>
// CHECK-DAG:     %[[MATRIX_MULTIPLY:.+]] = trt.matrix_multiply %[[X]] transposed, %[[Y]] transposed : {{.+}} -> tensor<2x4xf32>
// CHECK:         return %[[MATRIX_MULTIPLY]]
func.func @transposes_are_the_layers_own(%x: tensor<3x2xf32>, %y: tensor<4x3xf32>) -> tensor<2x4xf32> {
  %result = stablehlo.dot_general %x, %y, contracting_dims = [0] x [1] : (tensor<3x2xf32>, tensor<4x3xf32>) -> tensor<2x4xf32>
  return %result : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @vectors_become_matrices(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<3xf32>, %[[Y:[^:]+]]: tensor<3xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<1x3xf32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[Y]] : {{.+}} -> tensor<3x1xf32>
// CHECK-DAG:     %[[MATRIX_MULTIPLY:.+]] = trt.matrix_multiply %[[RESHAPE]], %[[RESHAPE2]] : {{.+}} -> tensor<1x1xf32>
// CHECK-DAG:     %[[RESHAPE3:.+]] = trt.reshape %[[MATRIX_MULTIPLY]] : {{.+}} -> tensor<f32>
// CHECK:         return %[[RESHAPE3]]
func.func @vectors_become_matrices(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<f32> {
  %result = stablehlo.dot_general %x, %y, contracting_dims = [0] x [0] : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return %result : tensor<f32>
}

// CHECK-LABEL: func.func @batch_dimensions_move_to_the_front(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x5x3xf32>, %[[Y:[^:]+]]: tensor<3x4x5xf32>
// CHECK-DAG:     %[[TRANSPOSE:.+]] = trt.transpose %[[X]] permutation [1, 0, 2] : {{.+}} -> tensor<5x2x3xf32>
// CHECK-DAG:     %[[TRANSPOSE2:.+]] = trt.transpose %[[Y]] permutation [2, 0, 1] : {{.+}} -> tensor<5x3x4xf32>
// CHECK-DAG:     %[[MATRIX_MULTIPLY:.+]] = trt.matrix_multiply %[[TRANSPOSE]], %[[TRANSPOSE2]] : {{.+}} -> tensor<5x2x4xf32>
// CHECK:         return %[[MATRIX_MULTIPLY]]
func.func @batch_dimensions_move_to_the_front(%x: tensor<2x5x3xf32>, %y: tensor<3x4x5xf32>) -> tensor<5x2x4xf32> {
  %result = stablehlo.dot_general %x, %y, batching_dims = [1] x [2], contracting_dims = [2] x [0] : (tensor<2x5x3xf32>, tensor<3x4x5xf32>) -> tensor<5x2x4xf32>
  return %result : tensor<5x2x4xf32>
}

// CHECK-LABEL: func.func @free_dimensions_broadcast_against_the_weights(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<?x2x3xf32>, %[[Y:[^:]+]]: tensor<3x4xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[Y]] : {{.+}} -> tensor<1x3x4xf32>
// CHECK-DAG:     %[[MATRIX_MULTIPLY:.+]] = trt.matrix_multiply %[[X]], %[[RESHAPE]] : {{.+}} -> tensor<?x2x4xf32>
// CHECK:         return %[[MATRIX_MULTIPLY]]
func.func @free_dimensions_broadcast_against_the_weights(%x: tensor<?x2x3xf32>, %y: tensor<3x4xf32>) -> tensor<?x2x4xf32> {
  %result = stablehlo.dot_general %x, %y, contracting_dims = [2] x [0] : (tensor<?x2x3xf32>, tensor<3x4xf32>) -> tensor<?x2x4xf32>
  return %result : tensor<?x2x4xf32>
}

// CHECK-LABEL: func.func @contracting_dimensions_merge(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3x5xf32>, %[[Y:[^:]+]]: tensor<3x5x4xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<2x15xf32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[Y]] : {{.+}} -> tensor<15x4xf32>
// CHECK-DAG:     %[[MATRIX_MULTIPLY:.+]] = trt.matrix_multiply %[[RESHAPE]], %[[RESHAPE2]] : {{.+}} -> tensor<2x4xf32>
// CHECK:         return %[[MATRIX_MULTIPLY]]
func.func @contracting_dimensions_merge(%x: tensor<2x3x5xf32>, %y: tensor<3x5x4xf32>) -> tensor<2x4xf32> {
  %result = stablehlo.dot_general %x, %y, contracting_dims = [1, 2] x [0, 1] : (tensor<2x3x5xf32>, tensor<3x5x4xf32>) -> tensor<2x4xf32>
  return %result : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @f16_asks_for_wide_sums(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xf16>, %[[Y:[^:]+]]: tensor<3x4xf16>
// CHECK-DAG:     %[[MATRIX_MULTIPLY:.+]] = trt.matrix_multiply %[[X]], %[[Y]] precision wide : {{.+}} -> tensor<2x4xf16>
// CHECK:         return %[[MATRIX_MULTIPLY]]
func.func @f16_asks_for_wide_sums(%x: tensor<2x3xf16>, %y: tensor<3x4xf16>) -> tensor<2x4xf16> {
  %result = stablehlo.dot_general %x, %y, contracting_dims = [1] x [0] : (tensor<2x3xf16>, tensor<3x4xf16>) -> tensor<2x4xf16>
  return %result : tensor<2x4xf16>
}

// CHECK-LABEL: func.func @highest_precision_is_exact(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xf32>, %[[Y:[^:]+]]: tensor<3x4xf32>
// CHECK-DAG:     %[[MATRIX_MULTIPLY:.+]] = trt.matrix_multiply %[[X]], %[[Y]] precision exact : {{.+}} -> tensor<2x4xf32>
// CHECK:         return %[[MATRIX_MULTIPLY]]
func.func @highest_precision_is_exact(%x: tensor<2x3xf32>, %y: tensor<3x4xf32>) -> tensor<2x4xf32> {
  %result = stablehlo.dot_general %x, %y, contracting_dims = [1] x [0], precision = [HIGHEST, HIGHEST] : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  return %result : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @bytes_multiply_exactly_in_f32(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xi8>, %[[Y:[^:]+]]: tensor<3x4xi8>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[X]] : {{.+}} -> tensor<2x3xf32>
// CHECK-DAG:     %[[CAST2:.+]] = trt.cast %[[Y]] : {{.+}} -> tensor<3x4xf32>
// CHECK-DAG:     %[[MATRIX_MULTIPLY:.+]] = trt.matrix_multiply %[[CAST]], %[[CAST2]] : {{.+}} -> tensor<2x4xf32>
// CHECK-DAG:     %[[CAST3:.+]] = trt.cast %[[MATRIX_MULTIPLY]] : {{.+}} -> tensor<2x4xi32>
// CHECK:         return %[[CAST3]]
func.func @bytes_multiply_exactly_in_f32(%x: tensor<2x3xi8>, %y: tensor<3x4xi8>) -> tensor<2x4xi32> {
  %result = stablehlo.dot_general %x, %y, contracting_dims = [1] x [0] : (tensor<2x3xi8>, tensor<3x4xi8>) -> tensor<2x4xi32>
  return %result : tensor<2x4xi32>
}

// CHECK-LABEL: func.func @integers_sum_their_products(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xi32>, %[[Y:[^:]+]]: tensor<3x4xi32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[Y]] : {{.+}} -> tensor<1x3x4xi32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<2x3x1xi32>
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[RESHAPE2]], %[[RESHAPE]] :
// CHECK-DAG:     %[[SUM:.+]] = trt.reduce sum %[[PROD]] axes [1] : {{.+}} -> tensor<2x1x4xi32>
// CHECK-DAG:     %[[RESHAPE3:.+]] = trt.reshape %[[SUM]] : {{.+}} -> tensor<2x4xi32>
// CHECK:         return %[[RESHAPE3]]
func.func @integers_sum_their_products(%x: tensor<2x3xi32>, %y: tensor<3x4xi32>) -> tensor<2x4xi32> {
  %result = stablehlo.dot_general %x, %y, contracting_dims = [1] x [0] : (tensor<2x3xi32>, tensor<3x4xi32>) -> tensor<2x4xi32>
  return %result : tensor<2x4xi32>
}

// CHECK-LABEL: func.func @many_integers_loop_over_the_terms(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<?x3xi32>, %[[Y:[^:]+]]: tensor<3x4xi32>
// CHECK-DAG:     %[[DIM:.+]] = trt.dim %[[X]] axis 0 : tensor<?x3xi32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0> : tensor<1x1xi32>
// CHECK-DAG:     %[[BROADCAST:.+]] = trt.broadcast %[[C0]] sizes [%[[DIM]]] : {{.+}} -> tensor<?x4xi32>
// CHECK-DAG:     %[[C0_:.+]] = trt.constant dense<0> : tensor<i32>
// CHECK:         %[[WHILE:.+]]:2 = trt.while (%[[BROADCAST]], %[[C0_]])
// CHECK:         ^bb0(%[[ARG:[^:]+]]: tensor<?x4xi32>, %[[ARG2:[^:]+]]: tensor<i32>):
// CHECK-DAG:       %[[C3:.+]] = trt.constant dense<3> : tensor<i32>
// CHECK-DAG:       %[[LESS:.+]] = trt.elementwise less %[[ARG2]], %[[C3]] :
// CHECK:           trt.yield %[[LESS]]
// CHECK:         } do {
// CHECK:         ^bb0(%[[ARG3:[^:]+]]: tensor<?x4xi32>, %[[ARG4:[^:]+]]: tensor<i32>):
// CHECK-DAG:       %[[RESHAPE:.+]] = trt.reshape %[[ARG4]] : {{.+}} -> tensor<1xi32>
// CHECK-DAG:       %[[GATHER:.+]] = trt.gather %[[X]], %[[RESHAPE]] axis 1 : {{.+}} -> tensor<?x1xi32>
// CHECK-DAG:       %[[GATHER2:.+]] = trt.gather %[[Y]], %[[RESHAPE]] axis 0 : {{.+}} -> tensor<1x4xi32>
// CHECK-DAG:       %[[PROD:.+]] = trt.elementwise prod %[[GATHER]], %[[GATHER2]] :
// CHECK-DAG:       %[[SUM:.+]] = trt.elementwise sum %[[ARG3]], %[[PROD]] :
// CHECK-DAG:       %[[C1:.+]] = trt.constant dense<1> : tensor<i32>
// CHECK-DAG:       %[[SUM2:.+]] = trt.elementwise sum %[[ARG4]], %[[C1]] :
// CHECK:           trt.yield %[[SUM]], %[[SUM2]]
// CHECK:         }
// CHECK:         return %[[WHILE]]#0
func.func @many_integers_loop_over_the_terms(%x: tensor<?x3xi32>, %y: tensor<3x4xi32>) -> tensor<?x4xi32> {
  %result = stablehlo.dot_general %x, %y, contracting_dims = [1] x [0] : (tensor<?x3xi32>, tensor<3x4xi32>) -> tensor<?x4xi32>
  return %result : tensor<?x4xi32>
}

// CHECK-LABEL: func.func @no_terms_give_zeros(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x0xf32>, %[[Y:[^:]+]]: tensor<0x4xf32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0.000000e+00> : tensor<1x1xf32>
// CHECK-DAG:     %[[BROADCAST:.+]] = trt.broadcast %[[C0]] : {{.+}} -> tensor<2x4xf32>
// CHECK:         return %[[BROADCAST]]
func.func @no_terms_give_zeros(%x: tensor<2x0xf32>, %y: tensor<0x4xf32>) -> tensor<2x4xf32> {
  %result = stablehlo.dot_general %x, %y, contracting_dims = [1] x [0] : (tensor<2x0xf32>, tensor<0x4xf32>) -> tensor<2x4xf32>
  return %result : tensor<2x4xf32>
}
