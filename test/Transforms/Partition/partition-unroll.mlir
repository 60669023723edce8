// RUN: sed -e s/LIMIT/3/ -e s/STEP/1/ -e s/STACK/%%weights/ %s | stablehlo-trt-opt --partition="fastest=true regions=true" | filecheck %s
// RUN: sed -e s/LIMIT/3/ -e s/STEP/1/ -e s/STACK/%%weights/ %s | stablehlo-trt-opt --partition=regions=true | filecheck %s --check-prefix=LOOP

// Too many trips, another step, and weights that are no constant:
// RUN: sed -e s/LIMIT/1000/ -e s/STEP/1/ -e s/STACK/%%weights/ %s | stablehlo-trt-opt --partition="fastest=true regions=true" | filecheck %s --check-prefix=LOOP
// RUN: sed -e s/LIMIT/3/ -e s/STEP/2/ -e s/STACK/%%weights/ %s | stablehlo-trt-opt --partition="fastest=true regions=true" | filecheck %s --check-prefix=LOOP
// RUN: sed -e s/LIMIT/3/ -e s/STEP/1/ -e s/STACK/%%given/ %s | stablehlo-trt-opt --partition="fastest=true regions=true" | filecheck %s --check-prefix=LOOP

// CHECK:         func.func private @engine_0(
// CHECK-COUNT-3:   stablehlo.dot_general
// CHECK-NEXT:      return
// CHECK-NOT:     func.func

// LOOP: stablehlo.while
func.func @main(%x: tensor<4x64xf32>, %given: tensor<3x64x64xf32>) -> tensor<4x64xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %step = stablehlo.constant dense<STEP> : tensor<i32>
  %limit = stablehlo.constant dense<LIMIT> : tensor<i32>
  %weights = stablehlo.constant dense<2.0> : tensor<3x64x64xf32>
  %looped:3 = stablehlo.while(%all = STACK, %i = %zero, %y = %x) : tensor<3x64x64xf32>, tensor<i32>, tensor<4x64xf32> cond {
    %more = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %step : tensor<i32>
    %slice = stablehlo.dynamic_slice %all, %i, %zero, %zero, sizes = [1, 64, 64] : (tensor<3x64x64xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<1x64x64xf32>
    %weight = stablehlo.reshape %slice : (tensor<1x64x64xf32>) -> tensor<64x64xf32>
    %product = stablehlo.dot_general %y, %weight, contracting_dims = [1] x [0] : (tensor<4x64xf32>, tensor<64x64xf32>) -> tensor<4x64xf32>
    stablehlo.return %all, %next, %product : tensor<3x64x64xf32>, tensor<i32>, tensor<4x64xf32>
  }
  return %looped#2 : tensor<4x64xf32>
}
