// Ops that slide a window over `[batch, channels, spatial...]`, with 2 or 3 spatial dimensions.

include "stablehlo-trt/Dialect/TRT/Dot.td"

def TRT_ConvolutionOp : TRT_InferredOp<"convolution", [AllElementTypesMatch<["input", "kernel"]>]> {
  let summary = "Correlates an image with a kernel";
  let description = [{
    The kernel is `[outputs, inputs / groups, spatial...]` and has a static
    shape. Padding is not negative. `precision` is that of `trt.matrix_multiply`.
    Becomes an `IConvolutionLayer`.

        %features = trt.convolution %image, %kernel stride [1, 1] pre [1, 0] post [1, 0] dilation [1, 1] groups 1 : tensor<1x2x5x6xf32>, tensor<2x2x3x3xf32> -> tensor<1x2x5x4xf32>
  }];
  let arguments = (ins TRT_FloatTensor:$input, TRT_FloatTensor:$kernel, Optional<TRT_FloatTensor>:$bias,
                       DenseI64ArrayAttr:$stride, DenseI64ArrayAttr:$pre, DenseI64ArrayAttr:$post,
                       DenseI64ArrayAttr:$dilation, I64Attr:$groups,
                       DefaultValuedAttr<TRT_Precision, "Precision::NATIVE">:$precision);
  let results = (outs TRT_FloatTensor:$result);
  let assemblyFormat = [{
    $input `,` $kernel (`bias` $bias^)? `stride` $stride `pre` $pre `post` $post `dilation` $dilation
    `groups` $groups (`precision` $precision^)? attr-dict
    `:` type($input) `,` type($kernel) (`,` type($bias)^)? `->` type($result)
  }];
  let hasVerifier = 1;
}

def TRT_DeconvolutionOp : TRT_InferredOp<"deconvolution", [AllElementTypesMatch<["input", "kernel"]>]> {
  let summary = "Adds a scaled copy of the kernel for each pixel";
  let description = [{
    The kernel is `[inputs, outputs / groups, spatial...]`. `pre` and `post` crop
    the result. There is no dilation, which TensorRT cannot build together with a
    stride. Becomes an `IDeconvolutionLayer`.

        %enlarged = trt.deconvolution %image, %kernel stride [2, 2] pre [0, 0] post [1, 1] groups 1 : tensor<1x2x5x6xf32>, tensor<2x2x3x3xf32> -> tensor<1x2x10x12xf32>
  }];
  let arguments = (ins TRT_FloatTensor:$input, TRT_FloatTensor:$kernel, DenseI64ArrayAttr:$stride,
                       DenseI64ArrayAttr:$pre, DenseI64ArrayAttr:$post, I64Attr:$groups,
                       DefaultValuedAttr<TRT_Precision, "Precision::NATIVE">:$precision);
  let results = (outs TRT_FloatTensor:$result);
  let assemblyFormat = [{
    $input `,` $kernel `stride` $stride `pre` $pre `post` $post `groups` $groups
    (`precision` $precision^)? attr-dict `:` type(operands) `->` type($result)
  }];
}

def TRT_PoolingKind : TRT_Enum<"PoolingKind", "pooling operation", ["max", "average"]>;

def TRT_PoolingOp : TRT_InferredOp<"pooling"> {
  let summary = "Takes the maximum or the mean of each window";
  let description = [{
    Padding is smaller than the window; `max` ignores it and `average` counts it
    as zeros. `max` drops NaN; `keep_nan` asks `trt-guard-nans` to restore it.
    Becomes an `IPoolingLayer`.

        %pooled = trt.pooling max %image window [2, 2] stride [2, 2] pre [0, 0] post [1, 0] : tensor<1x2x5x6xf32> -> tensor<1x2x3x3xf32>
  }];
  let arguments = (ins TRT_PoolingKind:$kind, TRT_FloatTensor:$input, DenseI64ArrayAttr:$window,
                       DenseI64ArrayAttr:$stride, DenseI64ArrayAttr:$pre, DenseI64ArrayAttr:$post,
                       UnitAttr:$keep_nan);
  let results = (outs TRT_FloatTensor:$result);
  let assemblyFormat = [{
    $kind $input `window` $window `stride` $stride `pre` $pre `post` $post (`keep_nan` $keep_nan^)?
    attr-dict `:` type($input) `->` type($result)
  }];
  let extraClassDeclaration = [{ static constexpr int64_t maxWindowElements = 100000; }];
  let hasVerifier = 1;
}
