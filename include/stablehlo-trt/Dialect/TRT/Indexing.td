// Ops that read and write at computed positions.

include "stablehlo-trt/Dialect/TRT/Base.td"

def TRT_GatherOp : TRT_InferredOp<"gather"> {
  let summary = "Reads at the given positions along one dimension";
  let description = [{
    As NumPy's `take`, or with `elements` as its `take_along_axis`. A negative
    index counts from the end, and one out of range reads 0. Becomes an
    `IGatherLayer`.

        %picked = trt.gather %x, %primes axis 1 : tensor<2x3xf32>, tensor<3xi32> -> tensor<2x3xf32>
  }];
  let arguments = (ins TRT_Tensor:$input, TRT_IndexTensor:$indices, I64Attr:$axis, UnitAttr:$elements);
  let results = (outs TRT_Tensor:$result);
  let assemblyFormat = [{
    (`elements` $elements^)? $input `,` $indices `axis` $axis attr-dict `:` type(operands) `->` type($result)
  }];
}

def TRT_GridSampleOp : TRT_InferredOp<"grid_sample", [AllElementTypesMatch<["input", "grid"]>]> {
  let summary = "Interpolates images bilinearly at the given points";
  let description = [{
    The input is `[batch, channels, height, width]`, and the grid `[batch, rows, columns, 2]`
    with x before y. Shapes are static. -1 and 1 are the edges of an image, or with
    `align_corners` the centres of its outer pixels. Points must be finite. Outside an
    image is 0, or with `border` the nearest pixel. Becomes an `IGridSampleLayer`.

        %sampled = trt.grid_sample %images, %points {border} : tensor<1x3x4x4xf32>, tensor<1x2x5x2xf32> -> tensor<1x3x2x5xf32>
  }];
  let arguments = (ins 4DTensorOf<[F16, F32]>:$input, 4DTensorOf<[F16, F32]>:$grid, UnitAttr:$border, UnitAttr:$align_corners);
  let results = (outs TRT_FloatTensor:$result);
  let assemblyFormat = "operands attr-dict `:` type(operands) `->` type($result)";
}

def TRT_ScatterOp : TRT_InferredOp<"scatter", [AllElementTypesMatch<["input", "updates"]>]> {
  let summary = "Overwrites rows";
  let description = [{
    Row `indices[i, 0]` of the result is row `i` of the updates. Indices must be
    in range. Where one repeats, any of its updates may win, element by element.
    Becomes an `IScatterLayer` of mode `ND`.

        %written = trt.scatter %x, %index, %row : tensor<2x3xf32>, tensor<1x1xi32>, tensor<1x3xf32> -> tensor<2x3xf32>
  }];
  let arguments = (ins TRT_Tensor:$input, TRT_IndexTensor:$indices, TRT_Tensor:$updates);
  let results = (outs TRT_Tensor:$result);
  let assemblyFormat = "operands attr-dict `:` type(operands) `->` type($result)";
  let hasVerifier = 1;
}

def TRT_CacheUpdateOp : TRT_InferredOp<"cache_update", [AllElementTypesMatch<["cache", "rows"]>]> {
  let summary = "Overwrites consecutive positions of one dimension";
  let description = [{
    The rows replace those from `start` on, and must fit. Shapes are static.
    Becomes an `IKVCacheUpdateLayer`, which writes nothing but the rows: whoever
    runs the engine must give the cache and the result one address. That layer
    takes an argument of the shape `[1, outer, positions, inner]` and gives a
    result. `trt-legalize` arranges that, or else makes the op a select.

        %updated = trt.cache_update %x, %row, %at axis 0 : tensor<2x3xf32>, tensor<1x3xf32>, tensor<1xi32> -> tensor<2x3xf32>
  }];
  let arguments = (ins TRT_FloatTensor:$cache, TRT_FloatTensor:$rows, 1DTensorOf<[I32]>:$start, I64Attr:$axis);
  let results = (outs TRT_FloatTensor:$result);
  let assemblyFormat = "operands `axis` $axis attr-dict `:` type(operands) `->` type($result)";
  let hasVerifier = 1;
}
