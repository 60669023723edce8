// Loops and conditionals. Their regions may use values from outside.

include "stablehlo-trt/Dialect/TRT/Base.td"

def TRT_YieldOp : TRT_Op<"yield", [Pure, Terminator, ParentOneOf<["WhileOp", "ForOp", "IfOp"]>]> {
  let summary = "Ends a region of a loop or conditional";
  let description = [{
    Becomes no layer of its own.

        trt.yield %x : tensor<2x3xf32>
  }];
  let arguments = (ins Variadic<TRT_Tensor>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def TRT_WhileOp : TRT_Op<"while", [RecursiveMemoryEffects]> {
  let summary = "Repeats while a condition holds";
  let description = [{
    Both regions receive the carried values, whose shapes never change. Becomes
    an `ILoop` with a `WHILE` trip limit.

        %grown = trt.while (%step) : (tensor<f32>) -> tensor<f32> {
        ^bb0(%size: tensor<f32>):
          %small = trt.elementwise less %size, %limit : tensor<f32>, tensor<f32> -> tensor<i1>
          trt.yield %small : tensor<i1>
        } do {
        ^bb0(%size: tensor<f32>):
          %twice = trt.elementwise sum %size, %size : tensor<f32>, tensor<f32> -> tensor<f32>
          trt.yield %twice : tensor<f32>
        }
  }];
  let arguments = (ins Variadic<TRT_Tensor>:$inits);
  let results = (outs Variadic<TRT_Tensor>:$outputs);
  let regions = (region SizedRegion<1>:$condition, SizedRegion<1>:$body);
  let assemblyFormat = "` ` `(` $inits `)` attr-dict `:` functional-type($inits, $outputs) $condition `do` $body";
  let hasRegionVerifier = 1;
}

def TRT_ForOp : TRT_Op<"for", [RecursiveMemoryEffects, AttrSizedOperandSegments]> {
  let summary = "Repeats a known number of times";
  let description = [{
    The body receives the carried values, then one row of each tensor after
    `over`. It yields the carried values, then any rows to stack into further
    results. Becomes an `ILoop` with a `COUNT` trip limit, iterators and
    concatenated outputs.

        %last, %squares = trt.for %n carry (%step) over (%flat) : (tensor<i64>, tensor<f32>, tensor<6xf32>) -> (tensor<f32>, tensor<?xf32>) {
        ^bb0(%previous: tensor<f32>, %item: tensor<f32>):
          %square = trt.elementwise prod %item, %item : tensor<f32>, tensor<f32> -> tensor<f32>
          trt.yield %item, %square : tensor<f32>, tensor<f32>
        }
  }];
  let arguments = (ins TRT_Size:$count, Variadic<TRT_Tensor>:$inits, Variadic<TRT_Tensor>:$sequences);
  let results = (outs Variadic<TRT_Tensor>:$outputs);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    $count (`carry` ` ` `(` $inits^ `)`)? (`over` ` ` `(` $sequences^ `)`)? attr-dict
    `:` functional-type(operands, $outputs) $body
  }];
  let hasRegionVerifier = 1;
}

def TRT_IfOp : TRT_Op<"if", [RecursiveMemoryEffects, NoRegionArguments]> {
  let summary = "Runs one of two regions";
  let description = [{
    Both regions yield the same shapes. Becomes an `IIfConditional`.

        %either = trt.if %flag -> tensor<f32> {
          trt.yield %step : tensor<f32>
        } else {
          trt.yield %limit : tensor<f32>
        }
  }];
  let arguments = (ins TRT_Predicate:$condition);
  let results = (outs Variadic<TRT_Tensor>:$outputs);
  let regions = (region SizedRegion<1>:$on_true, SizedRegion<1>:$on_false);
  let assemblyFormat = "$condition attr-dict `->` type($outputs) $on_true `else` $on_false";
  let hasRegionVerifier = 1;
}
