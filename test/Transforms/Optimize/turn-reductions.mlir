// RUN: stablehlo-trt-opt %s --trt-turn-reductions --canonicalize | filecheck %s

// CHECK-LABEL: func.func @pooling(
// CHECK:         trt.transpose %arg0 {{.+}} -> tensor<8x64x32x32xf16>
// CHECK:         %[[Y:.+]] = trt.reduce sum {{.+}} -> tensor<8x64x1x1xf32>
// CHECK:         trt.reshape %[[Y]] {{.+}} -> tensor<8x1x1x64xf32>
func.func @pooling(%x: tensor<8x32x32x64xf16>) -> tensor<8x1x1x64xf32> {
  %wide = trt.cast %x : tensor<8x32x32x64xf16> -> tensor<8x32x32x64xf32>
  %y = trt.reduce sum %wide axes [1, 2] : tensor<8x32x32x64xf32> -> tensor<8x1x1x64xf32>
  return %y : tensor<8x1x1x64xf32>
}

// CHECK-LABEL: func.func @few_terms_with_another_use(
// CHECK:         trt.transpose
func.func @few_terms_with_another_use(%x: tensor<32x7x7x512xf16>) -> (tensor<32x1x1x512xf32>, tensor<32x7x7x512xf16>) {
  %wide = trt.cast %x : tensor<32x7x7x512xf16> -> tensor<32x7x7x512xf32>
  %y = trt.reduce sum %wide axes [1, 2] : tensor<32x7x7x512xf32> -> tensor<32x1x1x512xf32>
  return %y, %x : tensor<32x1x1x512xf32>, tensor<32x7x7x512xf16>
}

// CHECK-LABEL: func.func @few_terms(
// CHECK-NOT:     trt.transpose
func.func @few_terms(%x: tensor<32x7x7x512xf16>) -> tensor<32x1x1x512xf32> {
  %wide = trt.cast %x : tensor<32x7x7x512xf16> -> tensor<32x7x7x512xf32>
  %y = trt.reduce sum %wide axes [1, 2] : tensor<32x7x7x512xf32> -> tensor<32x1x1x512xf32>
  return %y : tensor<32x1x1x512xf32>
}

// CHECK-LABEL: func.func @small(
// CHECK-NOT:     trt.transpose
func.func @small(%x: tensor<7x32x32x64xf16>) -> tensor<7x1x1x64xf32> {
  %wide = trt.cast %x : tensor<7x32x32x64xf16> -> tensor<7x32x32x64xf32>
  %y = trt.reduce sum %wide axes [1, 2] : tensor<7x32x32x64xf32> -> tensor<7x1x1x64xf32>
  return %y : tensor<7x1x1x64xf32>
}

// CHECK-LABEL: func.func @pixels_last(
// CHECK-NOT:     trt.transpose
func.func @pixels_last(%x: tensor<8x64x32x32xf16>) -> tensor<8x64x1x1xf32> {
  %wide = trt.cast %x : tensor<8x64x32x32xf16> -> tensor<8x64x32x32xf32>
  %y = trt.reduce sum %wide axes [2, 3] : tensor<8x64x32x32xf32> -> tensor<8x64x1x1xf32>
  return %y : tensor<8x64x1x1xf32>
}

// CHECK-LABEL: func.func @one_dimension(
// CHECK-NOT:     trt.transpose
func.func @one_dimension(%x: tensor<8x1024x64xf16>) -> tensor<8x1x64xf32> {
  %wide = trt.cast %x : tensor<8x1024x64xf16> -> tensor<8x1024x64xf32>
  %y = trt.reduce sum %wide axes [1] : tensor<8x1024x64xf32> -> tensor<8x1x64xf32>
  return %y : tensor<8x1x64xf32>
}

// CHECK-LABEL: func.func @dynamic(
// CHECK-NOT:     trt.transpose
func.func @dynamic(%x: tensor<?x128x128x64xf16>) -> tensor<?x1x1x64xf32> {
  %wide = trt.cast %x : tensor<?x128x128x64xf16> -> tensor<?x128x128x64xf32>
  %y = trt.reduce sum %wide axes [1, 2] : tensor<?x128x128x64xf32> -> tensor<?x1x1x64xf32>
  return %y : tensor<?x1x1x64xf32>
}

// CHECK-LABEL: func.func @channels_last_as_a_form(
// CHECK-NOT:     trt.transpose
func.func @channels_last_as_a_form(%x: tensor<8x32x32x64xf16>) -> tensor<8x1x1x64xf32> attributes {trt.forms = {norms = "channels-last"}} {
  %wide = trt.cast %x : tensor<8x32x32x64xf16> -> tensor<8x32x32x64xf32>
  %y = trt.reduce sum %wide axes [1, 2] : tensor<8x32x32x64xf32> -> tensor<8x1x1x64xf32>
  return %y : tensor<8x1x1x64xf32>
}
