// RUN: stablehlo-trt-opt %s --trt-widen-accumulation | filecheck %s
// RUN: stablehlo-trt-opt %s --trt-widen-accumulation=f16-accumulation=1 | filecheck %s --check-prefix=NARROW

// NARROW-NOT: {{f32|precision}}

// CHECK-LABEL: func.func @each_product_has_its_own_casts(
// CHECK-NEXT:    %[[X:.+]] = trt.cast %arg0
// CHECK-NEXT:    %[[W:.+]] = trt.cast %arg1
// CHECK-NEXT:    %[[P:.+]] = trt.matrix_multiply %[[X]], %[[W]] : tensor<2x4xf32>
// CHECK-NEXT:    trt.cast %[[P]] : tensor<2x4xf32> -> tensor<2x4xf16>
// CHECK-NEXT:    trt.cast %arg0
func.func @each_product_has_its_own_casts(%x: tensor<2x4xf16>, %w: tensor<4x4xf16>) -> (tensor<2x4xf16>, tensor<2x4xf16>) {
  %y = trt.matrix_multiply %x, %w precision wide : tensor<2x4xf16>, tensor<4x4xf16> -> tensor<2x4xf16>
  %z = trt.matrix_multiply %x, %w precision wide : tensor<2x4xf16>, tensor<4x4xf16> -> tensor<2x4xf16>
  return %y, %z : tensor<2x4xf16>, tensor<2x4xf16>
}

// CHECK-LABEL: func.func @native(
// CHECK-NEXT:    %[[Y:.+]] = trt.matrix_multiply %arg0, %arg1 :
// CHECK-NEXT:    return %[[Y]]
func.func @native(%x: tensor<2x4xf16>, %w: tensor<4x4xf16>) -> tensor<2x4xf16> {
  %y = trt.matrix_multiply %x, %w : tensor<2x4xf16>, tensor<4x4xf16> -> tensor<2x4xf16>
  return %y : tensor<2x4xf16>
}

// CHECK-LABEL: func.func @bf16_sums_widely_anyway(
// CHECK-NEXT:    %[[Y:.+]] = trt.matrix_multiply %arg0, %arg1 :
// CHECK-NEXT:    return %[[Y]]
func.func @bf16_sums_widely_anyway(%x: tensor<2x4xbf16>, %w: tensor<4x4xbf16>) -> tensor<2x4xbf16> {
  %y = trt.matrix_multiply %x, %w precision wide : tensor<2x4xbf16>, tensor<4x4xbf16> -> tensor<2x4xbf16>
  return %y : tensor<2x4xbf16>
}

// CHECK-LABEL: func.func @gelu(
// CHECK:         trt.activation gelu_erf {{.+}} : tensor<2x4xf32>
func.func @gelu(%x: tensor<2x4xf16>) -> tensor<2x4xf16> {
  %y = trt.activation gelu_erf %x : tensor<2x4xf16> -> tensor<2x4xf16>
  return %y : tensor<2x4xf16>
}
