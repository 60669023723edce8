// RUN: stablehlo-trt-opt %s --print-network | filecheck %s

// CHECK-LABEL: network kinds_reach_their_layers
// CHECK-NEXT:    %input0 = INPUT : FLOAT[2, 3]
// CHECK-NEXT:    %input1 = INPUT : FLOAT[1, 3]
// CHECK-NEXT:    %0 = UNARY(%input0) op=SQRT : FLOAT[2, 3]
// CHECK-NEXT:    %1 = ACTIVATION(%0) type=LEAKY_RELU alpha=0.25 : FLOAT[2, 3]
// CHECK-NEXT:    %2 = ELEMENTWISE(%1, %input1) op=LESS : BOOL[2, 3]
// CHECK-NEXT:    %output0 = SELECT(%2, %input0, %input1) : FLOAT[2, 3]
func.func @kinds_reach_their_layers(%x: tensor<2x3xf32>, %row: tensor<1x3xf32>) -> tensor<2x3xf32> {
  %root = trt.unary sqrt %x : tensor<2x3xf32> -> tensor<2x3xf32>
  %leaky = trt.activation leaky_relu %root alpha 0.25 : tensor<2x3xf32> -> tensor<2x3xf32>
  %small = trt.elementwise less %leaky, %row : tensor<2x3xf32>, tensor<1x3xf32> -> tensor<2x3xi1>
  %result = trt.select %small, %x, %row : tensor<2x3xi1>, tensor<2x3xf32>, tensor<1x3xf32> -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}
