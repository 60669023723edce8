// RUN: stablehlo-trt-opt %s --print-network | filecheck %s

// CHECK-LABEL: network scales_lie_along_their_axis
// CHECK-NEXT:    %input0 = INPUT : FLOAT[2, 3]
// CHECK-NEXT:    %0 = CONSTANT() : FLOAT[2]
// CHECK-NEXT:    %1 = QUANTIZE(%input0, %0) axis=0 : INT8[2, 3]
// CHECK-NEXT:    %output0 = DEQUANTIZE(%1, %0) axis=0 : FLOAT[2, 3]
func.func @scales_lie_along_their_axis(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %steps = trt.constant dense<[0.5, 0.25]> : tensor<2xf32>
  %codes = trt.quantize %x, %steps axis 0 : tensor<2x3xf32>, tensor<2xf32> -> tensor<2x3xi8>
  %result = trt.dequantize %codes, %steps axis 0 : tensor<2x3xi8>, tensor<2xf32> -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}
