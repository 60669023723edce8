// RUN: stablehlo-trt-opt %s --convert-stablehlo-to-trt --trt-finalize --print-network | filecheck %s

// CHECK-LABEL: network layers_of_one_line_have_distinct_names
// CHECK:         UNARY(%input0) op=SQRT {{.+}} // unary#0 {model.py:12:4 (Block/rsqrt)}
// CHECK:         UNARY(%0) op=RECIP {{.+}} // unary#1 {model.py:12:4 (Block/rsqrt)}
func.func @layers_of_one_line_have_distinct_names(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = stablehlo.rsqrt %x : tensor<3xf32> loc("jit(f)/Block/rsqrt"("model.py":12:4))
  return %result : tensor<3xf32>
}

// CHECK-LABEL: network arguments_may_be_unused_or_returned_twice
// CHECK-NEXT:    %input0 = INPUT : INT32[2]
// CHECK-NEXT:    %input1 = INPUT : FLOAT[3]
// CHECK-DAG:     %output0 = IDENTITY(%input1)
// CHECK-DAG:     %output1 = IDENTITY(%input1)
func.func @arguments_may_be_unused_or_returned_twice(%unused: tensor<2xi32>, %x: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  return %x, %x : tensor<3xf32>, tensor<3xf32>
}
