// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --cse | filecheck %s

// CHECK-LABEL: func.func @i8_sum_wraps_in_i32(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<3xi8>, %[[Y:[^:]+]]: tensor<3xi8>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[X]] : {{.+}} -> tensor<3xi32>
// CHECK-DAG:     %[[CAST2:.+]] = trt.cast %[[Y]] : {{.+}} -> tensor<3xi32>
// CHECK-DAG:     %[[SUM:.+]] = trt.elementwise sum %[[CAST]], %[[CAST2]] :
// CHECK-DAG:     %[[MINUS_128:.+]] = trt.constant dense<-128> : tensor<1xi32>
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[SUM]], %[[MINUS_128]] :
// CHECK-DAG:     %[[C256:.+]] = trt.constant dense<256> : tensor<1xi32>
// CHECK-DAG:     %[[FLOOR_DIV:.+]] = trt.elementwise floor_div %[[SUB]], %[[C256]] :
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[FLOOR_DIV]], %[[C256]] :
// CHECK-DAG:     %[[SUB2:.+]] = trt.elementwise sub %[[SUB]], %[[PROD]] :
// CHECK-DAG:     %[[SUM2:.+]] = trt.elementwise sum %[[SUB2]], %[[MINUS_128]] :
// CHECK-DAG:     %[[CAST3:.+]] = trt.cast %[[SUM2]] : {{.+}} -> tensor<3xi8>
// CHECK:         return %[[CAST3]]
func.func @i8_sum_wraps_in_i32(%x: tensor<3xi8>, %y: tensor<3xi8>) -> tensor<3xi8> {
  %result = stablehlo.add %x, %y : tensor<3xi8>
  return %result : tensor<3xi8>
}

// CHECK-LABEL: func.func @maximum_of_bytes_needs_no_wrapping(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<3xui8>, %[[Y:[^:]+]]: tensor<3xui8>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[X]] : {{.+}} -> tensor<3xi32>
// CHECK-DAG:     %[[CAST2:.+]] = trt.cast %[[Y]] : {{.+}} -> tensor<3xi32>
// CHECK-DAG:     %[[MAX:.+]] = trt.elementwise max %[[CAST]], %[[CAST2]] :
// CHECK-DAG:     %[[CAST3:.+]] = trt.cast %[[MAX]] : {{.+}} -> tensor<3xui8>
// CHECK:         return %[[CAST3]]
func.func @maximum_of_bytes_needs_no_wrapping(%x: tensor<3xui8>, %y: tensor<3xui8>) -> tensor<3xui8> {
  %result = stablehlo.maximum %x, %y : tensor<3xui8>
  return %result : tensor<3xui8>
}

// CHECK-LABEL: func.func @ui32_is_bound_as_i32_and_carried_in_i64(
// CHECK-SAME:    %[[X:.+]]: tensor<3xui32>
// CHECK-DAG:     %[[REINTERPRET:.+]] = trt.reinterpret %[[X]] : {{.+}} -> tensor<3xi32>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[REINTERPRET]] : {{.+}} -> tensor<3xi64>
// CHECK-DAG:     %[[C4294967296:.+]] = trt.constant dense<4294967296> : tensor<1xi64>
// CHECK-DAG:     %[[FLOOR_DIV:.+]] = trt.elementwise floor_div %[[CAST]], %[[C4294967296]] :
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[FLOOR_DIV]], %[[C4294967296]] :
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[CAST]], %[[PROD]] :
// CHECK-DAG:     %[[CAST2:.+]] = trt.cast %[[SUB]] : {{.+}} -> tensor<3xf32>
// CHECK:         return %[[CAST2]]
func.func @ui32_is_bound_as_i32_and_carried_in_i64(%x: tensor<3xui32>) -> tensor<3xf32> {
  %result = stablehlo.convert %x : (tensor<3xui32>) -> tensor<3xf32>
  return %result : tensor<3xf32>
}

// CHECK-LABEL: func.func @i16_argument_arrives_as_pairs_of_bytes(
// CHECK-SAME:    %[[X:.+]]: tensor<3xi16>
// CHECK-DAG:     %[[REINTERPRET:.+]] = trt.reinterpret %[[X]] : {{.+}} -> tensor<3x2xi8>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[REINTERPRET]] : {{.+}} -> tensor<3x2xi32>
// CHECK-DAG:     %[[SLICE:.+]] = trt.slice %[[CAST]] start [0, 0] stride [1, 1] : {{.+}} -> tensor<3x1xi32>
// CHECK-DAG:     %[[C256:.+]] = trt.constant dense<256> : tensor<1x1xi32>
// CHECK-DAG:     %[[FLOOR_DIV:.+]] = trt.elementwise floor_div %[[SLICE]], %[[C256]] :
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[FLOOR_DIV]], %[[C256]] :
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[SLICE]], %[[PROD]] :
// CHECK-DAG:     %[[SLICE2:.+]] = trt.slice %[[CAST]] start [0, 1] stride [1, 1] : {{.+}} -> tensor<3x1xi32>
// CHECK-DAG:     %[[PROD2:.+]] = trt.elementwise prod %[[SLICE2]], %[[C256]] :
// CHECK-DAG:     %[[SUM:.+]] = trt.elementwise sum %[[SUB]], %[[PROD2]] :
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[SUM]] : {{.+}} -> tensor<3xi32>
// CHECK-DAG:     %[[CAST2:.+]] = trt.cast %[[RESHAPE]] : {{.+}} -> tensor<3xf32>
// CHECK:         return %[[CAST2]]
func.func @i16_argument_arrives_as_pairs_of_bytes(%x: tensor<3xi16>) -> tensor<3xf32> {
  %result = stablehlo.convert %x : (tensor<3xi16>) -> tensor<3xf32>
  return %result : tensor<3xf32>
}

// CHECK-LABEL: func.func @i16_result_leaves_as_pairs_of_bytes(
// CHECK-SAME:    %[[X:.+]]: tensor<3xi8>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[X]] : {{.+}} -> tensor<3xi32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[CAST]] : {{.+}} -> tensor<3x1xi32>
// CHECK-DAG:     %[[C256:.+]] = trt.constant dense<256> : tensor<1x1xi32>
// CHECK-DAG:     %[[FLOOR_DIV:.+]] = trt.elementwise floor_div %[[RESHAPE]], %[[C256]] :
// CHECK-DAG:     %[[CONCATENATION:.+]] = trt.concatenation %[[RESHAPE]], %[[FLOOR_DIV]] axis 1 : {{.+}} -> tensor<3x2xi32>
// CHECK-DAG:     %[[CAST2:.+]] = trt.cast %[[CONCATENATION]] : {{.+}} -> tensor<3x2xi8>
// CHECK-DAG:     %[[REINTERPRET:.+]] = trt.reinterpret %[[CAST2]] : {{.+}} -> tensor<3xi16>
// CHECK:         return %[[REINTERPRET]]
func.func @i16_result_leaves_as_pairs_of_bytes(%x: tensor<3xi8>) -> tensor<3xi16> {
  %result = stablehlo.convert %x : (tensor<3xi8>) -> tensor<3xi16>
  return %result : tensor<3xi16>
}
