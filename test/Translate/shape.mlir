// RUN: stablehlo-trt-opt %s --print-network | filecheck %s

// CHECK-LABEL: network shuffle_transposes_twice
// CHECK-NEXT:    %input0 = INPUT : FLOAT[2, 3, 4]
// CHECK-NEXT:    %output0 = SHUFFLE(%input0) first_transpose=[2, 0, 1] second_transpose=[1, 0] : FLOAT[6, 4]
func.func @shuffle_transposes_twice(%x: tensor<2x3x4xf32>) -> tensor<6x4xf32> {
  %result = trt.shuffle %x first [2, 0, 1] second [1, 0] : tensor<2x3x4xf32> -> tensor<6x4xf32>
  return %result : tensor<6x4xf32>
}

// CHECK-LABEL: network sizes_become_a_shape_tensor
// CHECK-NEXT:    %input0 = INPUT : FLOAT[?, 6]
// CHECK-NEXT:    %0 = SHAPE(%input0) : INT64[2]
// CHECK-NEXT:    %1 = CONSTANT() : INT32[]
// CHECK-NEXT:    %2 = GATHER(%0, %1) mode=DEFAULT axis=0 : INT64[]
// CHECK-NEXT:    %output0 = SHUFFLE(%input0, %6) first_transpose=[0, 1] second_transpose=[0, 1, 2] : FLOAT[?, 2, 3]
// CHECK-NEXT:    %3 = SHUFFLE(%2) first_transpose=[] second_transpose=[0] : INT64[1]
// CHECK-NEXT:    %4 = CONSTANT() : INT64[1]
// CHECK-NEXT:    %5 = CONSTANT() : INT64[1]
// CHECK-NEXT:    %6 = CONCATENATION(%3, %4, %5) axis=0 : INT64[3]
func.func @sizes_become_a_shape_tensor(%x: tensor<?x6xf32>) -> tensor<?x2x3xf32> {
  %n = trt.dim %x axis 0 : tensor<?x6xf32>
  %result = trt.shuffle %x sizes [%n] : tensor<?x6xf32> -> tensor<?x2x3xf32>
  return %result : tensor<?x2x3xf32>
}

// CHECK-LABEL: network fill_value_is_the_fifth_input
// CHECK-NEXT:    %input0 = INPUT : FLOAT[2, 3]
// CHECK-NEXT:    %input1 = INPUT : FLOAT[]
// CHECK-NEXT:    %output0 = SLICE(%input0, _, _, _, %input1) start=[-1, 2] stride=[1, -1] mode=FILL : FLOAT[4, 3]
func.func @fill_value_is_the_fifth_input(%x: tensor<2x3xf32>, %filler: tensor<f32>) -> tensor<4x3xf32> {
  %result = trt.slice %x start [-1, 2] stride [1, -1] mode fill with %filler : tensor<2x3xf32>, tensor<f32> -> tensor<4x3xf32>
  return %result : tensor<4x3xf32>
}

// CHECK-LABEL: network argument_that_decides_a_size_is_a_shape_input
// CHECK-NEXT:    %input0 = INPUT : FLOAT[3]
// CHECK-NEXT:    %input1 = SHAPE_INPUT : INT64[]
// CHECK-NEXT:    %output0 = SLICE(%input0, _, %1) start=[0] stride=[1] mode=WRAP : FLOAT[?]
// CHECK-NEXT:    %0 = SHUFFLE(%input1) first_transpose=[] second_transpose=[0] : INT64[1]
// CHECK-NEXT:    %1 = CONCATENATION(%0) axis=0 : INT64[1]
func.func @argument_that_decides_a_size_is_a_shape_input(%x: tensor<3xf32>, %n: tensor<i64> {trt.shape_input}) -> tensor<?xf32> {
  %result = trt.slice %x start [0] stride [1] sizes [%n] mode wrap : tensor<3xf32> -> tensor<?xf32>
  return %result : tensor<?xf32>
}

// CHECK-LABEL: network resize_scales_by_whole_factors
// CHECK-NEXT:    %input0 = INPUT : FLOAT[2, 3]
// CHECK-NEXT:    %0 = CONCATENATION(%input0, %input0) axis=1 : FLOAT[2, 6]
// CHECK-NEXT:    %output0 = RESIZE(%0) resize_mode=NEAREST scales=[3.0, 2.0] : FLOAT[6, 12]
func.func @resize_scales_by_whole_factors(%x: tensor<2x3xf32>) -> tensor<6x12xf32> {
  %joined = trt.concatenation %x, %x axis 1 : tensor<2x3xf32>, tensor<2x3xf32> -> tensor<2x6xf32>
  %result = trt.resize %joined : tensor<2x6xf32> -> tensor<6x12xf32>
  return %result : tensor<6x12xf32>
}
