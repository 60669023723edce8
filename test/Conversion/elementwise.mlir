// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --cse | filecheck %s

// CHECK-LABEL: func.func @unary_ops_are_one_layer_each(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[ABS:.+]] = trt.unary abs %[[X]] :
// CHECK-DAG:     %[[CEIL:.+]] = trt.unary ceil %[[ABS]] :
// CHECK-DAG:     %[[COS:.+]] = trt.unary cos %[[CEIL]] :
// CHECK-DAG:     %[[EXP:.+]] = trt.unary exp %[[COS]] :
// CHECK-DAG:     %[[FLOOR:.+]] = trt.unary floor %[[EXP]] :
// CHECK-DAG:     %[[LOG:.+]] = trt.unary log %[[FLOOR]] :
// CHECK-DAG:     %[[NEG:.+]] = trt.unary neg %[[LOG]] :
// CHECK-DAG:     %[[ROUND:.+]] = trt.unary round %[[NEG]] :
// CHECK-DAG:     %[[SIN:.+]] = trt.unary sin %[[ROUND]] :
// CHECK-DAG:     %[[SQRT:.+]] = trt.unary sqrt %[[SIN]] :
// CHECK-DAG:     %[[TAN:.+]] = trt.unary tan %[[SQRT]] :
// CHECK:         return %[[TAN]]
func.func @unary_ops_are_one_layer_each(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %abs = stablehlo.abs %x : tensor<2x3xf32>
  %ceil = stablehlo.ceil %abs : tensor<2x3xf32>
  %cosine = stablehlo.cosine %ceil : tensor<2x3xf32>
  %exponential = stablehlo.exponential %cosine : tensor<2x3xf32>
  %floor = stablehlo.floor %exponential : tensor<2x3xf32>
  %log = stablehlo.log %floor : tensor<2x3xf32>
  %negate = stablehlo.negate %log : tensor<2x3xf32>
  %round_nearest_even = stablehlo.round_nearest_even %negate : tensor<2x3xf32>
  %sine = stablehlo.sine %round_nearest_even : tensor<2x3xf32>
  %sqrt = stablehlo.sqrt %sine : tensor<2x3xf32>
  %tan = stablehlo.tan %sqrt : tensor<2x3xf32>
  return %tan : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @chlo_functions_are_not_decomposed(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[ACOS:.+]] = trt.unary acos %[[X]] :
// CHECK-DAG:     %[[ACOSH:.+]] = trt.unary acosh %[[ACOS]] :
// CHECK-DAG:     %[[ASIN:.+]] = trt.unary asin %[[ACOSH]] :
// CHECK-DAG:     %[[ASINH:.+]] = trt.unary asinh %[[ASIN]] :
// CHECK-DAG:     %[[ATAN:.+]] = trt.unary atan %[[ASINH]] :
// CHECK-DAG:     %[[ATANH:.+]] = trt.unary atanh %[[ATAN]] :
// CHECK-DAG:     %[[COSH:.+]] = trt.unary cosh %[[ATANH]] :
// CHECK-DAG:     %[[ERF:.+]] = trt.unary erf %[[COSH]] :
// CHECK-DAG:     %[[ERFC:.+]] = trt.unary erfc %[[ERF]] :
// CHECK-DAG:     %[[SINH:.+]] = trt.unary sinh %[[ERFC]] :
// CHECK-DAG:     %[[TAN:.+]] = trt.unary tan %[[SINH]] :
// CHECK:         return %[[TAN]]
func.func @chlo_functions_are_not_decomposed(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %acos = chlo.acos %x : tensor<2x3xf32> -> tensor<2x3xf32>
  %acosh = chlo.acosh %acos : tensor<2x3xf32> -> tensor<2x3xf32>
  %asin = chlo.asin %acosh : tensor<2x3xf32> -> tensor<2x3xf32>
  %asinh = chlo.asinh %asin : tensor<2x3xf32> -> tensor<2x3xf32>
  %atan = chlo.atan %asinh : tensor<2x3xf32> -> tensor<2x3xf32>
  %atanh = chlo.atanh %atan : tensor<2x3xf32> -> tensor<2x3xf32>
  %cosh = chlo.cosh %atanh : tensor<2x3xf32> -> tensor<2x3xf32>
  %erf = chlo.erf %cosh : tensor<2x3xf32> -> tensor<2x3xf32>
  %erfc = chlo.erfc %erf : tensor<2x3xf32> -> tensor<2x3xf32>
  %sinh = chlo.sinh %erfc : tensor<2x3xf32> -> tensor<2x3xf32>
  %tan = chlo.tan %sinh : tensor<2x3xf32> -> tensor<2x3xf32>
  return %tan : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @logistic_and_tanh_are_activations(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[SIGMOID:.+]] = trt.activation sigmoid %[[X]] :
// CHECK-DAG:     %[[TANH:.+]] = trt.activation tanh %[[SIGMOID]] :
// CHECK:         return %[[TANH]]
func.func @logistic_and_tanh_are_activations(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %logistic = stablehlo.logistic %x : tensor<2x3xf32>
  %tanh = stablehlo.tanh %logistic : tensor<2x3xf32>
  return %tanh : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @binary_ops_keep_the_order_of_their_operands(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xf32>, %[[Y:[^:]+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[SUM:.+]] = trt.elementwise sum %[[X]], %[[Y]] :
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[SUM]], %[[Y]] :
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[SUB]], %[[Y]] :
// CHECK-DAG:     %[[DIV:.+]] = trt.elementwise div %[[PROD]], %[[Y]] :
// CHECK-DAG:     %[[POW:.+]] = trt.elementwise pow %[[DIV]], %[[Y]] :
// CHECK:         return %[[POW]]
func.func @binary_ops_keep_the_order_of_their_operands(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %sum = stablehlo.add %x, %y : tensor<2x3xf32>
  %difference = stablehlo.subtract %sum, %y : tensor<2x3xf32>
  %product = stablehlo.multiply %difference, %y : tensor<2x3xf32>
  %quotient = stablehlo.divide %product, %y : tensor<2x3xf32>
  %power = stablehlo.power %quotient, %y : tensor<2x3xf32>
  return %power : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @adding_booleans_is_or(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<3xi1>, %[[Y:[^:]+]]: tensor<3xi1>
// CHECK-DAG:     %[[OR:.+]] = trt.elementwise or %[[X]], %[[Y]] :
// CHECK:         return %[[OR]]
func.func @adding_booleans_is_or(%x: tensor<3xi1>, %y: tensor<3xi1>) -> tensor<3xi1> {
  %result = stablehlo.add %x, %y : tensor<3xi1>
  return %result : tensor<3xi1>
}

// CHECK-LABEL: func.func @maximum_asks_to_keep_nan(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xf32>, %[[Y:[^:]+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[MAX:.+]] = trt.elementwise max %[[X]], %[[Y]] keep_nan :
// CHECK:         return %[[MAX]]
func.func @maximum_asks_to_keep_nan(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %result = stablehlo.maximum %x, %y : tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @minimum_of_integers_has_no_nan_to_keep(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xi32>, %[[Y:[^:]+]]: tensor<2x3xi32>
// CHECK-DAG:     %[[MIN:.+]] = trt.elementwise min %[[X]], %[[Y]] :
// CHECK:         return %[[MIN]]
func.func @minimum_of_integers_has_no_nan_to_keep(%x: tensor<2x3xi32>, %y: tensor<2x3xi32>) -> tensor<2x3xi32> {
  %result = stablehlo.minimum %x, %y : tensor<2x3xi32>
  return %result : tensor<2x3xi32>
}

// CHECK-LABEL: func.func @clamp_broadcasts_scalar_bounds(
// CHECK-SAME:    %[[LOW:[^:]+]]: tensor<f32>, %[[X:[^:]+]]: tensor<2x3xf32>, %[[HIGH:[^:]+]]: tensor<f32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[LOW]] : {{.+}} -> tensor<1x1xf32>
// CHECK-DAG:     %[[MAX:.+]] = trt.elementwise max %[[X]], %[[RESHAPE]] keep_nan :
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[HIGH]] : {{.+}} -> tensor<1x1xf32>
// CHECK-DAG:     %[[MIN:.+]] = trt.elementwise min %[[MAX]], %[[RESHAPE2]] keep_nan :
// CHECK:         return %[[MIN]]
func.func @clamp_broadcasts_scalar_bounds(%low: tensor<f32>, %x: tensor<2x3xf32>, %high: tensor<f32>) -> tensor<2x3xf32> {
  %result = stablehlo.clamp %low, %x, %high : (tensor<f32>, tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @integer_division_never_divides_by_zero(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xi32>, %[[Y:[^:]+]]: tensor<2x3xi32>
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0> : tensor<1x1xi32>
// CHECK-DAG:     %[[EQUAL:.+]] = trt.elementwise equal %[[Y]], %[[C0]] :
// CHECK-DAG:     %[[C1:.+]] = trt.constant dense<1> : tensor<1x1xi32>
// CHECK-DAG:     %[[SELECT:.+]] = trt.select %[[EQUAL]], %[[C1]], %[[Y]] :
// CHECK-DAG:     %[[DIV:.+]] = trt.elementwise div %[[X]], %[[SELECT]] :
// CHECK-DAG:     %[[MINUS_1:.+]] = trt.constant dense<-1> : tensor<1x1xi32>
// CHECK-DAG:     %[[SELECT2:.+]] = trt.select %[[EQUAL]], %[[MINUS_1]], %[[DIV]] :
// CHECK:         return %[[SELECT2]]
func.func @integer_division_never_divides_by_zero(%x: tensor<2x3xi32>, %y: tensor<2x3xi32>) -> tensor<2x3xi32> {
  %result = stablehlo.divide %x, %y : tensor<2x3xi32>
  return %result : tensor<2x3xi32>
}

// CHECK-LABEL: func.func @integer_power_squares_and_multiplies(
// CHECK-NOT:     trt.elementwise pow
// CHECK:         trt.elementwise prod %arg0, %arg0
// CHECK-NOT:     trt.elementwise pow
// CHECK:         return
func.func @integer_power_squares_and_multiplies(%x: tensor<3xi32>, %y: tensor<3xi32>) -> tensor<3xi32> {
  %result = stablehlo.power %x, %y : tensor<3xi32>
  return %result : tensor<3xi32>
}

// CHECK-LABEL: func.func @sign_keeps_negative_zero(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[SIGN:.+]] = trt.unary sign %[[X]] :
// CHECK-DAG:     %[[ABS:.+]] = trt.unary abs %[[X]] :
// CHECK-DAG:     %[[C0:.+]] = trt.constant dense<0.000000e+00> : tensor<1x1xf32>
// CHECK-DAG:     %[[GREATER:.+]] = trt.elementwise greater %[[ABS]], %[[C0]] :
// CHECK-DAG:     %[[SELECT:.+]] = trt.select %[[GREATER]], %[[SIGN]], %[[X]] :
// CHECK:         return %[[SELECT]]
func.func @sign_keeps_negative_zero(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %result = stablehlo.sign %x : tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @rounding_moves_ties_away_from_zero(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[ROUND:.+]] = trt.unary round %[[X]] :
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[X]], %[[ROUND]] :
// CHECK-DAG:     %[[ABS:.+]] = trt.unary abs %[[SUB]] :
// CHECK-DAG:     %[[CONSTANT:.+]] = trt.constant dense<5.000000e-01> : tensor<1x1xf32>
// CHECK-DAG:     %[[EQUAL:.+]] = trt.elementwise equal %[[ABS]], %[[CONSTANT]] :
// CHECK-DAG:     %[[SIGN:.+]] = trt.unary sign %[[X]] :
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[SIGN]], %[[CONSTANT]] :
// CHECK-DAG:     %[[SUM:.+]] = trt.elementwise sum %[[X]], %[[PROD]] :
// CHECK-DAG:     %[[SELECT:.+]] = trt.select %[[EQUAL]], %[[SUM]], %[[ROUND]] :
// CHECK:         return %[[SELECT]]
func.func @rounding_moves_ties_away_from_zero(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %result = stablehlo.round_nearest_afz %x : tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @map_applies_its_region_to_whole_tensors(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xf32>, %[[Y:[^:]+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[X]], %[[Y]] :
// CHECK:         return %[[SUB]]
func.func @map_applies_its_region_to_whole_tensors(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %result = "stablehlo.map"(%x, %y) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.subtract %a, %b : tensor<f32>
    stablehlo.return %c : tensor<f32>
  }) {dimensions = array<i64: 0, 1>} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}
