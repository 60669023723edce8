// RUN: stablehlo-trt-opt %s --trt-raise-quantization | filecheck %s

// CHECK-LABEL: func.func @fake_quantization(
// CHECK:         %[[CODES:.+]] = trt.quantize %arg0,
// CHECK-NEXT:    %[[X:.+]] = trt.dequantize %[[CODES]],
// CHECK-NEXT:    trt.matrix_multiply %[[X]],
func.func @fake_quantization(%x: tensor<2x4xf32>, %w: tensor<4x4xf32>) -> tensor<2x4xf32> {
  %step = trt.constant dense<0.5> : tensor<1x1xf32>
  %low = trt.constant dense<-128.0> : tensor<1x1xf32>
  %high = trt.constant dense<127.0> : tensor<1x1xf32>
  %d = trt.elementwise div %x, %step : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %r = trt.unary round %d : tensor<2x4xf32> -> tensor<2x4xf32>
  %a = trt.elementwise max %r, %low : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %b = trt.elementwise min %a, %high : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %y = trt.elementwise prod %b, %step : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %z = trt.matrix_multiply %y, %w : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  return %z : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @seven_bits(
// CHECK:         trt.elementwise max %arg0,
// CHECK-NEXT:    %[[CLAMPED:.+]] = trt.elementwise min
// CHECK-NEXT:    trt.quantize %[[CLAMPED]],
func.func @seven_bits(%x: tensor<2x4xf32>, %w: tensor<4x4xf32>) -> tensor<2x4xf32> {
  %step = trt.constant dense<0.5> : tensor<1x1xf32>
  %low = trt.constant dense<-64.0> : tensor<1x1xf32>
  %high = trt.constant dense<63.0> : tensor<1x1xf32>
  %d = trt.elementwise div %x, %step : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %r = trt.unary round %d : tensor<2x4xf32> -> tensor<2x4xf32>
  %a = trt.elementwise max %r, %low : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %b = trt.elementwise min %a, %high : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %y = trt.elementwise prod %b, %step : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %z = trt.matrix_multiply %y, %w : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  return %z : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @unsigned(
// CHECK-NOT:     trt.quantize
// CHECK:         return
func.func @unsigned(%x: tensor<2x4xf32>, %w: tensor<4x4xf32>) -> tensor<2x4xf32> {
  %step = trt.constant dense<0.5> : tensor<1x1xf32>
  %low = trt.constant dense<0.0> : tensor<1x1xf32>
  %high = trt.constant dense<255.0> : tensor<1x1xf32>
  %d = trt.elementwise div %x, %step : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %r = trt.unary round %d : tensor<2x4xf32> -> tensor<2x4xf32>
  %a = trt.elementwise max %r, %low : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %b = trt.elementwise min %a, %high : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %y = trt.elementwise prod %b, %step : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %z = trt.matrix_multiply %y, %w : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  return %z : tensor<2x4xf32>
}

// `trt.quantize` turns NaN into 0.
// CHECK-LABEL: func.func @no_product_follows(
// CHECK-NOT:     trt.quantize
// CHECK:         return
func.func @no_product_follows(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %step = trt.constant dense<0.5> : tensor<1x1xf32>
  %low = trt.constant dense<-128.0> : tensor<1x1xf32>
  %high = trt.constant dense<127.0> : tensor<1x1xf32>
  %d = trt.elementwise div %x, %step : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %r = trt.unary round %d : tensor<2x4xf32> -> tensor<2x4xf32>
  %a = trt.elementwise max %r, %low : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %b = trt.elementwise min %a, %high : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %y = trt.elementwise prod %b, %step : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}
