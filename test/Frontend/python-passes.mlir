// RUN: stablehlo-trt-opt %s --load-passes %S/Inputs/leaky_relu.py \
// RUN:   --prepare --lower-leaky-relu --convert-stablehlo-to-trt | filecheck %s

// CHECK-LABEL: func.func @python_pattern_runs_between_other_passes(
// CHECK-SAME:    %[[X:.+]]: tensor<2x3xf32>)
// CHECK:         %[[ABS:.+]] = trt.unary abs %[[X]]
// CHECK:         %[[LEAKY:.+]] = trt.activation leaky_relu %[[ABS]] alpha 2.500000e-01
// CHECK:         return %[[LEAKY]]
func.func @python_pattern_runs_between_other_passes(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %abs = stablehlo.abs %x : tensor<2x3xf32>
  %leaky = stablehlo.custom_call @my.leaky_relu(%abs) {slope = 0.25 : f32} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return %leaky : tensor<2x3xf32>
}
