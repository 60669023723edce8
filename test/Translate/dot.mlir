// RUN: stablehlo-trt-opt %s --print-network | filecheck %s

// CHECK-LABEL: network transposition_is_the_layers_own
// CHECK-NEXT:    %input0 = INPUT : FLOAT[2, 3]
// CHECK-NEXT:    %input1 = INPUT : FLOAT[4, 3]
// CHECK-NEXT:    %output0 = MATRIX_MULTIPLY(%input0, %input1) op0=NONE op1=TRANSPOSE : FLOAT[2, 4]
func.func @transposition_is_the_layers_own(%x: tensor<2x3xf32>, %y: tensor<4x3xf32>) -> tensor<2x4xf32> {
  %result = trt.matrix_multiply %x, %y transposed : tensor<2x3xf32>, tensor<4x3xf32> -> tensor<2x4xf32>
  return %result : tensor<2x4xf32>
}

// CHECK-LABEL: network attention_takes_its_mask
// CHECK-NEXT:    %input0 = INPUT : HALF[1, 2, 4, 8]
// CHECK-NEXT:    %input1 = INPUT : BOOL[1, 1, 4, 4]
// CHECK-NEXT:    %0 = ATTENTION_INPUT(%input0, %input0, %input0, %input1) : HALF[1, 2, 4, 8]
// CHECK-NEXT:    %output0 = ATTENTION_OUTPUT(%0) : HALF[1, 2, 4, 8]
func.func @attention_takes_its_mask(%q: tensor<1x2x4x8xf16>, %mask: tensor<1x1x4x4xi1>) -> tensor<1x2x4x8xf16> {
  %result = trt.attention %q, %q, %q mask %mask : tensor<1x2x4x8xf16>, tensor<1x2x4x8xf16>, tensor<1x2x4x8xf16>, tensor<1x1x4x4xi1> -> tensor<1x2x4x8xf16>
  return %result : tensor<1x2x4x8xf16>
}

// CHECK-LABEL: network wide_attention_multiplies_in_f32
// CHECK:         MATRIX_MULTIPLY{{.+}} op1=TRANSPOSE : FLOAT[1, 2, 4, 4]
// CHECK:         SELECT(%input1, {{.+}} : HALF[1, 2, 4, 4]
// CHECK-NEXT:    SOFTMAX
// CHECK:         MATRIX_MULTIPLY{{.+}} op1=NONE : FLOAT[1, 2, 4, 8]
// CHECK-NEXT:    %output0 = CAST{{.+}} : HALF[1, 2, 4, 8]
func.func @wide_attention_multiplies_in_f32(%q: tensor<1x2x4x8xf16>, %mask: tensor<1x1x4x4xi1>) -> tensor<1x2x4x8xf16> {
  %result = trt.attention %q, %q, %q mask %mask precision wide : tensor<1x2x4x8xf16>, tensor<1x2x4x8xf16>, tensor<1x2x4x8xf16>, tensor<1x1x4x4xi1> -> tensor<1x2x4x8xf16>
  return %result : tensor<1x2x4x8xf16>
}
