// Ops that move elements without computing on them.

include "stablehlo-trt/Dialect/TRT/Base.td"

def TRT_DimOp : TRT_Op<"dim", [Pure]> {
  let summary = "Gives the size of one dimension";
  let description = [{
    TensorRT computes it, and whatever depends on sizes alone, before it launches
    any kernel. Becomes an `IShapeLayer` and a gather of one element.

        %rows = trt.dim %batch axis 0 : tensor<?x3xf32>
  }];
  let arguments = (ins TRT_CastableTensor:$input, I64Attr:$axis);
  let results = (outs TRT_Size:$result);
  let assemblyFormat = "$input `axis` $axis attr-dict `:` type($input)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def TRT_ReshapeOp : TRT_Op<"reshape", [Pure, AllElementTypesMatch<["input", "result"]>]> {
  let summary = "Regroups the elements, in order, under another shape";
  let description = [{
    Without `sizes`, the result's dynamic dimensions are the input's, in order.
    Expands to `trt.shuffle`.

        %flat = trt.reshape %x : tensor<2x3xf32> -> tensor<6xf32>
  }];
  let arguments = (ins TRT_Tensor:$input, Variadic<TRT_Size>:$sizes);
  let results = (outs TRT_Tensor:$result);
  let assemblyFormat = "$input (`sizes` ` ` `[` $sizes^ `]`)? attr-dict `:` type($input) `->` type($result)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def TRT_TransposeOp : TRT_InferredOp<"transpose"> {
  let summary = "Permutes the dimensions";
  let description = [{
    Dimension `i` of the result is dimension `permutation[i]` of the input.
    Expands to `trt.shuffle`.

        %turned = trt.transpose %x permutation [1, 0] : tensor<2x3xf32> -> tensor<3x2xf32>
  }];
  let arguments = (ins TRT_Tensor:$input, DenseI64ArrayAttr:$permutation);
  let results = (outs TRT_Tensor:$result);
  let assemblyFormat = "$input `permutation` $permutation attr-dict `:` type($input) `->` type($result)";
  let hasFolder = 1;
}

def TRT_BroadcastOp : TRT_Op<"broadcast", [Pure, AllElementTypesMatch<["input", "result"]>]> {
  let summary = "Repeats along dimensions of 1";
  let description = [{
    The rank stays the same. Expands to a `trt.slice` with strides of 0.

        %repeated = trt.broadcast %row : tensor<1x3xf32> -> tensor<2x3xf32>
  }];
  let arguments = (ins TRT_Tensor:$input, Variadic<TRT_Size>:$sizes);
  let results = (outs TRT_Tensor:$result);
  let assemblyFormat = "$input (`sizes` ` ` `[` $sizes^ `]`)? attr-dict `:` type($input) `->` type($result)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def TRT_ShuffleOp : TRT_Op<"shuffle", [Pure, AllElementTypesMatch<["input", "result"]>]> {
  let summary = "Transposes, reshapes and transposes again";
  let description = [{
    The reshape goes to the shape that `second` turns into the result's. An
    absent permutation changes nothing. Becomes an `IShuffleLayer`.

        %columns = trt.shuffle %x first [1, 0] : tensor<2x3xf32> -> tensor<6xf32>
  }];
  let arguments = (ins TRT_Tensor:$input, Variadic<TRT_Size>:$sizes,
                       OptionalAttr<DenseI64ArrayAttr>:$first, OptionalAttr<DenseI64ArrayAttr>:$second);
  let results = (outs TRT_Tensor:$result);
  let assemblyFormat = [{
    $input (`first` $first^)? (`second` $second^)? (`sizes` ` ` `[` $sizes^ `]`)?
    attr-dict `:` type($input) `->` type($result)
  }];
  let hasVerifier = 1;
}

def TRT_SliceMode : TRT_Enum<"SliceMode", "what lies outside a sliced tensor",
                             ["strict_bounds", "wrap", "fill"]>;

def TRT_SliceOp : TRT_Op<"slice", [Pure, AttrSizedOperandSegments,
                                   AllElementTypesMatch<["input", "result"]>]> {
  let summary = "Takes evenly spaced elements along each dimension";
  let description = [{
    Computes `result[i] = input[start + i * stride]`, so a negative stride walks
    backwards. Outside the input, `wrap` starts over and `fill` reads the scalar
    after `with`. Becomes an `ISliceLayer`.

        %odd = trt.slice %flat start [1] stride [2] : tensor<6xf32> -> tensor<3xf32>
  }];
  let arguments = (ins TRT_Tensor:$input, Variadic<TRT_Size>:$dynamic_start, Variadic<TRT_Size>:$sizes,
                       Optional<TRT_Tensor>:$fill, DenseI64ArrayAttr:$start, DenseI64ArrayAttr:$stride,
                       DefaultValuedAttr<TRT_SliceMode, "SliceMode::STRICT_BOUNDS">:$mode);
  let results = (outs TRT_Tensor:$result);
  let assemblyFormat = [{
    $input `start` custom<DynamicIndexList>($dynamic_start, $start) `stride` $stride
    (`sizes` ` ` `[` $sizes^ `]`)? (`mode` $mode^)? (`with` $fill^)?
    attr-dict `:` type($input) (`,` type($fill)^)? `->` type($result)
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
}

def TRT_ConcatenationOp : TRT_InferredOp<"concatenation"> {
  let summary = "Joins tensors along one dimension";
  let description = [{
    Becomes an `IConcatenationLayer`.

        %joined = trt.concatenation %x, %row axis 0 : tensor<2x3xf32>, tensor<1x3xf32> -> tensor<3x3xf32>
  }];
  let arguments = (ins Variadic<TRT_Tensor>:$inputs, I64Attr:$axis);
  let results = (outs TRT_Tensor:$result);
  let assemblyFormat = "$inputs `axis` $axis attr-dict `:` type($inputs) `->` type($result)";
  let hasFolder = 1;
}

def TRT_ResizeOp : TRT_Op<"resize", [Pure, AllElementTypesMatch<["input", "result"]>]> {
  let summary = "Enlarges an image by repeating its pixels";
  let description = [{
    Computes `result[i] = input[i / factor]` with a whole factor, on the last
    three dimensions at most. Becomes an `IResizeLayer` of mode `NEAREST`.

        %doubled = trt.resize %x : tensor<2x3xf32> -> tensor<4x6xf32>
  }];
  let arguments = (ins TRT_FloatTensor:$input);
  let results = (outs TRT_FloatTensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
  let hasVerifier = 1;
}
