// RUN: stablehlo-trt-opt %s --trt-fold-into-weights | filecheck %s

// CHECK-LABEL: func.func @batch_norm(
// CHECK:         %[[KERNEL:.+]] = trt.elementwise prod {{.+}} -> tensor<2x2x1x1xf32>
// CHECK:         %[[Y:.+]] = trt.convolution %arg0, %[[KERNEL]] bias
// CHECK-NEXT:    return %[[Y]]
func.func @batch_norm(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x3x3xf32> {
  %k = trt.constant dense_resource<kernel> : tensor<2x2x1x1xf32>
  %s = trt.constant dense_resource<scale> : tensor<1x2x1x1xf32>
  %b = trt.constant dense_resource<shift> : tensor<1x2x1x1xf32>
  %c = trt.convolution %x, %k stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 : tensor<1x2x3x3xf32>, tensor<2x2x1x1xf32> -> tensor<1x2x3x3xf32>
  %m = trt.elementwise prod %c, %s : tensor<1x2x3x3xf32>, tensor<1x2x1x1xf32> -> tensor<1x2x3x3xf32>
  %y = trt.elementwise sum %m, %b : tensor<1x2x3x3xf32>, tensor<1x2x1x1xf32> -> tensor<1x2x3x3xf32>
  return %y : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: func.func @convolution_that_is_used(
// CHECK:         %[[C:.+]] = trt.convolution
// CHECK-NEXT:    trt.elementwise prod %[[C]]
func.func @convolution_that_is_used(%x: tensor<1x2x3x3xf32>) -> (tensor<1x2x3x3xf32>, tensor<1x2x3x3xf32>) {
  %k = trt.constant dense_resource<kernel> : tensor<2x2x1x1xf32>
  %s = trt.constant dense_resource<scale> : tensor<1x2x1x1xf32>
  %b = trt.constant dense_resource<shift> : tensor<1x2x1x1xf32>
  %c = trt.convolution %x, %k stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 : tensor<1x2x3x3xf32>, tensor<2x2x1x1xf32> -> tensor<1x2x3x3xf32>
  %m = trt.elementwise prod %c, %s : tensor<1x2x3x3xf32>, tensor<1x2x1x1xf32> -> tensor<1x2x3x3xf32>
  %y = trt.elementwise sum %m, %b : tensor<1x2x3x3xf32>, tensor<1x2x1x1xf32> -> tensor<1x2x3x3xf32>
  return %y, %c : tensor<1x2x3x3xf32>, tensor<1x2x3x3xf32>
}

// CHECK-LABEL: func.func @kernel_from_an_argument(
// CHECK:         %[[C:.+]] = trt.convolution %arg0, %arg1 stride
// CHECK-NEXT:    trt.elementwise prod %[[C]]
func.func @kernel_from_an_argument(%x: tensor<1x2x3x3xf32>, %k: tensor<2x2x1x1xf32>) -> tensor<1x2x3x3xf32> {
  %s = trt.constant dense_resource<scale> : tensor<1x2x1x1xf32>
  %b = trt.constant dense_resource<shift> : tensor<1x2x1x1xf32>
  %c = trt.convolution %x, %k stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 : tensor<1x2x3x3xf32>, tensor<2x2x1x1xf32> -> tensor<1x2x3x3xf32>
  %m = trt.elementwise prod %c, %s : tensor<1x2x3x3xf32>, tensor<1x2x1x1xf32> -> tensor<1x2x3x3xf32>
  %y = trt.elementwise sum %m, %b : tensor<1x2x3x3xf32>, tensor<1x2x1x1xf32> -> tensor<1x2x3x3xf32>
  return %y : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: func.func @scale_by_pixel(
// CHECK:         %[[C:.+]] = trt.convolution
// CHECK-NEXT:    trt.elementwise prod %[[C]]
func.func @scale_by_pixel(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x3x3xf32> {
  %k = trt.constant dense_resource<kernel> : tensor<2x2x1x1xf32>
  %s = trt.constant dense_resource<pixels> : tensor<1x1x3x3xf32>
  %c = trt.convolution %x, %k stride [1, 1] pre [0, 0] post [0, 0] dilation [1, 1] groups 1 : tensor<1x2x3x3xf32>, tensor<2x2x1x1xf32> -> tensor<1x2x3x3xf32>
  %y = trt.elementwise prod %c, %s : tensor<1x2x3x3xf32>, tensor<1x1x3x3xf32> -> tensor<1x2x3x3xf32>
  return %y : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: func.func @scale_by_column(
// CHECK:         %[[W:.+]] = trt.elementwise prod {{.+}} -> tensor<4x4xf32>
// CHECK-NEXT:    %[[P:.+]] = trt.matrix_multiply %arg0, %[[W]]
// CHECK-NEXT:    %[[Y:.+]] = trt.elementwise sum %[[P]]
// CHECK-NEXT:    return %[[Y]]
func.func @scale_by_column(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %w = trt.constant dense_resource<matrix> : tensor<4x4xf32>
  %b = trt.constant dense_resource<bias> : tensor<1x4xf32>
  %s = trt.constant dense_resource<columns> : tensor<1x4xf32>
  %p = trt.matrix_multiply %x, %w : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  %q = trt.elementwise sum %p, %b : tensor<2x4xf32>, tensor<1x4xf32> -> tensor<2x4xf32>
  %y = trt.elementwise prod %q, %s : tensor<2x4xf32>, tensor<1x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @scale_by_row(
// CHECK:         %[[P:.+]] = trt.matrix_multiply
// CHECK-NEXT:    trt.elementwise prod %[[P]]
func.func @scale_by_row(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %w = trt.constant dense_resource<matrix> : tensor<4x4xf32>
  %s = trt.constant dense_resource<rows> : tensor<2x1xf32>
  %p = trt.matrix_multiply %x, %w : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  %y = trt.elementwise prod %p, %s : tensor<2x4xf32>, tensor<2x1xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @product_as_the_divisor(
// CHECK:         %[[P:.+]] = trt.matrix_multiply
// CHECK-NEXT:    trt.elementwise div %{{.+}}, %[[P]]
func.func @product_as_the_divisor(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %w = trt.constant dense_resource<matrix> : tensor<4x4xf32>
  %s = trt.constant dense_resource<columns> : tensor<1x4xf32>
  %p = trt.matrix_multiply %x, %w : tensor<2x4xf32>, tensor<4x4xf32> -> tensor<2x4xf32>
  %y = trt.elementwise div %s, %p : tensor<1x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @affine_norm(
// CHECK-NEXT:    %[[Y:.+]] = trt.normalization %arg0, %arg1, %arg2
// CHECK-NEXT:    return %[[Y]]
func.func @affine_norm(%x: tensor<2x4xf32>, %scale: tensor<1x4xf32>, %shift: tensor<1x4xf32>) -> tensor<2x4xf32> {
  %one = trt.constant dense<1.0> : tensor<1x4xf32>
  %zero = trt.constant dense<0.0> : tensor<1x4xf32>
  %n = trt.normalization %x, %one, %zero axis 1 epsilon 0.125 : tensor<2x4xf32>, tensor<1x4xf32>, tensor<1x4xf32> -> tensor<2x4xf32>
  %m = trt.elementwise prod %n, %scale : tensor<2x4xf32>, tensor<1x4xf32> -> tensor<2x4xf32>
  %y = trt.elementwise sum %m, %shift : tensor<2x4xf32>, tensor<1x4xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}
