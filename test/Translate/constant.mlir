// RUN: stablehlo-trt-opt %s --print-network | filecheck %s

// CHECK-LABEL: network fill_is_a_linspace
// CHECK-NEXT:    %input0 = INPUT : FLOAT[?]
// CHECK-NEXT:    %0 = SHAPE(%input0) : INT64[1]
// CHECK-NEXT:    %1 = CONSTANT() : INT32[]
// CHECK-NEXT:    %2 = GATHER(%0, %1) mode=DEFAULT axis=0 : INT64[]
// CHECK-NEXT:    %3 = FILL(%5, %6, %7) operation=LINSPACE : INT32[?]
// CHECK-NEXT:    %4 = SHUFFLE(%2) first_transpose=[] second_transpose=[0] : INT64[1]
// CHECK-NEXT:    %5 = CONCATENATION(%4) axis=0 : INT64[1]
// CHECK-NEXT:    %6 = CONSTANT() : INT32[]
// CHECK-NEXT:    %7 = CONSTANT() : INT32[1]
// CHECK-NEXT:    %output0 = CAST(%3) : HALF[?]
func.func @fill_is_a_linspace(%x: tensor<?xf32>) -> tensor<?xf16> {
  %n = trt.dim %x axis 0 : tensor<?xf32>
  %positions = trt.fill sizes [%n] : tensor<?xi32>
  %result = trt.cast %positions : tensor<?xi32> -> tensor<?xf16>
  return %result : tensor<?xf16>
}

// CHECK-LABEL: network reinterpreted_types_are_those_of_the_bindings
// CHECK-NEXT:    %input0 = INPUT : INT8[3, 2]
// CHECK-NEXT:    %output0 = IDENTITY(%input0) : INT8[3, 2]
func.func @reinterpreted_types_are_those_of_the_bindings(%short: tensor<3xi16>) -> tensor<3xui16> {
  %bytes = trt.reinterpret %short : tensor<3xi16> -> tensor<3x2xi8>
  %copy = trt.identity %bytes : tensor<3x2xi8> -> tensor<3x2xi8>
  %result = trt.reinterpret %copy : tensor<3x2xi8> -> tensor<3xui16>
  return %result : tensor<3xui16>
}

// CHECK-LABEL: network precomputed_ops_become_one_constant
// CHECK-NEXT:    %input0 = INPUT : FLOAT[2, 3]
// CHECK-NEXT:    %0 = CONSTANT() : FLOAT[1, 3]
// CHECK-NEXT:    %output0 = ELEMENTWISE(%input0, %0) op=SUM : FLOAT[2, 3]
func.func @precomputed_ops_become_one_constant(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %column = trt.constant dense<[[1.0], [2.0], [3.0]]> : tensor<3x1xf32>
  %row = trt.shuffle %column {precompute} : tensor<3x1xf32> -> tensor<1x3xf32>
  %result = trt.elementwise sum %x, %row : tensor<2x3xf32>, tensor<1x3xf32> -> tensor<2x3xf32>
  return %result : tensor<2x3xf32>
}
