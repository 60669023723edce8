// RUN: stablehlo-trt-opt %s --trt-raise | filecheck %s

// CHECK-LABEL: func.func @relu(
// CHECK-NEXT:    %[[Y:.+]] = trt.activation relu %arg0
// CHECK-NEXT:    return %[[Y]]
func.func @relu(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %zero = trt.constant dense<0.0> : tensor<1x1xf32>
  %y = trt.elementwise max %x, %zero keep_nan : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @another_floor(
// CHECK-NOT:     trt.activation
// CHECK:         return
func.func @another_floor(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %floor = trt.constant dense<0.5> : tensor<1x1xf32>
  %y = trt.elementwise max %x, %floor : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @sigmoid(
// CHECK-NEXT:    %[[Y:.+]] = trt.activation sigmoid %arg0
// CHECK-NEXT:    return %[[Y]]
func.func @sigmoid(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %one = trt.constant dense<1.0> : tensor<1x1xf32>
  %n = trt.unary neg %x : tensor<2x4xf32> -> tensor<2x4xf32>
  %e = trt.unary exp %n : tensor<2x4xf32> -> tensor<2x4xf32>
  %d = trt.elementwise sum %e, %one : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %top = trt.constant dense<1.0> : tensor<1x1xf32>
  %y = trt.elementwise div %top, %d : tensor<1x1xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @sigmoid_with_another_constant(
// CHECK-NOT:     trt.activation
// CHECK:         return
func.func @sigmoid_with_another_constant(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %one = trt.constant dense<2.0> : tensor<1x1xf32>
  %n = trt.unary neg %x : tensor<2x4xf32> -> tensor<2x4xf32>
  %e = trt.unary exp %n : tensor<2x4xf32> -> tensor<2x4xf32>
  %d = trt.elementwise sum %e, %one : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %top = trt.constant dense<1.0> : tensor<1x1xf32>
  %y = trt.elementwise div %top, %d : tensor<1x1xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @sigmoid_whose_power_is_used(
// CHECK-NOT:     trt.activation
// CHECK:         return
func.func @sigmoid_whose_power_is_used(%x: tensor<2x4xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>) {
  %one = trt.constant dense<1.0> : tensor<1x1xf32>
  %n = trt.unary neg %x : tensor<2x4xf32> -> tensor<2x4xf32>
  %e = trt.unary exp %n : tensor<2x4xf32> -> tensor<2x4xf32>
  %d = trt.elementwise sum %e, %one : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %top = trt.constant dense<1.0> : tensor<1x1xf32>
  %y = trt.elementwise div %top, %d : tensor<1x1xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  return %y, %e : tensor<2x4xf32>, tensor<2x4xf32>
}

// CHECK-LABEL: func.func @softsign(
// CHECK-NEXT:    %[[Y:.+]] = trt.activation softsign %arg0
// CHECK-NEXT:    return %[[Y]]
func.func @softsign(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %one = trt.constant dense<1.0> : tensor<1x1xf32>
  %a = trt.unary abs %x : tensor<2x4xf32> -> tensor<2x4xf32>
  %d = trt.elementwise sum %a, %one : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %y = trt.elementwise div %x, %d : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @softsign_of_two_tensors(
// CHECK-NOT:     trt.activation
// CHECK:         return
func.func @softsign_of_two_tensors(%x: tensor<2x4xf32>, %z: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %one = trt.constant dense<1.0> : tensor<1x1xf32>
  %a = trt.unary abs %z : tensor<2x4xf32> -> tensor<2x4xf32>
  %d = trt.elementwise sum %a, %one : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %y = trt.elementwise div %x, %d : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @leaky_relu(
// CHECK-NEXT:    %[[Y:.+]] = trt.activation leaky_relu %arg0 alpha 2.5
// CHECK-NEXT:    return %[[Y]]
func.func @leaky_relu(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %zero = trt.constant dense<0.0> : tensor<1x1xf32>
  %a = trt.constant dense<0.25> : tensor<1x1xf32>
  %p = trt.elementwise greater %x, %zero : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xi1>
  %s = trt.elementwise prod %x, %a : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %y = trt.select %p, %x, %s : tensor<2x4xi1>, tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @leaky_relu_with_a_steep_slope(
// CHECK-NOT:     trt.activation
// CHECK:         return
func.func @leaky_relu_with_a_steep_slope(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %zero = trt.constant dense<0.0> : tensor<1x1xf32>
  %a = trt.constant dense<2.0> : tensor<1x1xf32>
  %p = trt.elementwise greater %x, %zero : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xi1>
  %s = trt.elementwise prod %x, %a : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %y = trt.select %p, %x, %s : tensor<2x4xi1>, tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @gelu(
// CHECK-NEXT:    %[[Y:.+]] = trt.activation gelu_erf %arg0
// CHECK-NEXT:    return %[[Y]]
func.func @gelu(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %root = trt.constant dense<0.707106769> : tensor<1x1xf32>
  %one = trt.constant dense<1.0> : tensor<1x1xf32>
  %half = trt.constant dense<0.5> : tensor<1x1xf32>
  %z = trt.elementwise prod %x, %root : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %e = trt.unary erf %z : tensor<2x4xf32> -> tensor<2x4xf32>
  %gate = trt.elementwise sum %e, %one : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %h = trt.elementwise prod %x, %half : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %y = trt.elementwise prod %h, %gate : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @gelu_with_another_root(
// CHECK-NOT:     trt.activation
// CHECK:         return
func.func @gelu_with_another_root(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %root = trt.constant dense<0.7> : tensor<1x1xf32>
  %one = trt.constant dense<1.0> : tensor<1x1xf32>
  %half = trt.constant dense<0.5> : tensor<1x1xf32>
  %z = trt.elementwise prod %x, %root : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %e = trt.unary erf %z : tensor<2x4xf32> -> tensor<2x4xf32>
  %gate = trt.elementwise sum %e, %one : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %h = trt.elementwise prod %x, %half : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %y = trt.elementwise prod %h, %gate : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @gelu_with_another_half(
// CHECK-NOT:     trt.activation
// CHECK:         return
func.func @gelu_with_another_half(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %root = trt.constant dense<0.707106769> : tensor<1x1xf32>
  %one = trt.constant dense<1.0> : tensor<1x1xf32>
  %half = trt.constant dense<0.25> : tensor<1x1xf32>
  %z = trt.elementwise prod %x, %root : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %e = trt.unary erf %z : tensor<2x4xf32> -> tensor<2x4xf32>
  %gate = trt.elementwise sum %e, %one : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %h = trt.elementwise prod %x, %half : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %y = trt.elementwise prod %h, %gate : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @gate_of_another_tensor(
// CHECK-NOT:     trt.activation
// CHECK:         return
func.func @gate_of_another_tensor(%x: tensor<2x4xf32>, %other: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %root = trt.constant dense<0.707106769> : tensor<1x1xf32>
  %one = trt.constant dense<1.0> : tensor<1x1xf32>
  %half = trt.constant dense<0.5> : tensor<1x1xf32>
  %z = trt.elementwise prod %other, %root : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %e = trt.unary erf %z : tensor<2x4xf32> -> tensor<2x4xf32>
  %gate = trt.elementwise sum %e, %one : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %h = trt.elementwise prod %x, %half : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %y = trt.elementwise prod %h, %gate : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @gelu_whose_gate_is_used(
// CHECK-NOT:     trt.activation
// CHECK:         return
func.func @gelu_whose_gate_is_used(%x: tensor<2x4xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>) {
  %root = trt.constant dense<0.707106769> : tensor<1x1xf32>
  %one = trt.constant dense<1.0> : tensor<1x1xf32>
  %half = trt.constant dense<0.5> : tensor<1x1xf32>
  %z = trt.elementwise prod %x, %root : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %e = trt.unary erf %z : tensor<2x4xf32> -> tensor<2x4xf32>
  %gate = trt.elementwise sum %e, %one : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %h = trt.elementwise prod %x, %half : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %y = trt.elementwise prod %h, %gate : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  return %y, %gate : tensor<2x4xf32>, tensor<2x4xf32>
}

// CHECK-LABEL: func.func @gelu_by_tanh(
// CHECK-NEXT:    %[[Y:.+]] = trt.activation gelu_tanh %arg0
// CHECK-NEXT:    return %[[Y]]
func.func @gelu_by_tanh(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %k = trt.constant dense<0.044715> : tensor<1x1xf32>
  %s = trt.constant dense<0.797884583> : tensor<1x1xf32>
  %one = trt.constant dense<1.0> : tensor<1x1xf32>
  %half = trt.constant dense<0.5> : tensor<1x1xf32>
  %x2 = trt.elementwise prod %x, %x : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  %x3 = trt.elementwise prod %x2, %x : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  %c = trt.elementwise prod %x3, %k : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %p = trt.elementwise sum %x, %c : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  %z = trt.elementwise prod %p, %s : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %t = trt.activation tanh %z : tensor<2x4xf32> -> tensor<2x4xf32>
  %g = trt.elementwise sum %t, %one : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %h = trt.elementwise prod %g, %half : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %y = trt.elementwise prod %x, %h : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @gelu_with_another_cubic(
// CHECK-NOT:     gelu
// CHECK:         return
func.func @gelu_with_another_cubic(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %k = trt.constant dense<0.05> : tensor<1x1xf32>
  %s = trt.constant dense<0.797884583> : tensor<1x1xf32>
  %one = trt.constant dense<1.0> : tensor<1x1xf32>
  %half = trt.constant dense<0.5> : tensor<1x1xf32>
  %x2 = trt.elementwise prod %x, %x : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  %x3 = trt.elementwise prod %x2, %x : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  %c = trt.elementwise prod %x3, %k : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %p = trt.elementwise sum %x, %c : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  %z = trt.elementwise prod %p, %s : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %t = trt.activation tanh %z : tensor<2x4xf32> -> tensor<2x4xf32>
  %g = trt.elementwise sum %t, %one : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %h = trt.elementwise prod %g, %half : tensor<2x4xf32>, tensor<1x1xf32> -> tensor<2x4xf32>
  %y = trt.elementwise prod %x, %h : tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @repeated_pixels(
// CHECK:         trt.resize {{.+}} : tensor<1x2x3x4xf32> -> tensor<1x2x6x8xf32>
func.func @repeated_pixels(%x: tensor<1x2x3x1x4x1xf32>) -> tensor<1x2x6x8xf32> {
  %b = trt.broadcast %x : tensor<1x2x3x1x4x1xf32> -> tensor<1x2x3x2x4x2xf32>
  %y = trt.reshape %b : tensor<1x2x3x2x4x2xf32> -> tensor<1x2x6x8xf32>
  return %y : tensor<1x2x6x8xf32>
}

// This tiles each row, where a resize repeats each pixel.
// CHECK-LABEL: func.func @repeated_rows(
// CHECK-NOT:     trt.resize
// CHECK:         return
func.func @repeated_rows(%x: tensor<1x2x3x1x4xf32>) -> tensor<1x2x3x8xf32> {
  %b = trt.broadcast %x : tensor<1x2x3x1x4xf32> -> tensor<1x2x3x2x4xf32>
  %y = trt.reshape %b : tensor<1x2x3x2x4xf32> -> tensor<1x2x3x8xf32>
  return %y : tensor<1x2x3x8xf32>
}

// Positions this large are not exact in the layer's arithmetic.
// CHECK-LABEL: func.func @repeated_pixels_of_a_long_row(
// CHECK-NOT:     trt.resize
// CHECK:         return
func.func @repeated_pixels_of_a_long_row(%x: tensor<1x2x524289x1xf32>) -> tensor<1x2x1048578xf32> {
  %b = trt.broadcast %x : tensor<1x2x524289x1xf32> -> tensor<1x2x524289x2xf32>
  %y = trt.reshape %b : tensor<1x2x524289x2xf32> -> tensor<1x2x1048578xf32>
  return %y : tensor<1x2x1048578xf32>
}
