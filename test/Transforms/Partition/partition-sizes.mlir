// RUN: stablehlo-trt-opt %s --partition=xla-ops=reshape --convert-stablehlo-to-trt | filecheck %s

// An engine cannot take a size from XLA, so the op that needs it follows.

// CHECK:      func.func private @xla_0(
// CHECK:        "stablehlo.dynamic_iota"
// CHECK:      func.func private @engine_0(
// CHECK:        trt.elementwise sum
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %size = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %shape = stablehlo.reshape %size : (tensor<i32>) -> tensor<1xi32>
  %ramp = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> tensor<?xf32>
  %sum = stablehlo.add %x, %ramp : tensor<?xf32>
  return %sum : tensor<?xf32>
}
