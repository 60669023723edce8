// RUN: stablehlo-trt-opt %s --trt-legalize | filecheck %s

// CHECK-LABEL: func.func @small_softmaxes(
// CHECK:         %[[ROW:.+]] = trt.shuffle {{.+}} -> tensor<1x16xf32>
// CHECK:         %[[STORED:.+]] = trt.scatter %[[ROW]], %{{.+}}, %[[ROW]] :
// CHECK-NEXT:    trt.shuffle %[[STORED]] : tensor<1x16xf32> -> tensor<4x4xf32>
func.func @small_softmaxes(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %y = trt.softmax %x axis 0 : tensor<4x4xf32> -> tensor<4x4xf32>
  %z = trt.softmax %y axis 1 : tensor<4x4xf32> -> tensor<4x4xf32>
  return %z : tensor<4x4xf32>
}

// CHECK-LABEL: func.func @large_softmaxes(
// CHECK-NOT:     trt.scatter
func.func @large_softmaxes(%x: tensor<7x7xf32>) -> tensor<7x7xf32> {
  %y = trt.softmax %x axis 0 : tensor<7x7xf32> -> tensor<7x7xf32>
  %z = trt.softmax %y axis 1 : tensor<7x7xf32> -> tensor<7x7xf32>
  return %z : tensor<7x7xf32>
}

// CHECK-LABEL: func.func @many_reads_of_few_ops(
// CHECK-NOT:     trt.scatter
func.func @many_reads_of_few_ops(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %y = trt.unary sin %x : tensor<4x4xf32> -> tensor<4x4xf32>
  %z = trt.softmax %y axis 1 : tensor<4x4xf32> -> tensor<4x4xf32>
  return %z : tensor<4x4xf32>
}

// CHECK-LABEL: func.func @each_iteration_doubles_the_reads(
// CHECK:         trt.for
// CHECK:           %[[STORED:.+]] = trt.scatter
// CHECK-NEXT:      %[[NEXT:.+]] = trt.shuffle %[[STORED]]
// CHECK-NEXT:      trt.yield %[[NEXT]]
func.func @each_iteration_doubles_the_reads(%x: tensor<8xf32>, %n: tensor<i64>) -> tensor<8xf32> {
  %y = trt.for %n carry (%x) over () : (tensor<i64>, tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%last: tensor<8xf32>):
    %reversed = trt.slice %last start [7] stride [-1] : tensor<8xf32> -> tensor<8xf32>
    %next = trt.elementwise sum %last, %reversed : tensor<8xf32>, tensor<8xf32> -> tensor<8xf32>
    trt.yield %next : tensor<8xf32>
  }
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func.func @each_iteration_reads_once(
// CHECK-NOT:     trt.scatter
func.func @each_iteration_reads_once(%x: tensor<8xf32>, %n: tensor<i64>) -> tensor<8xf32> {
  %y = trt.for %n carry (%x) over () : (tensor<i64>, tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%last: tensor<8xf32>):
    %reversed = trt.slice %last start [7] stride [-1] : tensor<8xf32> -> tensor<8xf32>
    %next = trt.elementwise prod %reversed, %reversed : tensor<8xf32>, tensor<8xf32> -> tensor<8xf32>
    trt.yield %next : tensor<8xf32>
  }
  return %y : tensor<8xf32>
}
