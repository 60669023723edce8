// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --cse | filecheck %s

// CHECK-LABEL: func.func @inference_scales_each_feature(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xf32>, %[[SCALE:[^:]+]]: tensor<3xf32>, %[[OFFSET:[^:]+]]: tensor<3xf32>, %[[MEAN:[^:]+]]: tensor<3xf32>, %[[VARIANCE:[^:]+]]: tensor<3xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[MEAN]] : {{.+}} -> tensor<1x3xf32>
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[X]], %[[RESHAPE]] :
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[VARIANCE]] : {{.+}} -> tensor<1x3xf32>
// CHECK-DAG:     %[[CONSTANT:.+]] = trt.constant dense<1.250000e-01> : tensor<1x1xf32>
// CHECK-DAG:     %[[SUM:.+]] = trt.elementwise sum %[[RESHAPE2]], %[[CONSTANT]] :
// CHECK-DAG:     %[[SQRT:.+]] = trt.unary sqrt %[[SUM]] :
// CHECK-DAG:     %[[RESHAPE3:.+]] = trt.reshape %[[SCALE]] : {{.+}} -> tensor<1x3xf32>
// CHECK-DAG:     %[[DIV:.+]] = trt.elementwise div %[[RESHAPE3]], %[[SQRT]] :
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[SUB]], %[[DIV]] :
// CHECK-DAG:     %[[RESHAPE4:.+]] = trt.reshape %[[OFFSET]] : {{.+}} -> tensor<1x3xf32>
// CHECK-DAG:     %[[SUM2:.+]] = trt.elementwise sum %[[PROD]], %[[RESHAPE4]] :
// CHECK:         return %[[SUM2]]
func.func @inference_scales_each_feature(%x: tensor<2x3xf32>, %scale: tensor<3xf32>, %offset: tensor<3xf32>, %mean: tensor<3xf32>, %variance: tensor<3xf32>) -> tensor<2x3xf32> {
  %result = "stablehlo.batch_norm_inference"(%x, %scale, %offset, %mean, %variance) {epsilon = 0.125 : f32, feature_index = 1 : i64}
      : (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @training_takes_the_statistics_of_the_batch(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xf32>, %[[SCALE:[^:]+]]: tensor<3xf32>, %[[OFFSET:[^:]+]]: tensor<3xf32>
// CHECK-DAG:     %[[AVG:.+]] = trt.reduce avg %[[X]] axes [0] : {{.+}} -> tensor<1x3xf32>
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[X]], %[[AVG]] :
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[SUB]], %[[SUB]] :
// CHECK-DAG:     %[[AVG2:.+]] = trt.reduce avg %[[PROD]] axes [0] : {{.+}} -> tensor<1x3xf32>
// CHECK-DAG:     %[[CONSTANT:.+]] = trt.constant dense<1.250000e-01> : tensor<1x1xf32>
// CHECK-DAG:     %[[SUM:.+]] = trt.elementwise sum %[[AVG2]], %[[CONSTANT]] :
// CHECK-DAG:     %[[SQRT:.+]] = trt.unary sqrt %[[SUM]] :
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[SCALE]] : {{.+}} -> tensor<1x3xf32>
// CHECK-DAG:     %[[DIV:.+]] = trt.elementwise div %[[RESHAPE]], %[[SQRT]] :
// CHECK-DAG:     %[[PROD2:.+]] = trt.elementwise prod %[[SUB]], %[[DIV]] :
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[OFFSET]] : {{.+}} -> tensor<1x3xf32>
// CHECK-DAG:     %[[SUM2:.+]] = trt.elementwise sum %[[PROD2]], %[[RESHAPE2]] :
// CHECK-DAG:     %[[RESHAPE3:.+]] = trt.reshape %[[AVG]] : {{.+}} -> tensor<3xf32>
// CHECK-DAG:     %[[RESHAPE4:.+]] = trt.reshape %[[AVG2]] : {{.+}} -> tensor<3xf32>
// CHECK:         return %[[SUM2]], %[[RESHAPE3]], %[[RESHAPE4]]
func.func @training_takes_the_statistics_of_the_batch(%x: tensor<2x3xf32>, %scale: tensor<3xf32>, %offset: tensor<3xf32>) -> (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>) {
  %result, %mean, %variance = "stablehlo.batch_norm_training"(%x, %scale, %offset) {epsilon = 0.125 : f32, feature_index = 1 : i64}
      : (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>) -> (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>)
  return %result, %mean, %variance : tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: func.func @gradient_follows_the_formula(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<2x3xf32>, %[[SCALE:[^:]+]]: tensor<3xf32>, %[[MEAN:[^:]+]]: tensor<3xf32>, %[[VARIANCE:[^:]+]]: tensor<3xf32>, %[[GRADIENT:[^:]+]]: tensor<2x3xf32>
// CHECK-DAG:     %[[RESHAPE:.+]] = trt.reshape %[[VARIANCE]] : {{.+}} -> tensor<1x3xf32>
// CHECK-DAG:     %[[CONSTANT:.+]] = trt.constant dense<1.250000e-01> : tensor<1x1xf32>
// CHECK-DAG:     %[[SUM:.+]] = trt.elementwise sum %[[RESHAPE]], %[[CONSTANT]] :
// CHECK-DAG:     %[[SQRT:.+]] = trt.unary sqrt %[[SUM]] :
// CHECK-DAG:     %[[RESHAPE2:.+]] = trt.reshape %[[MEAN]] : {{.+}} -> tensor<1x3xf32>
// CHECK-DAG:     %[[SUB:.+]] = trt.elementwise sub %[[X]], %[[RESHAPE2]] :
// CHECK-DAG:     %[[DIV:.+]] = trt.elementwise div %[[SUB]], %[[SQRT]] :
// CHECK-DAG:     %[[PROD:.+]] = trt.elementwise prod %[[GRADIENT]], %[[DIV]] :
// CHECK-DAG:     %[[AVG:.+]] = trt.reduce avg %[[PROD]] axes [0] : {{.+}} -> tensor<1x3xf32>
// CHECK-DAG:     %[[PROD2:.+]] = trt.elementwise prod %[[DIV]], %[[AVG]] :
// CHECK-DAG:     %[[AVG2:.+]] = trt.reduce avg %[[GRADIENT]] axes [0] : {{.+}} -> tensor<1x3xf32>
// CHECK-DAG:     %[[SUB2:.+]] = trt.elementwise sub %[[GRADIENT]], %[[AVG2]] :
// CHECK-DAG:     %[[SUB3:.+]] = trt.elementwise sub %[[SUB2]], %[[PROD2]] :
// CHECK-DAG:     %[[RESHAPE3:.+]] = trt.reshape %[[SCALE]] : {{.+}} -> tensor<1x3xf32>
// CHECK-DAG:     %[[DIV2:.+]] = trt.elementwise div %[[RESHAPE3]], %[[SQRT]] :
// CHECK-DAG:     %[[PROD3:.+]] = trt.elementwise prod %[[SUB3]], %[[DIV2]] :
// CHECK-DAG:     %[[SUM2:.+]] = trt.reduce sum %[[PROD]] axes [0] : {{.+}} -> tensor<1x3xf32>
// CHECK-DAG:     %[[RESHAPE4:.+]] = trt.reshape %[[SUM2]] : {{.+}} -> tensor<3xf32>
// CHECK-DAG:     %[[SUM3:.+]] = trt.reduce sum %[[GRADIENT]] axes [0] : {{.+}} -> tensor<1x3xf32>
// CHECK-DAG:     %[[RESHAPE5:.+]] = trt.reshape %[[SUM3]] : {{.+}} -> tensor<3xf32>
// CHECK:         return %[[PROD3]], %[[RESHAPE4]], %[[RESHAPE5]]
func.func @gradient_follows_the_formula(%x: tensor<2x3xf32>, %scale: tensor<3xf32>, %mean: tensor<3xf32>, %variance: tensor<3xf32>, %gradient: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>) {
  %by_x, %by_scale, %by_offset = "stablehlo.batch_norm_grad"(%x, %scale, %mean, %variance, %gradient) {epsilon = 0.125 : f32, feature_index = 1 : i64}
      : (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>)
  return %by_x, %by_scale, %by_offset : tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>
}
