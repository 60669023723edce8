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
