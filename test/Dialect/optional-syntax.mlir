// RUN: stablehlo-trt-opt %s | stablehlo-trt-opt | filecheck %s

// CHECK-LABEL: func.func @convolution_with_bias_and_precision(
// CHECK-SAME:    %[[A:[^:]+]]: tensor<1x2x5x6xf32>, %[[B:[^:]+]]: tensor<2x2x3x3xf32>, %[[C:[^:]+]]: tensor<2xf32>
// CHECK-DAG:     %[[CONVOLUTION:.+]] = trt.convolution %[[A]], %[[B]] bias %[[C]] stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 precision exact : {{.+}} -> tensor<1x2x3x4xf32>
// CHECK:         return %[[CONVOLUTION]]
func.func @convolution_with_bias_and_precision(%a: tensor<1x2x5x6xf32>, %b: tensor<2x2x3x3xf32>, %c: tensor<2xf32>) -> tensor<1x2x3x4xf32> {
  %result = trt.convolution %a, %b bias %c stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 precision exact : tensor<1x2x5x6xf32>, tensor<2x2x3x3xf32>, tensor<2xf32> -> tensor<1x2x3x4xf32>
  return %result : tensor<1x2x3x4xf32>
}

// CHECK-LABEL: func.func @matrix_multiply_with_everything(
// CHECK-SAME:    %[[A:[^:]+]]: tensor<3x2xf16>, %[[B:[^:]+]]: tensor<4x3xf16>
// CHECK-DAG:     %[[MATRIX_MULTIPLY:.+]] = trt.matrix_multiply %[[A]] transposed, %[[B]] transposed precision wide : {{.+}} -> tensor<2x4xf16>
// CHECK:         return %[[MATRIX_MULTIPLY]]
func.func @matrix_multiply_with_everything(%a: tensor<3x2xf16>, %b: tensor<4x3xf16>) -> tensor<2x4xf16> {
  %result = trt.matrix_multiply %a transposed, %b transposed precision wide : tensor<3x2xf16>, tensor<4x3xf16> -> tensor<2x4xf16>
  return %result : tensor<2x4xf16>
}

// CHECK-LABEL: func.func @attention_with_a_mask(
// CHECK-SAME:    %[[A:[^:]+]]: tensor<1x2x4x8xf16>, %[[B:[^:]+]]: tensor<1x2x4x8xf16>, %[[C:[^:]+]]: tensor<1x2x4x8xf16>, %[[D:[^:]+]]: tensor<1x1x4x4xi1>
// CHECK-DAG:     %[[ATTENTION:.+]] = trt.attention %[[A]], %[[B]], %[[C]] mask %[[D]] precision wide : {{.+}} -> tensor<1x2x4x8xf16>
// CHECK:         return %[[ATTENTION]]
func.func @attention_with_a_mask(%a: tensor<1x2x4x8xf16>, %b: tensor<1x2x4x8xf16>, %c: tensor<1x2x4x8xf16>, %d: tensor<1x1x4x4xi1>) -> tensor<1x2x4x8xf16> {
  %result = trt.attention %a, %b, %c mask %d precision wide : tensor<1x2x4x8xf16>, tensor<1x2x4x8xf16>, tensor<1x2x4x8xf16>, tensor<1x1x4x4xi1> -> tensor<1x2x4x8xf16>
  return %result : tensor<1x2x4x8xf16>
}

// CHECK-LABEL: func.func @pooling_that_keeps_nan(
// CHECK-SAME:    %[[A:.+]]: tensor<1x2x5x6xf32>
// CHECK-DAG:     %[[POOLING:.+]] = trt.pooling max %[[A]] window [2, 2] stride [1, 1] pre [0, 0] post [0, 0] keep_nan : {{.+}} -> tensor<1x2x4x5xf32>
// CHECK:         return %[[POOLING]]
func.func @pooling_that_keeps_nan(%a: tensor<1x2x5x6xf32>) -> tensor<1x2x4x5xf32> {
  %result = trt.pooling max %a window [2, 2] stride [1, 1] pre [0, 0] post [0, 0] keep_nan : tensor<1x2x5x6xf32> -> tensor<1x2x4x5xf32>
  return %result : tensor<1x2x4x5xf32>
}

// CHECK-LABEL: func.func @gather_of_elements(
// CHECK-SAME:    %[[A:[^:]+]]: tensor<2x3xf32>, %[[B:[^:]+]]: tensor<2x5xi64>
// CHECK-DAG:     %[[GATHER:.+]] = trt.gather elements %[[A]], %[[B]] axis 1 : {{.+}} -> tensor<2x5xf32>
// CHECK:         return %[[GATHER]]
func.func @gather_of_elements(%a: tensor<2x3xf32>, %b: tensor<2x5xi64>) -> tensor<2x5xf32> {
  %result = trt.gather elements %a, %b axis 1 : tensor<2x3xf32>, tensor<2x5xi64> -> tensor<2x5xf32>
  return %result : tensor<2x5xf32>
}

// CHECK-LABEL: func.func @quantize_along_an_axis(
// CHECK-SAME:    %[[A:[^:]+]]: tensor<2x3xf32>, %[[B:[^:]+]]: tensor<3xf32>
// CHECK-DAG:     %[[QUANTIZE:.+]] = trt.quantize %[[A]], %[[B]] axis 1 : {{.+}} -> tensor<2x3xf8E4M3FN>
// CHECK:         return %[[QUANTIZE]]
func.func @quantize_along_an_axis(%a: tensor<2x3xf32>, %b: tensor<3xf32>) -> tensor<2x3xf8E4M3FN> {
  %result = trt.quantize %a, %b axis 1 : tensor<2x3xf32>, tensor<3xf32> -> tensor<2x3xf8E4M3FN>
  return %result : tensor<2x3xf8E4M3FN>
}

// CHECK-LABEL: func.func @slice_with_operands(
// CHECK-SAME:    %[[A:[^:]+]]: tensor<?x3xf32>, %[[AT:[^:]+]]: tensor<i64>, %[[ROWS:[^:]+]]: tensor<i64>, %[[FILLER:[^:]+]]: tensor<f32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[A]] start [%[[AT]], -1] stride [1, 2] sizes [%[[ROWS]]] mode fill with %[[FILLER]] : {{.+}} -> tensor<?x4xf32>
// CHECK:         return %[[SLICE]]
func.func @slice_with_operands(%a: tensor<?x3xf32>, %at: tensor<i64>, %rows: tensor<i64>, %filler: tensor<f32>) -> tensor<?x4xf32> {
  %result = trt.slice %a start [%at, -1] stride [1, 2] sizes [%rows] mode fill with %filler : tensor<?x3xf32>, tensor<f32> -> tensor<?x4xf32>
  return %result : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @shuffle_with_sizes(
// CHECK-SAME:    %[[A:[^:]+]]: tensor<?x6xf32>, %[[ROWS:[^:]+]]: tensor<i64>
// CHECK-DAG:     %[[SHUFFLE:.+]] = trt.shuffle %[[A]] first [1, 0] second [2, 0, 1] sizes [%[[ROWS]]] : {{.+}} -> tensor<?x2x3xf32>
// CHECK:         return %[[SHUFFLE]]
func.func @shuffle_with_sizes(%a: tensor<?x6xf32>, %rows: tensor<i64>) -> tensor<?x2x3xf32> {
  %result = trt.shuffle %a first [1, 0] second [2, 0, 1] sizes [%rows] : tensor<?x6xf32> -> tensor<?x2x3xf32>
  return %result : tensor<?x2x3xf32>
}
