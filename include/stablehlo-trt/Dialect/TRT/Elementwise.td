// Ops that compute each element on its own.

include "stablehlo-trt/Dialect/TRT/Base.td"

def TRT_UnaryKind : TRT_Enum<"UnaryKind", "unary operation", [
  "exp", "log", "sqrt", "recip", "abs", "neg", "sin", "cos", "tan", "sinh", "cosh", "asin", "acos",
  "atan", "asinh", "acosh", "atanh", "ceil", "floor", "erf", "not", "sign", "round", "isinf", "isnan",
  "erfc"
]>;

def TRT_ElementwiseKind : TRT_Enum<"ElementwiseKind", "binary operation", [
  "sum", "prod", "max", "min", "sub", "div", "pow", "floor_div", "and", "or", "xor",
  "equal", "greater", "less"
]>;

def TRT_ActivationKind : TRT_Enum<"ActivationKind", "activation function", [
  "relu", "sigmoid", "tanh", "leaky_relu", "elu", "softsign", "gelu_erf", "gelu_tanh"
]>;

def TRT_UnaryOp : TRT_InferredOp<"unary"> {
  let summary = "Applies a function of one number";
  let description = [{
    `not` takes booleans; `abs`, `neg` and `sign` take any number; the rest take
    floats. `round` goes half to even, and `sign` gives +0 for -0 and for NaN.
    Becomes an `IUnaryLayer`, but for `erfc`, which expands to other ops.

        %root = trt.unary sqrt %x : tensor<2x3xf32> -> tensor<2x3xf32>
  }];
  let arguments = (ins TRT_UnaryKind:$kind, TRT_Tensor:$input);
  let results = (outs TRT_Tensor:$result);
  let assemblyFormat = "$kind $input attr-dict `:` type($input) `->` type($result)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def TRT_ElementwiseOp : TRT_InferredOp<"elementwise", [AllElementTypesMatch<["lhs", "rhs"]>]> {
  let summary = "Applies a function of two numbers";
  let description = [{
    The operands have one rank, and dimensions of 1 broadcast. `and`, `or` and
    `xor` take booleans only. Integer `div` truncates, and is undefined for a
    zero divisor. `max` and `min` may drop a NaN from either side; `keep_nan`
    asks `trt-guard-nans` to restore it. Becomes an `IElementWiseLayer`.

        %shifted = trt.elementwise sum %x, %row : tensor<2x3xf32>, tensor<1x3xf32> -> tensor<2x3xf32>
  }];
  let arguments = (ins TRT_ElementwiseKind:$kind, TRT_Tensor:$lhs, TRT_Tensor:$rhs,
                       UnitAttr:$keep_nan);
  let results = (outs TRT_Tensor:$result);
  let assemblyFormat = [{
    $kind $lhs `,` $rhs (`keep_nan` $keep_nan^)? attr-dict `:` type(operands) `->` type($result)
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
}

def TRT_ActivationOp : TRT_InferredOp<"activation"> {
  let summary = "Applies an activation function";
  let description = [{
    `alpha` scales the negative side of `leaky_relu` and `elu`. Every kind keeps
    NaN. Becomes an `IActivationLayer`.

        %leaky = trt.activation leaky_relu %x alpha 2.500000e-01 : tensor<2x3xf32> -> tensor<2x3xf32>
  }];
  let arguments = (ins TRT_ActivationKind:$kind, TRT_FloatTensor:$input, OptionalAttr<F32Attr>:$alpha);
  let results = (outs TRT_FloatTensor:$result);
  let assemblyFormat = "$kind $input (`alpha` $alpha^)? attr-dict `:` type($input) `->` type($result)";
  let hasVerifier = 1;
}

def TRT_SelectOp : TRT_InferredOp<"select", [AllElementTypesMatch<["on_true", "on_false"]>]> {
  let summary = "Takes each element from one of two tensors";
  let description = [{
    The operands have one rank, and dimensions of 1 broadcast. Becomes an
    `ISelectLayer`.

        %chosen = trt.select %mask, %x, %row : tensor<2x3xi1>, tensor<2x3xf32>, tensor<1x3xf32> -> tensor<2x3xf32>
  }];
  let arguments = (ins TRT_BoolTensor:$condition, TRT_Tensor:$on_true, TRT_Tensor:$on_false);
  let results = (outs TRT_Tensor:$result);
  let assemblyFormat = "operands attr-dict `:` type(operands) `->` type($result)";
  let hasFolder = 1;
}
