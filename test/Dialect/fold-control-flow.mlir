// RUN: stablehlo-trt-opt %s --canonicalize | filecheck %s

// CHECK-LABEL: func.func @dynamic_shape(
// CHECK-NOT:     trt.if
// CHECK:         trt.select
func.func @dynamic_shape(%p: tensor<i1>, %x: tensor<?xf32>) -> tensor<?xf32> {
  %y = trt.if %p -> tensor<?xf32> {
    %e = trt.unary exp %x : tensor<?xf32> -> tensor<?xf32>
    trt.yield %e : tensor<?xf32>
  } else {
    trt.yield %x : tensor<?xf32>
  }
  return %y : tensor<?xf32>
}

// CHECK-LABEL: func.func @static_shape(
// CHECK-NEXT:    trt.if
func.func @static_shape(%p: tensor<i1>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %y = trt.if %p -> tensor<4xf32> {
    %e = trt.unary exp %x : tensor<4xf32> -> tensor<4xf32>
    trt.yield %e : tensor<4xf32>
  } else {
    trt.yield %x : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}

// CHECK-LABEL: func.func @a_loop_runs_only_for_its_branch(
// CHECK-NOT:     trt.if
// CHECK:         trt.while
// CHECK:           %[[OTHERWISE:.+]] = trt.unary not %arg0
// CHECK-NEXT:      %[[GOES_ON:.+]] = trt.elementwise and %arg1, %[[OTHERWISE]]
// CHECK-NEXT:      trt.yield %[[GOES_ON]]
// CHECK:         trt.select
func.func @a_loop_runs_only_for_its_branch(%p: tensor<i1>, %q: tensor<i1>, %x: tensor<?xf32>) -> tensor<?xf32> {
  %y = trt.if %p -> tensor<?xf32> {
    trt.yield %x : tensor<?xf32>
  } else {
    %grown = trt.while (%x) : (tensor<?xf32>) -> tensor<?xf32> {
    ^bb0(%last: tensor<?xf32>):
      trt.yield %q : tensor<i1>
    } do {
    ^bb0(%last: tensor<?xf32>):
      %next = trt.unary exp %last : tensor<?xf32> -> tensor<?xf32>
      trt.yield %next : tensor<?xf32>
    }
    trt.yield %grown : tensor<?xf32>
  }
  return %y : tensor<?xf32>
}
