// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --cse | filecheck %s

// CHECK-LABEL: func.func @logic_on_booleans_is_one_layer_each(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<3xi1>, %[[Y:[^:]+]]: tensor<3xi1>
// CHECK-DAG:     %[[AND:.+]] = trt.elementwise and %[[X]], %[[Y]] :
// CHECK-DAG:     %[[OR:.+]] = trt.elementwise or %[[AND]], %[[Y]] :
// CHECK-DAG:     %[[XOR:.+]] = trt.elementwise xor %[[OR]], %[[X]] :
// CHECK-DAG:     %[[NOT:.+]] = trt.unary not %[[XOR]] :
// CHECK:         return %[[NOT]]
func.func @logic_on_booleans_is_one_layer_each(%x: tensor<3xi1>, %y: tensor<3xi1>) -> tensor<3xi1> {
  %both = stablehlo.and %x, %y : tensor<3xi1>
  %either = stablehlo.or %both, %y : tensor<3xi1>
  %differ = stablehlo.xor %either, %x : tensor<3xi1>
  %result = stablehlo.not %differ : tensor<3xi1>
  return %result : tensor<3xi1>
}

// CHECK-LABEL: func.func @integer_not_subtracts_from_minus_one(
// CHECK-SAME:    %[[X:.+]]: tensor<3xi32>
// CHECK-DAG:     %[[MINUS_1:.+]] = trt.constant dense<-1> : tensor<1xi32>
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[MINUS_1]], %[[X]] :
// CHECK:         return %[[SUB]]
func.func @integer_not_subtracts_from_minus_one(%x: tensor<3xi32>) -> tensor<3xi32> {
  %result = stablehlo.not %x : tensor<3xi32>
  return %result : tensor<3xi32>
}

// CHECK-LABEL: func.func @mask_of_low_bits_is_a_remainder(
// CHECK-SAME:    %[[X:.+]]: tensor<3xi32>
// CHECK-DAG:     %[[C256:.+]] = trt.constant dense<256> : tensor<1xi32>
// CHECK-DAG:     %[[FLOOR_DIV:.+]] = trt.elementwise floor_div %[[X]], %[[C256]] :
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[FLOOR_DIV]], %[[C256]] :
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[X]], %[[PROD]] :
// CHECK:         return %[[SUB]]
func.func @mask_of_low_bits_is_a_remainder(%x: tensor<3xi32>) -> tensor<3xi32> {
  %amount = stablehlo.constant dense<255> : tensor<3xi32>
  %result = stablehlo.and %x, %amount : tensor<3xi32>
  return %result : tensor<3xi32>
}

// CHECK-LABEL: func.func @integer_xor_looks_up_pairs_of_digits(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<3xi32>, %[[Y:[^:]+]]: tensor<3xi32>
// CHECK-DAG:     %[[CONSTANT:.+]] = trt.constant dense<{{.+}}> : tensor<256xi32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[Y]] : {{.+}} -> tensor<3x1xi32>
// CHECK-DAG:     %[[CONSTANT2:.+]] = trt.constant dense<{{.+}}> : tensor<1x8xi32>
// CHECK-DAG:     %[[FLOOR_DIV:.+]] = trt.elementwise floor_div %[[RESHAPE]], %[[CONSTANT2]] :
// CHECK-DAG:     %[[C16:.+]] = trt.constant dense<16> : tensor<1x1xi32>
// CHECK-DAG:     %[[FLOOR_DIV2:.+]] = trt.elementwise floor_div %[[FLOOR_DIV]], %[[C16]] :
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[FLOOR_DIV2]], %[[C16]] :
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[FLOOR_DIV]], %[[PROD]] :
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<3x1xi32>
// CHECK-DAG:     %[[FLOOR_DIV3:.+]] = trt.elementwise floor_div %[[RESHAPE2]], %[[CONSTANT2]] :
// CHECK-DAG:     %[[FLOOR_DIV4:.+]] = trt.elementwise floor_div %[[FLOOR_DIV3]], %[[C16]] :
// CHECK-DAG:     %[[PROD2:.+]] = trt.elementwise prod %[[FLOOR_DIV4]], %[[C16]] :
// CHECK-DAG:     %[[SUB2:.+]] = trt.elementwise sub %[[FLOOR_DIV3]], %[[PROD2]] :
// CHECK-DAG:     %[[PROD3:.+]] = trt.elementwise prod %[[SUB2]], %[[C16]] :
// CHECK-DAG:     %[[SUM:.+]] = trt.elementwise sum %[[PROD3]], %[[SUB]] :
// CHECK-DAG:     %[[GATHER:.+]] = trt.gather %[[CONSTANT]], %[[SUM]] axis 0 : {{.+}} -> tensor<3x8xi32>
// CHECK-DAG:     %[[PROD4:.+]] = trt.elementwise prod %[[GATHER]], %[[CONSTANT2]] :
// CHECK-DAG:     %[[SUM2:.+]] = trt.reduce sum %[[PROD4]] axes [1] : {{.+}} -> tensor<3x1xi32>
// CHECK-DAG:     %[[RESHAPE3:.+]] = trt.reshape %[[SUM2]] : {{.+}} -> tensor<3xi32>
// CHECK:         return %[[RESHAPE3]]
func.func @integer_xor_looks_up_pairs_of_digits(%x: tensor<3xi32>, %y: tensor<3xi32>) -> tensor<3xi32> {
  %result = stablehlo.xor %x, %y : tensor<3xi32>
  return %result : tensor<3xi32>
}

// CHECK-LABEL: func.func @popcnt_looks_up_each_digit(
// CHECK-SAME:    %[[X:.+]]: tensor<3xi32>
// CHECK-DAG:     %[[CONSTANT:.+]] = trt.constant dense<[0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4]> : tensor<16xi32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<3x1xi32>
// CHECK-DAG:     %[[CONSTANT2:.+]] = trt.constant dense<{{.+}}> : tensor<1x8xi32>
// CHECK-DAG:     %[[FLOOR_DIV:.+]] = trt.elementwise floor_div %[[RESHAPE]], %[[CONSTANT2]] :
// CHECK-DAG:     %[[C16:.+]] = trt.constant dense<16> : tensor<1x1xi32>
// CHECK-DAG:     %[[FLOOR_DIV2:.+]] = trt.elementwise floor_div %[[FLOOR_DIV]], %[[C16]] :
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[FLOOR_DIV2]], %[[C16]] :
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[FLOOR_DIV]], %[[PROD]] :
// CHECK-DAG:     %[[GATHER:.+]] = trt.gather %[[CONSTANT]], %[[SUB]] axis 0 : {{.+}} -> tensor<3x8xi32>
// CHECK-DAG:     %[[SUM:.+]] = trt.reduce sum %[[GATHER]] axes [1] : {{.+}} -> tensor<3x1xi32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[SUM]] : {{.+}} -> tensor<3xi32>
// CHECK:         return %[[RESHAPE2]]
func.func @popcnt_looks_up_each_digit(%x: tensor<3xi32>) -> tensor<3xi32> {
  %result = stablehlo.popcnt %x : tensor<3xi32>
  return %result : tensor<3xi32>
}

// CHECK-LABEL: func.func @clz_counts_the_powers_of_two_above(
// CHECK-SAME:    %[[X:.+]]: tensor<3xi32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<3x1xi32>
// CHECK-DAG:     %[[CONSTANT:.+]] = trt.constant dense<{{.+}}> : tensor<1x31xi32>
// CHECK-DAG:     %[[LESS:.+]] = trt.elementwise less %[[RESHAPE]], %[[CONSTANT]] :
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[LESS]] : {{.+}} -> tensor<3x31xi32>
// CHECK-DAG:     %[[SUM:.+]] = trt.reduce sum %[[CAST]] axes [1] : {{.+}} -> tensor<3x1xi32>
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[SUM]] : {{.+}} -> tensor<3xi32>
// CHECK-DAG:     %[[C1:.+]] = trt.constant dense<1> : tensor<1xi32>
// CHECK-DAG:     %[[SUM2:.+]] = trt.elementwise sum %[[RESHAPE2]], %[[C1]] :
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0> : tensor<1xi32>
// CHECK-DAG:     %[[LESS2:.+]] = trt.elementwise less %[[X]], %[[C0]] :
// CHECK-DAG:     %[[SELECT:.+]] = trt.select %[[LESS2]], %[[C0]], %[[SUM2]] :
// CHECK:         return %[[SELECT]]
func.func @clz_counts_the_powers_of_two_above(%x: tensor<3xi32>) -> tensor<3xi32> {
  %result = stablehlo.count_leading_zeros %x : tensor<3xi32>
  return %result : tensor<3xi32>
}

// CHECK-LABEL: func.func @shift_left_multiplies(
// CHECK-SAME:    %[[X:.+]]: tensor<3xi32>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[X]] : {{.+}} -> tensor<3xi64>
// CHECK-DAG:     %[[C8:.+]] = trt.constant dense<8> : tensor<1xi64>
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[CAST]], %[[C8]] :
// CHECK-DAG:     %[[CAST2:.+]] = trt.cast %[[PROD]] : {{.+}} -> tensor<3xi32>
// CHECK:         return %[[CAST2]]
func.func @shift_left_multiplies(%x: tensor<3xi32>) -> tensor<3xi32> {
  %amount = stablehlo.constant dense<3> : tensor<3xi32>
  %result = stablehlo.shift_left %x, %amount : tensor<3xi32>
  return %result : tensor<3xi32>
}

// CHECK-LABEL: func.func @arithmetic_shift_divides_rounding_down(
// CHECK-SAME:    %[[X:.+]]: tensor<3xi32>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[X]] : {{.+}} -> tensor<3xi64>
// CHECK-DAG:     %[[C8:.+]] = trt.constant dense<8> : tensor<1xi64>
// CHECK-DAG:     %[[FLOOR_DIV:.+]] = trt.elementwise floor_div %[[CAST]], %[[C8]] :
// CHECK-DAG:     %[[CAST2:.+]] = trt.cast %[[FLOOR_DIV]] : {{.+}} -> tensor<3xi32>
// CHECK:         return %[[CAST2]]
func.func @arithmetic_shift_divides_rounding_down(%x: tensor<3xi32>) -> tensor<3xi32> {
  %amount = stablehlo.constant dense<3> : tensor<3xi32>
  %result = stablehlo.shift_right_arithmetic %x, %amount : tensor<3xi32>
  return %result : tensor<3xi32>
}

// CHECK-LABEL: func.func @logical_shift_adds_back_the_sign_bit(
// CHECK:         %[[WIDE:.+]] = trt.cast %arg0 : {{.+}} -> tensor<3xi64>
// CHECK:         %[[SHIFTED:.+]] = trt.elementwise floor_div %[[WIDE]],
// CHECK:         %[[IS_NEGATIVE:.+]] = trt.elementwise less %[[WIDE]],
// CHECK:         %[[SIGN_BIT:.+]] = trt.select %[[IS_NEGATIVE]],
// CHECK:         trt.elementwise sum %[[SHIFTED]], %[[SIGN_BIT]]
func.func @logical_shift_adds_back_the_sign_bit(%x: tensor<3xi32>) -> tensor<3xi32> {
  %amount = stablehlo.constant dense<3> : tensor<3xi32>
  %result = stablehlo.shift_right_logical %x, %amount : tensor<3xi32>
  return %result : tensor<3xi32>
}

// CHECK-LABEL: func.func @bitcast_splits_into_narrower_integers(
// CHECK-SAME:    %[[X:.+]]: tensor<3xi64>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[X]] : {{.+}} -> tensor<3x1xi64>
// CHECK-DAG:     %[[CONSTANT:.+]] = trt.constant dense<{{.+}}> : tensor<1x2xi64>
// CHECK-DAG:     %[[FLOOR_DIV:.+]] = trt.elementwise floor_div %[[RESHAPE]], %[[CONSTANT]] :
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[FLOOR_DIV]] : {{.+}} -> tensor<3x2xi32>
// CHECK:         return %[[CAST]]
func.func @bitcast_splits_into_narrower_integers(%x: tensor<3xi64>) -> tensor<3x2xi32> {
  %result = stablehlo.bitcast_convert %x : (tensor<3xi64>) -> tensor<3x2xi32>
  return %result : tensor<3x2xi32>
}

// CHECK-LABEL: func.func @bits_of_an_argument(
// CHECK-NEXT:    trt.reinterpret %arg0 : tensor<3xf16> -> tensor<3x2xi8>
// CHECK-NOT:     f16
// CHECK:         return
func.func @bits_of_an_argument(%x: tensor<3xf16>) -> tensor<3xi16> {
  %result = stablehlo.bitcast_convert %x : (tensor<3xf16>) -> tensor<3xi16>
  return %result : tensor<3xi16>
}

// CHECK-LABEL: func.func @a_rotation_needs_no_table(
// CHECK-NOT:     trt.gather
// CHECK:         return
func.func @a_rotation_needs_no_table(%x: tensor<3xui32>) -> tensor<3xui32> {
  %up = stablehlo.constant dense<13> : tensor<3xui32>
  %down = stablehlo.constant dense<19> : tensor<3xui32>
  %high = stablehlo.shift_left %x, %up : tensor<3xui32>
  %low = stablehlo.shift_right_logical %x, %down : tensor<3xui32>
  %turned = stablehlo.or %high, %low : tensor<3xui32>
  return %turned : tensor<3xui32>
}

// CHECK-LABEL: func.func @shifts_that_overlap_do(
// CHECK:         trt.gather
func.func @shifts_that_overlap_do(%x: tensor<3xui32>) -> tensor<3xui32> {
  %up = stablehlo.constant dense<13> : tensor<3xui32>
  %down = stablehlo.constant dense<18> : tensor<3xui32>
  %high = stablehlo.shift_left %x, %up : tensor<3xui32>
  %low = stablehlo.shift_right_logical %x, %down : tensor<3xui32>
  %mixed = stablehlo.or %high, %low : tensor<3xui32>
  return %mixed : tensor<3xui32>
}
