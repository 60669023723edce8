// Every pass runs on the module, so that a pipeline is a flat list.

include "mlir/Pass/PassBase.td"

class ModulePass<string name> : Pass<name, "::mlir::ModuleOp">;

def Partition : ModulePass<"partition"> {
  let summary = "Splits the entry function into segments for TensorRT and for XLA";
  let description = [{
    Tries the conversion on each op of `@main`, and leaves to XLA those that it
    refuses, with the reason in `trt.fallback`. Each op then goes to the earliest
    segment of its side that its operands allow, which gives the fewest segments.
    Constants and shape computations are copied into every segment that uses
    them, and ops with effects keep their order.

    Afterwards `@main` is marked `trt.schedule` and only calls functions marked
    `trt.engine` or `trt.xla`, which still hold StableHLO. Shape assertions are
    dropped: the runtime checks them before it runs anything.

    With `regions`, the bodies of the loops and conditionals that XLA runs are
    partitioned too, if their shapes are static, to a depth of 8. They then hold
    calls of engines among XLA's own ops. XLA keeps a loop's counters and updates
    its carried tensors in place, and the constants that it carried go into the
    engines.

    With `fastest`, a cost model also leaves to XLA what has 8,192 elements or
    more and is a sort, a scatter that combines, a scan of 1,024 or more steps, an
    exclusive or, or a loop. The light ops around them go along, up to those that
    follow a product in an engine. So does an engine that is left with no product.
    A dynamic dimension counts as 1. A scan over layers with constant weights is
    unrolled instead, if it stacks no result and that gives at most 4,096 ops.
  }];
  let options = [
    Option<"minSegmentSize", "min-segment-size", "unsigned", "1",
           "Engines with fewer ops go to XLA, unless the whole program lowers">,
    Option<"slowBuilds", "slow-builds", "bool", "false",
           "Keeps in TensorRT, and whole, what takes it minutes to build: long bit arithmetic, gradients of large poolings, much control flow, and very wide or long engines">,
    Option<"regions", "regions", "bool", "false", "Puts engines in the loops and conditionals that XLA runs">,
    Option<"fastest", "fastest", "bool", "false", "Leaves to XLA what it is expected to run faster">,
    ListOption<"xlaOps", "xla-ops", "std::string", "Names of ops to leave to XLA">,
    ListOption<"xlaLocations", "xla-locations", "std::string",
               "Leaves to XLA the ops at these locations: a file, file:line, or part of a name scope">,
  ];
}

def ConvertStableHLOToTRT : ModulePass<"convert-stablehlo-to-trt"> {
  let summary = "Lowers StableHLO and CHLO to the trt dialect";
  let description = [{
    Converts the `trt.engine` functions of a partitioned module, and otherwise
    every function that no other calls. Calls and composites are inlined.
    Signatures stay as they are, while inside, i8, i16, ui8 and ui16 are carried
    in i32, ui32 in i64, and tensors of more than 8 dimensions flat. Each op that
    cannot be lowered exactly is an error that says why.
  }];
}

def Optimize : ModulePass<"trt-optimize"> {
  let summary = "Simplifies layouts, raises whole layers and folds into weights";
  let description = [{
    A pipeline of `trt-sink-layout`, `trt-raise` and `trt-fold-into-weights`,
    with `canonicalize` and `cse` between them.
  }];
  let options = [
    Option<"highestPrecision", "highest-precision", "bool", "false", "Takes every f32 product as exact">,
    Option<"forF16", "for-f16", "bool", "false", "Expects f32 layers to be converted to f16 later">,
  ];
}

def Finalize : ModulePass<"trt-finalize"> {
  let summary = "Adds guards and leaves one op for each layer";
  let description = [{
    The last pipeline before translation: `trt-rewrite-convolutions`,
    `trt-stack-rows`, `trt-rewrite-group-norms`, `trt-feed-attention`,
    `trt-merge-products`, `trt-join-products`, `trt-tie-embeddings`,
    `trt-fuse-int8-weights`, `trt-turn-codes`, `trt-turn-reductions`,
    `trt-expand-activations`, `trt-guard-nans`, `trt-split-products`,
    `trt-separate-norms`, `trt-name-dimensions`, `trt-legalize`,
    `trt-widen-accumulation` and `trt-mark-precomputed`, with clean-ups.
  }];
  let options = [
    Option<"assumeFinite", "assume-finite", "bool", "false", "Adds no NaN guards">,
    Option<"f16Accumulation", "f16-accumulation", "bool", "false", "Lets f16 products accumulate in f16">,
  ];
}

def SinkLayout : ModulePass<"trt-sink-layout"> {
  let summary = "Moves transposes and reshapes towards the results, where they cancel";
  let description = [{
    TensorRT convolves in NCHW, so each convolution of an NHWC network arrives
    between two transposes. Sinking them through pointwise ops, reductions,
    slices and concatenations leaves one at each end of the network. It also
    brings the ops of a softmax or a norm into one layout for `trt-raise`.
  }];
}

def Raise : ModulePass<"trt-raise"> {
  let summary = "Recognizes whole layers in their decomposed forms";
  let description = [{
    Finds activations, softmax, layer, group and RMS normalization, attention and
    resizing, for which TensorRT has fused kernels. Results may differ by
    rounding. A pattern whose intermediate values are used elsewhere stays as it
    is. Expects the form that `trt-sink-layout` leaves.

    TensorRT's f32 attention always rounds to TF32, so products that must be
    exact are not raised. Nor are ELU, softplus and the like, whose pointwise ops
    TensorRT fuses anyway, and which keep their accuracy near 0 that way.
  }];
  let options = [Option<"highestPrecision", "highest-precision", "bool", "false", "Takes every f32 product as exact">];
}

def FoldIntoWeights : ModulePass<"trt-fold-into-weights"> {
  let summary = "Folds constant scales and shifts into the layer before them";
  let description = [{
    A bias or an inference batch norm becomes part of the kernel and bias of a
    convolution, of the weights of a product, or of a normalization. The new
    weights are expressions over the old, which `trt-mark-precomputed` has
    evaluated at build time. Results may differ by rounding.

    In f16, a fold must not take a weight, a bias or the layer's result out of
    range. A scale that the program applies in f32 folds only if it is at most 16,
    or if the layer then amplifies by no more than that, as after a batch norm.
    Such folds wait until their constants are measured in `trt.channels`.
  }];
  let options = [
    Option<"forF16", "for-f16", "bool", "false", "Expects f32 layers to be converted to f16 later">,
    Option<"ask", "ask", "bool", "false", "Marks the constants that must be measured">,
  ];
}

def GuardNans : ModulePass<"trt-guard-nans"> {
  let summary = "Expands keep_nan into ops that restore what TensorRT drops";
  let description = [{
    TensorRT's maximum, minimum, max pooling and top-k lose NaN, where StableHLO
    keeps it. No guard is added for an operand that provably has none. A max
    pooling of up to 9 taps becomes comparisons of slices, which need no guard.
  }];
  let options = [Option<"assumeFinite", "assume-finite", "bool", "false", "Adds no guard at all">];
}

def SplitProducts : ModulePass<"trt-split-products"> {
  let summary = "Computes each exact f32 product from three TF32 products";
  let description = [{
    TensorRT-RTX rounds the operands of f32 products and convolutions to TF32,
    whatever its builder is told. Each operand is split into its leading 11 bits
    and a rest, and the two mixed products correct that of the leading parts.
    Each term is then right to about 22 bits. Infinities and NaN come from the
    leading product alone.
  }];
}

def MergeProducts : ModulePass<"trt-merge-products"> {
  let summary = "Multiplies one tensor by several weights at once";
  let description = [{
    Products of one tensor with constant matrices, whose results are split into
    heads of one width as an attention's query, key and value are, become one
    product, one bias and slices of the heads. That saves two kernels in each
    layer. One of them must have several heads. TensorRT merges other products
    by itself.
  }];
}

def FeedAttention : ModulePass<"trt-feed-attention"> {
  let summary = "Spells the projections of an attention so that its kernel reads them in place";
  let description = [{
    TensorRT copies the query, key and value of a 16-bit attention, unless each
    is a whole product, split into heads. So a product that holds all three is cut
    apart, and the biases leave: the key's changes no share, the value's moves
    behind the next product, and the query's is added after the split. That leaves
    one copy of three, or none. It needs static shapes and constant weights, and
    that nothing else reads the projections. It acts from 2048 queries on,
    counted over the batch, unless a function asks for [a form](tuning.md) of `projections`.
    The products get `trt.apart`, so that they are not merged again.
  }];
}

def StackRows : ModulePass<"trt-stack-rows"> {
  let summary = "Gives a product rows of at most two dimensions";
  let description = [{
    TensorRT fuses a bias, an activation and a residual into a 16-bit product
    only if its rows span at most two dimensions. So the images of a batch that
    meets constant weights are stacked into one tall image, and `trt-sink-layout`
    then cuts them apart as late as it can. It needs static shapes.
  }];
}

def RewriteGroupNorms : ModulePass<"trt-rewrite-group-norms"> {
  let summary = "Normalizes groups of channels where the channels lie last";
  let description = [{
    A group norm's layer needs the channels first, which costs two transposes
    between convolutions that have become products. This takes the mean and the
    variance of each channel in place, and joins them for each group. It acts only
    in a function with [the form](tuning.md) `norms = "channels-last"`.
  }];
}

def SeparateNorms : ModulePass<"trt-separate-norms"> {
  let summary = "Keeps the transpose of joined images out of a group norm's kernel";
  let description = [{
    A U-Net joins two images by their channels, and normalizes groups of those.
    Where the channels lie last, TensorRT fuses the join and its transpose into
    the norm's reduction, whose reads and writes are then scattered. This stores the
    joined image, with a scatter, if its shape is static and it has at least
    262,144 elements.
  }];
}

def TurnReductions : ModulePass<"trt-turn-reductions"> {
  let summary = "Puts the pixels of an image last before they are reduced";
  let description = [{
    Where the channels lie last, TensorRT's kernel for a global pooling is slow, as is
    all that is fused with it. A transpose in front gets a kernel of its own, and avoids both.
    This applies to a reduction over two dimensions or more, of a static tensor of
    at least 2¹⁹ floats. It needs 512 terms, or 32 if the tensor has another use.
    The form `norms=channels-last` does without it.
  }];
}

def ExpandActivations : ModulePass<"trt-expand-activations"> {
  let summary = "Spells GELU and SiLU so that they cost a product little";
  let description = [{
    Both need a result of 16 bits, and are computed in f32.

    Fused into a product, `erf` takes about as long as the product. So
    `x Φ(x)` becomes `relu(x) - |x| exp(P(|x|))`, with a polynomial of
    degree 5. For every f16, the result is within 0.7 units in the last place,
    of which 0.5 are its rounding. NaN and the infinities give what the formula
    gives, and a result of -0 may become 0.

    TensorRT does not fuse `x sigmoid(x)` into a product of four dimensions or more,
    and would compute it again for each tap of the next convolution. There it
    becomes `x / (1 + exp(-x))`.
  }];
}

def JoinProducts : ModulePass<"trt-join-products"> {
  let summary = "Turns a sum of two products into one";
  let description = [{
    `x v + y w` with constant 16-bit weights becomes `[x y] [v; w]`, and the two
    biases become one. A residual block with a projected shortcut has this form.
    It needs static shapes, and is done only where the columns to be copied are no
    more than those of the result that is no longer stored. In f16, a bias above
    1024 stays where it is; `trt.magnitude` says so of a weight.
  }];
}

def TieEmbeddings : ModulePass<"trt-tie-embeddings"> {
  let summary = "Lets a gather and a product read one copy of a table";
  let description = [{
    TensorRT stores a constant once only if both layers take it in the same
    layout. So a product with the transpose of a gathered table takes the table
    itself, with `transpose_rhs`. TensorRT would pad an odd number of rows in a
    copy, so such a table gets rows of zeros, and the product is sliced.
  }];
}

def RewriteConvolutions : ModulePass<"trt-rewrite-convolutions"> {
  let summary = "Gives convolutions the forms for which TensorRT has fast kernels";
  let description = [{
    TensorRT has f16 matrix products that sum in f32, but no such convolution.
    So a 16-bit convolution becomes:

    | Convolution | Form |
    |---|---|
    | 1×1 | A product |
    | Up to 27 taps | A product of its windows, laid side by side, if those have at most 2²⁷ elements. The limit is 2²⁴ for up to 64 outputs, and 2²² if it may sum in its own type. |
    | Up to four channels, as the first on an image | A product of gathered windows, if those have at most 2²¹ elements for an image. The plan holds 4 bytes for each. |
    | Depthwise, of 2²⁰ inputs or more | A pointwise sum of its taps in f32, if they are at most 27, and 9 for each input |
    | Groups of f16 that sum in f32 | A product for each group, but for up to 27 taps over groups of 16 or 32 channels |

    All but the first need a static shape. The images of a batch are stacked into one
    tall image, since only then does TensorRT fuse what follows into a product.

    Any other convolution of up to four channels takes each row of its window as
    channels, which fills the tensor cores. Quantized convolutions stay as they are.
    The channels of each group, or the groups of a depthwise convolution, are padded
    to a multiple of 8. A function may ask for [other forms](tuning.md).
  }];
  let options = [Option<"f16Accumulation", "f16-accumulation", "bool", "false", "Lets f16 products accumulate in f16">];
}

def WidenAccumulation : ModulePass<"trt-widen-accumulation"> {
  let summary = "Makes products of 16-bit floats accumulate in f32";
  let description = [{
    TensorRT sums f16 products in f16, where XLA uses f32. Casting the operands
    to f32 and the result back selects its f16 kernels with f32 accumulators,
    provided that each product has casts of its own: no `cse` may follow. An f16
    GELU that is still a layer gets the same casts, since its f32 form is the faster one after such a
    product.
  }];
  let options = [Option<"f16Accumulation", "f16-accumulation", "bool", "false", "Lets f16 products accumulate in f16">];
}

def Legalize : ModulePass<"trt-legalize"> {
  let summary = "Expands the convenience ops, leaving one op for each layer";
  let description = [{
    Chains of transposes and reshapes become shuffles, broadcasts become slices,
    and a result that is an argument or another result gets an identity. What
    TensorRT-RTX 1.6 would compile wrongly is spelled another way. That turns an
    attention into products and a softmax if its keys are constant, and one that
    is not `wide` also in a function with a loop, in a branch, and with operands
    of mixed types.

    A `trt.cache_update` stays if it turns an argument into a result, nothing
    else needs the old values, the function has no control flow, and the target
    is TensorRT-RTX 1.6 or later. Any other becomes a select. An attention
    to such a cache gets its few queries as heads, and from memory, since
    TensorRT would otherwise copy the cache.
  }];
}

def NameDimensions : ModulePass<"trt-name-dimensions"> {
  let summary = "Finds the dynamic dimensions of arguments that must be equal";
  let description = [{
    Dimensions that meet in a pointwise op or at an attention's mask get one
    number in their arguments' `trt.dimensions`, and so one name in the network.
    Otherwise TensorRT allows for a broadcast at each such op: its build time
    grows exponentially, and it does not fuse the attention.
  }];
}

def MarkPrecomputed : ModulePass<"trt-mark-precomputed"> {
  let summary = "Marks the ops that can be evaluated when the engine is built";
  let description = [{
    An op that depends only on constants gets the attribute `precompute`, and
    the translator hands TensorRT its value. Ops that would enlarge the engine,
    such as a large broadcast or a dequantization, are left to TensorRT.
  }];
}

def LowerPrecision : ModulePass<"trt-lower-precision"> {
  let summary = "Converts f32 ops to f16 or bf16 where that is safe";
  let description = [{
    Products, convolutions and attention take 16-bit operands and ask for `wide`
    sums. Another op follows only if its operands are rounded already or are
    known to be moderate, and it cannot overflow. So sums, softmax, `exp`,
    squares and divisions stay in f32, and so does the way from an argument or a
    large constant to a norm. Signatures and loop-carried values keep their types.

    With f16 scales, TensorRT's sum of 8-bit codes overflows. So a matrix product
    of two dequantized operands gets a scale so small that no sum can overflow,
    and its f16 result is multiplied by the rest in f32. Any other such product
    keeps f32 scales, and only its result is rounded.

    `trt.magnitude` on a weight, or on an expression of constants, says whether
    it fits. Expects the form that `trt-optimize` leaves.
  }];
  let options = [
    Option<"type", "type", "std::string", "\"f16\"", "f16 or bf16">,
    ListOption<"pins", "pins", "std::string", "Names or locations of ops to keep in f32">,
  ];
}

def RequestRanges : ModulePass<"trt-request-ranges"> {
  let summary = "Marks the tensors whose ranges trt-quantize needs";
  let description = [{
    Each gets a `trt.identity` with the attribute `trt.range`, to which
    calibration gives a value. Ranges pass through reshapes, transposes and max
    pooling, and bounded activations have their own.
  }];
}

def Quantize : ModulePass<"trt-quantize"> {
  let summary = "Rounds the operands of products and convolutions to 8 or 4 bits";
  let description = [{
    Each operand becomes `dequantize(quantize(x))`, which TensorRT fuses into an
    8-bit kernel. Weights get a scale for each output channel, as an expression
    of the weight. Other tensors get one scale, from their `trt.range`.

    With `weights-only`, the codes of a matrix product's weights are `stored`, and a
    matrix on the right gets an even number of columns. With `int4`, such a matrix
    gets a scale for each 128 or 64 terms of a sum, if it has two groups or more.
    TensorRT fuses no other int4, so any other weight gets int8. So does a matrix
    that is also an embedding, with which 4 bits spoil a language model. Its
    rows are then gathered from the product's codes, so that a plan holds it once,
    unless a gather is pinned or would count from the end of a padded table.

    With `only-kernels`, int8 passes over convolutions if TensorRT would compute
    them in floats, where rounding costs both time and accuracy.
  }];
  let options = [
    Option<"type", "type", "std::string", "\"int8\"", "int8, fp8, or with weights-only int4">,
    Option<"weightsOnly", "weights-only", "bool", "false", "Quantizes constants only, which needs no ranges">,
    Option<"onlyKernels", "only-kernels", "bool", "false", "Leaves alone what has no int8 kernel">,
    ListOption<"pins", "pins", "std::string", "Names or locations of ops to leave alone">,
  ];
}

def FuseInt8Weights : ModulePass<"trt-fuse-int8-weights"> {
  let summary = "Gives products with int8 weights the forms that TensorRT fuses";
  let description = [{
    Where TensorRT-RTX 1.6 does not fuse the dequantization of `stored` codes into
    their product, it writes out the whole matrix at each call.

    For a single row it fuses int8 only with a scalar scale, so `x dequantize(w, s)` becomes
    `x dequantize(w, u) * (s / u)`. `u` is the least of the scales, but at least a
    sixteenth of the greatest, which keeps the product near the range of its result.

    It also moves a reshape of `x`, such as the one that joins an attention's heads,
    over to the weights, also to those of int4. A select after a reshape, or after a
    normalization, prevents that.
  }];
}

def TurnCodes : ModulePass<"trt-turn-codes"> {
  let summary = "Transposes the weights of a product of 8-bit codes";
  let description = [{
    TensorRT's fast 8-bit kernels read both factors along the terms of a sum. It does
    not turn the weights itself, and the other kernels take two to four times as long.
  }];
}

def RaiseQuantization : ModulePass<"trt-raise-quantization"> {
  let summary = "Recognizes symmetric 8-bit quantization in its arithmetic form";
  let description = [{
    `clamp(round(x / s), -128, 127) * s`, and 8-bit constants times a scale,
    become `trt.quantize` and `trt.dequantize`. With a zero point, which TensorRT
    lacks, the arithmetic stays as it is. The straight-through form
    `x + (quantized - x)` counts as `quantized`.
  }];
  let options = [
    ListOption<"positiveWeights", "positive-weights", "std::string", "Names of weights that are known to be above 0">,
  ];
}

def AvoidInt8Convolutions : ModulePass<"trt-avoid-int8-convolutions"> {
  let summary = "Keeps TensorRT-RTX from fusing int8 convolutions, which it cannot build";
  let description = [{
    TensorRT-RTX 1.6 fuses a convolution with the dequantization of both operands,
    and then fails with `CHECK(dtype == myelinTypeFloat || ...)`. Here the input's
    dequantization becomes a cast and a product, which gives the same values. The
    kernel stays in 8 bits. `test_a_quantized_product` fails without this pass.
  }];
}

def SpellLayers : ModulePass<"trt-spell-layers"> {
  let summary = "Spells attention and control flow as the layers that TensorRT is given";
  let description = [{
    The build runs it on a copy of each finalized function, and nothing that
    simplifies may follow. A `wide` attention becomes the products, casts and
    softmax that TensorRT fuses into one kernel with f32 sums. That kernel drops
    the casts of the scores, so the NumPy reference runs the form before this pass.

    Beside a conditional, an op that TensorRT computes from sizes alone gets the
    attribute `early`, and its result does not become an input of the conditional.
    Then the workarounds for loops and conditionals add their copies, and make a
    loop carry its condition. A function with a product by a matrix of 512 × 512 or
    more, and no control flow, gets `trt.fixed_profiles`: its engine has a second
    profile for each range, fixed at `opt`.
  }];
}
