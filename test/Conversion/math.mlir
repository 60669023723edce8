// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --cse | filecheck %s

// CHECK-LABEL: func.func @rsqrt_is_computed_in_f32(
// CHECK-SAME:    %[[X:.+]]: tensor<3xf16>
// CHECK-DAG:     %[[CAST:.+]] = trt.cast %[[X]] : {{.+}} -> tensor<3xf32>
// CHECK-DAG:     %[[SQRT:.+]] = trt.unary sqrt %[[CAST]] :
// CHECK-DAG:     %[[RECIP:.+]] = trt.unary recip %[[SQRT]] :
// CHECK-DAG:     %[[CAST2:.+]] = trt.cast %[[RECIP]] : {{.+}} -> tensor<3xf16>
// CHECK:         return %[[CAST2]]
func.func @rsqrt_is_computed_in_f32(%x: tensor<3xf16>) -> tensor<3xf16> {
  %result = stablehlo.rsqrt %x : tensor<3xf16>
  return %result : tensor<3xf16>
}

// CHECK-LABEL: func.func @expm1_uses_tanh_near_zero(
// CHECK-SAME:    %[[X:.+]]: tensor<3xf32>
// CHECK-DAG:     %[[EXP:.+]] = trt.unary exp %[[X]] :
// CHECK-DAG:     %[[ABS:.+]] = trt.unary abs %[[X]] :
// CHECK-DAG:     %[[C1:.+]] = trt.constant dense<1.000000e+00> : tensor<1xf32>
// CHECK-DAG:     %[[SUM:.+]] = trt.elementwise sum %[[EXP]], %[[C1]] :
// CHECK-DAG:     %[[CONSTANT:.+]] = trt.constant dense<5.000000e-01> : tensor<1xf32>
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[X]], %[[CONSTANT]] :
// CHECK-DAG:     %[[TANH:.+]] = trt.activation tanh %[[PROD]] :
// CHECK-DAG:     %[[PROD2:.+]] = trt.elementwise prod %[[TANH]], %[[SUM]] :
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[EXP]], %[[C1]] :
// CHECK-DAG:     %[[LESS:.+]] = trt.elementwise less %[[ABS]], %[[CONSTANT]] :
// CHECK-DAG:     %[[SELECT:.+]] = trt.select %[[LESS]], %[[PROD2]], %[[SUB]] :
// CHECK-DAG:     %[[CONSTANT2:.+]] = trt.constant dense<5.96046448E-8> : tensor<1xf32>
// CHECK-DAG:     %[[LESS2:.+]] = trt.elementwise less %[[ABS]], %[[CONSTANT2]] :
// CHECK-DAG:     %[[SELECT2:.+]] = trt.select %[[LESS2]], %[[X]], %[[SELECT]] :
// CHECK:         return %[[SELECT2]]
func.func @expm1_uses_tanh_near_zero(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = stablehlo.exponential_minus_one %x : tensor<3xf32>
  return %result : tensor<3xf32>
}

// CHECK-LABEL: func.func @log1p_makes_up_for_rounding(
// CHECK-SAME:    %[[X:.+]]: tensor<3xf32>
// CHECK-DAG:     %[[C1:.+]] = trt.constant dense<1.000000e+00> : tensor<1xf32>
// CHECK-DAG:     %[[SUM:.+]] = trt.elementwise sum %[[X]], %[[C1]] :
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[SUM]], %[[C1]] :
// CHECK-DAG:     %[[DIV:.+]] = trt.elementwise div %[[X]], %[[SUB]] :
// CHECK-DAG:     %[[LOG:.+]] = trt.unary log %[[SUM]] :
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[LOG]], %[[DIV]] :
// CHECK-DAG:     %[[CONSTANT:.+]] = trt.constant dense<0x7F800000> : tensor<1xf32>
// CHECK-DAG:     %[[EQUAL:.+]] = trt.elementwise equal %[[SUM]], %[[CONSTANT]] :
// CHECK-DAG:     %[[EQUAL2:.+]] = trt.elementwise equal %[[SUM]], %[[C1]] :
// CHECK-DAG:     %[[OR:.+]] = trt.elementwise or %[[EQUAL2]], %[[EQUAL]] :
// CHECK-DAG:     %[[SELECT:.+]] = trt.select %[[OR]], %[[X]], %[[PROD]] :
// CHECK:         return %[[SELECT]]
func.func @log1p_makes_up_for_rounding(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = stablehlo.log_plus_one %x : tensor<3xf32>
  return %result : tensor<3xf32>
}

// CHECK-LABEL: func.func @is_finite_compares_with_infinity(
// CHECK-SAME:    %[[X:.+]]: tensor<3xf32>
// CHECK-DAG:     %[[ABS:.+]] = trt.unary abs %[[X]] :
// CHECK-DAG:     %[[CONSTANT:.+]] = trt.constant dense<0x7F800000> : tensor<1xf32>
// CHECK-DAG:     %[[LESS:.+]] = trt.elementwise less %[[ABS]], %[[CONSTANT]] :
// CHECK:         return %[[LESS]]
func.func @is_finite_compares_with_infinity(%x: tensor<3xf32>) -> tensor<3xi1> {
  %result = stablehlo.is_finite %x : (tensor<3xf32>) -> tensor<3xi1>
  return %result : tensor<3xi1>
}

// CHECK-LABEL: func.func @cbrt_takes_a_power_of_the_magnitude(
// CHECK:         %[[MAGNITUDE:.+]] = trt.unary abs %arg0
// CHECK:         %[[ROOT:.+]] = trt.elementwise pow %[[MAGNITUDE]],
// CHECK:         trt.elementwise prod %[[ROOT]], %[[ROOT]]
// CHECK:         %[[RESULT:.+]] = trt.select %{{[0-9]+}}, %{{[0-9]+}}, %arg0
// CHECK:         return %[[RESULT]]
func.func @cbrt_takes_a_power_of_the_magnitude(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = stablehlo.cbrt %x : tensor<3xf32>
  return %result : tensor<3xf32>
}

// CHECK-LABEL: func.func @atan2_starts_in_the_first_quadrant(
// CHECK:         %[[RISE:.+]] = trt.unary abs %arg0
// CHECK:         %[[BASE:.+]] = trt.unary abs %arg1
// CHECK:         %[[SLOPE:.+]] = trt.elementwise div %[[RISE]], %[[BASE]]
// CHECK:         %[[SAFE:.+]] = trt.select {{.+}}, %[[SLOPE]] :
// CHECK:         trt.unary atan %[[SAFE]]
func.func @atan2_starts_in_the_first_quadrant(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %result = stablehlo.atan2 %x, %y : tensor<3xf32>
  return %result : tensor<3xf32>
}

// CHECK-LABEL: func.func @integer_remainder_by_zero_is_the_dividend(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<3xi32>, %[[Y:[^:]+]]: tensor<3xi32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0> : tensor<1xi32>
// CHECK-DAG:     %[[EQUAL:.+]] = trt.elementwise equal %[[Y]], %[[C0]] :
// CHECK-DAG:     %[[C1:.+]] = trt.constant dense<1> : tensor<1xi32>
// CHECK-DAG:     %[[SELECT:.+]] = trt.select %[[EQUAL]], %[[C1]], %[[Y]] :
// CHECK-DAG:     %[[DIV:.+]] = trt.elementwise div %[[X]], %[[SELECT]] :
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[DIV]], %[[Y]] :
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[X]], %[[PROD]] :
// CHECK:         return %[[SUB]]
func.func @integer_remainder_by_zero_is_the_dividend(%x: tensor<3xi32>, %y: tensor<3xi32>) -> tensor<3xi32> {
  %result = stablehlo.remainder %x, %y : tensor<3xi32>
  return %result : tensor<3xi32>
}

// CHECK-LABEL: func.func @float_remainder_divides_significands_as_integers(
// CHECK-NOT:     trt.elementwise div %arg0, %arg1
// CHECK:         trt.elementwise floor_div {{.+}} -> tensor<3xi64>
// CHECK-NOT:     trt.elementwise div %arg0, %arg1
// CHECK:         return
func.func @float_remainder_divides_significands_as_integers(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %result = stablehlo.remainder %x, %y : tensor<3xf32>
  return %result : tensor<3xf32>
}

// CHECK-LABEL: func.func @reduce_precision_of_the_exponent_overflows_and_flushes(
// CHECK-SAME:    %[[X:.+]]: tensor<3xf32>
// CHECK-DAG:     %[[ABS:.+]] = trt.unary abs %[[X]] :
// CHECK-DAG:     %[[CONSTANT:.+]] = trt.constant dense<6.553600e+04> : tensor<1xf32>
// CHECK-DAG:     %[[LESS:.+]] = trt.elementwise less %[[ABS]], %[[CONSTANT]] :
// CHECK-DAG:     %[[CONSTANT2:.+]] = trt.constant dense<0x7F800000> : tensor<1xf32>
// CHECK-DAG:     %[[SELECT:.+]] = trt.select %[[LESS]], %[[ABS]], %[[CONSTANT2]] :
// CHECK-DAG:     %[[CONSTANT3:.+]] = trt.constant dense<6.10351563E-5> : tensor<1xf32>
// CHECK-DAG:     %[[LESS2:.+]] = trt.elementwise less %[[SELECT]], %[[CONSTANT3]] :
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0.000000e+00> : tensor<1xf32>
// CHECK-DAG:     %[[SELECT2:.+]] = trt.select %[[LESS2]], %[[C0]], %[[SELECT]] :
// CHECK-DAG:     %[[NEG:.+]] = trt.unary neg %[[SELECT2]] :
// CHECK-DAG:     %[[LESS3:.+]] = trt.elementwise less %[[X]], %[[C0]] :
// CHECK-DAG:     %[[RECIP:.+]] = trt.unary recip %[[X]] :
// CHECK-DAG:     %[[LESS4:.+]] = trt.elementwise less %[[RECIP]], %[[C0]] :
// CHECK-DAG:     %[[OR:.+]] = trt.elementwise or %[[LESS3]], %[[LESS4]] :
// CHECK-DAG:     %[[SELECT3:.+]] = trt.select %[[OR]], %[[NEG]], %[[SELECT2]] :
// CHECK-DAG:     %[[LESS5:.+]] = trt.elementwise less %[[ABS]], %[[CONSTANT2]] :
// CHECK-DAG:     %[[SELECT4:.+]] = trt.select %[[LESS5]], %[[SELECT3]], %[[X]] :
// CHECK:         return %[[SELECT4]]
func.func @reduce_precision_of_the_exponent_overflows_and_flushes(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = stablehlo.reduce_precision %x, format = e5m23 : tensor<3xf32>
  return %result : tensor<3xf32>
}
