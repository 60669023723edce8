// RUN: stablehlo-trt-opt %s --print-network | filecheck %s

// CHECK-LABEL: network axes_become_masks
// CHECK-NEXT:    %input0 = INPUT : FLOAT[2, 3, 4]
// CHECK-NEXT:    %input1 = INPUT : FLOAT[1, 3, 4]
// CHECK-NEXT:    %0 = NORMALIZATION(%input0, %input1, %input1) axes=6 epsilon=0.125 : FLOAT[2, 3, 4]
// CHECK-NEXT:    %1 = SOFTMAX(%0) axes=2 : FLOAT[2, 3, 4]
// CHECK-NEXT:    %2 = CONSTANT() : INT32[]
// CHECK-NEXT:    %3 = CUMULATIVE(%1, %2) op=SUM reverse=True : FLOAT[2, 3, 4]
// CHECK-NEXT:    %output0 = REDUCE(%3) op=MAX axes=5 : FLOAT[1, 3, 1]
func.func @axes_become_masks(%x: tensor<2x3x4xf32>, %scale: tensor<1x3x4xf32>) -> tensor<1x3x1xf32> {
  %normal = trt.normalization %x, %scale, %scale axis 1 epsilon 0.125 : tensor<2x3x4xf32>, tensor<1x3x4xf32>, tensor<1x3x4xf32> -> tensor<2x3x4xf32>
  %shares = trt.softmax %normal axis 1 : tensor<2x3x4xf32> -> tensor<2x3x4xf32>
  %running = trt.cumulative %shares axis 2 reverse : tensor<2x3x4xf32> -> tensor<2x3x4xf32>
  %result = trt.reduce max %running axes [0, 2] : tensor<2x3x4xf32> -> tensor<1x3x1xf32>
  return %result : tensor<1x3x1xf32>
}

// CHECK-LABEL: network top_k_has_two_outputs
// CHECK-NEXT:    %input0 = INPUT : FLOAT[2, 3, 4]
// CHECK-NEXT:    %output0, %output1 = TOPK(%input0) op=MAX k=2 axes=4 : FLOAT[2, 3, 2], INT32[2, 3, 2]
func.func @top_k_has_two_outputs(%x: tensor<2x3x4xf32>) -> (tensor<2x3x2xf32>, tensor<2x3x2xi32>) {
  %values, %indices = trt.top_k %x k 2 : tensor<2x3x4xf32> -> tensor<2x3x2xf32>, tensor<2x3x2xi32>
  return %values, %indices : tensor<2x3x2xf32>, tensor<2x3x2xi32>
}
