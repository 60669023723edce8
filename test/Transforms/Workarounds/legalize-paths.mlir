// RUN: stablehlo-trt-opt %s --trt-legalize | filecheck %s

// CHECK-LABEL: func.func @each_op_doubles_the_paths(
// CHECK-COUNT-16: trt.elementwise sum
// CHECK:         trt.scatter
// CHECK-COUNT-5: trt.elementwise sum
// CHECK-NEXT:    trt.softmax
func.func @each_op_doubles_the_paths(%x0: tensor<8x16xf32>) -> tensor<8x16xf32> {
  %x1 = trt.elementwise sum %x0, %x0 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x2 = trt.elementwise sum %x1, %x1 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x3 = trt.elementwise sum %x2, %x2 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x4 = trt.elementwise sum %x3, %x3 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x5 = trt.elementwise sum %x4, %x4 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x6 = trt.elementwise sum %x5, %x5 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x7 = trt.elementwise sum %x6, %x6 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x8 = trt.elementwise sum %x7, %x7 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x9 = trt.elementwise sum %x8, %x8 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x10 = trt.elementwise sum %x9, %x9 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x11 = trt.elementwise sum %x10, %x10 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x12 = trt.elementwise sum %x11, %x11 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x13 = trt.elementwise sum %x12, %x12 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x14 = trt.elementwise sum %x13, %x13 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x15 = trt.elementwise sum %x14, %x14 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x16 = trt.elementwise sum %x15, %x15 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x17 = trt.elementwise sum %x16, %x16 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x18 = trt.elementwise sum %x17, %x17 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x19 = trt.elementwise sum %x18, %x18 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x20 = trt.elementwise sum %x19, %x19 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %x21 = trt.elementwise sum %x20, %x20 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
  %y = trt.softmax %x21 axis 1 : tensor<8x16xf32> -> tensor<8x16xf32>
  return %y : tensor<8x16xf32>
}

// CHECK-LABEL: func.func @unrolled_iterations(
// CHECK:         trt.for
// CHECK:           trt.scatter
// CHECK:           trt.yield
func.func @unrolled_iterations(%x: tensor<8x16xf32>) -> tensor<8x16xf32> {
  %n = trt.constant dense<12> : tensor<i64>
  %y = trt.for %n carry (%x) over () : (tensor<i64>, tensor<8x16xf32>) -> tensor<8x16xf32> {
  ^bb0(%x0: tensor<8x16xf32>):
    %x1 = trt.elementwise sum %x0, %x0 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
    %x2 = trt.elementwise sum %x1, %x1 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
    trt.yield %x2 : tensor<8x16xf32>
  }
  %z = trt.softmax %y axis 1 : tensor<8x16xf32> -> tensor<8x16xf32>
  return %z : tensor<8x16xf32>
}

// CHECK-LABEL: func.func @few_iterations(
// CHECK-NOT:     trt.scatter
func.func @few_iterations(%x: tensor<8x16xf32>) -> tensor<8x16xf32> {
  %n = trt.constant dense<9> : tensor<i64>
  %y = trt.for %n carry (%x) over () : (tensor<i64>, tensor<8x16xf32>) -> tensor<8x16xf32> {
  ^bb0(%x0: tensor<8x16xf32>):
    %x1 = trt.elementwise sum %x0, %x0 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
    %x2 = trt.elementwise sum %x1, %x1 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
    trt.yield %x2 : tensor<8x16xf32>
  }
  %z = trt.softmax %y axis 1 : tensor<8x16xf32> -> tensor<8x16xf32>
  return %z : tensor<8x16xf32>
}

// CHECK-LABEL: func.func @no_reduction(
// CHECK-NOT:     trt.scatter
func.func @no_reduction(%x: tensor<8x16xf32>) -> tensor<8x16xf32> {
  %n = trt.constant dense<12> : tensor<i64>
  %y = trt.for %n carry (%x) over () : (tensor<i64>, tensor<8x16xf32>) -> tensor<8x16xf32> {
  ^bb0(%x0: tensor<8x16xf32>):
    %x1 = trt.elementwise sum %x0, %x0 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
    %x2 = trt.elementwise sum %x1, %x1 : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x16xf32>
    trt.yield %x2 : tensor<8x16xf32>
  }
  return %y : tensor<8x16xf32>
}
