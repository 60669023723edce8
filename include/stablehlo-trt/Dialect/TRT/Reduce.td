// Ops that combine the elements along some dimensions.

include "stablehlo-trt/Dialect/TRT/Base.td"

def TRT_ReduceKind : TRT_Enum<"ReduceKind", "reduction", ["sum", "prod", "max", "min", "avg"]>;

def TRT_ReduceOp : TRT_InferredOp<"reduce"> {
  let summary = "Reduces dimensions to a size of 1";
  let description = [{
    Sums of f16 and bf16 accumulate in f32. `max` and `min` may drop NaN;
    `keep_nan` asks `trt-guard-nans` to restore it. Becomes an `IReduceLayer`.

        %totals = trt.reduce sum %x axes [1] : tensor<2x3xf32> -> tensor<2x1xf32>
  }];
  let arguments = (ins TRT_ReduceKind:$kind, TRT_NumberTensor:$input, DenseI64ArrayAttr:$axes,
                       UnitAttr:$keep_nan);
  let results = (outs TRT_NumberTensor:$result);
  let assemblyFormat = [{
    $kind $input `axes` $axes (`keep_nan` $keep_nan^)? attr-dict `:` type($input) `->` type($result)
  }];
  let hasFolder = 1;
}

def TRT_CumulativeOp : TRT_InferredOp<"cumulative"> {
  let summary = "Gives running sums along one dimension";
  let description = [{
    Each sum includes its own element. Becomes an `ICumulativeLayer`.

        %running = trt.cumulative %x axis 1 reverse : tensor<2x3xf32> -> tensor<2x3xf32>
  }];
  let arguments = (ins TRT_NumberTensor:$input, I64Attr:$axis, UnitAttr:$reverse);
  let results = (outs TRT_NumberTensor:$result);
  let assemblyFormat = "$input `axis` $axis (`reverse` $reverse^)? attr-dict `:` type($input) `->` type($result)";
}

def TRT_TopKOp : TRT_InferredOp<"top_k"> {
  let summary = "Gives the largest elements of the last dimension, and their positions";
  let description = [{
    The lowest position wins a tie. The input has at least two dimensions, and
    `k` is from 1 to 3,840. NaN is skipped; `keep_nan` asks `trt-guard-nans` for
    the total order, with NaN on top and +0 above -0. Becomes an `ITopKLayer`.

        %values, %indices = trt.top_k %x k 2 : tensor<2x3xf32> -> tensor<2x2xf32>, tensor<2x2xi32>
  }];
  let arguments = (ins TRT_NumberTensor:$input, I64Attr:$k, UnitAttr:$keep_nan);
  let results = (outs TRT_NumberTensor:$values, TRT_IndexTensor:$indices);
  let assemblyFormat = "$input `k` $k (`keep_nan` $keep_nan^)? attr-dict `:` type($input) `->` type(results)";
  let extraClassDeclaration = [{ static constexpr int64_t maxK = 3840; }];
}

def TRT_SoftmaxOp : TRT_InferredOp<"softmax"> {
  let summary = "Computes exp(x) / sum(exp(x)) along one dimension";
  let description = [{
    The input has at least two dimensions. A row with NaN, with +inf or with
    nothing but -inf gives NaN. Becomes an `ISoftMaxLayer`.

        %shares = trt.softmax %x axis 1 : tensor<2x3xf32> -> tensor<2x3xf32>
  }];
  let arguments = (ins TRT_FloatTensor:$input, I64Attr:$axis);
  let results = (outs TRT_FloatTensor:$result);
  let assemblyFormat = "$input `axis` $axis attr-dict `:` type($input) `->` type($result)";
}

def TRT_NormalizationOp : TRT_InferredOp<"normalization", [AllElementTypesMatch<["input", "scale", "bias"]>]> {
  let summary = "Computes (x - mean) / sqrt(variance + epsilon) * scale + bias";
  let description = [{
    Statistics are taken in f32, over the dimensions from `axis` on. `scale` and
    `bias` span those dimensions and are 1 in the others. Becomes an
    `INormalizationLayer`.

        %normal = trt.normalization %x, %row, %row axis 1 epsilon 1.250000e-01 : tensor<2x3xf32>, tensor<1x3xf32>, tensor<1x3xf32> -> tensor<2x3xf32>
  }];
  let arguments = (ins TRT_FloatTensor:$input, TRT_FloatTensor:$scale, TRT_FloatTensor:$bias,
                       I64Attr:$axis, F32Attr:$epsilon);
  let results = (outs TRT_FloatTensor:$result);
  let assemblyFormat = "operands `axis` $axis `epsilon` $epsilon attr-dict `:` type(operands) `->` type($result)";
}

def TRT_RMSNormalizationOp : TRT_InferredOp<"rms_normalization"> {
  let summary = "Computes x / sqrt(mean(x²) + epsilon)";
  let description = [{
    The mean is taken in f32. TensorRT has no such layer, so this expands to the
    sequence that it fuses into one kernel.

        %scaled = trt.rms_normalization %x axes [1] epsilon 1.250000e-01 : tensor<2x3xf32> -> tensor<2x3xf32>
  }];
  let arguments = (ins TRT_FloatTensor:$input, DenseI64ArrayAttr:$axes, F32Attr:$epsilon);
  let results = (outs TRT_FloatTensor:$result);
  let assemblyFormat = "$input `axes` $axes `epsilon` $epsilon attr-dict `:` type($input) `->` type($result)";
}
