// The StableHLO ops that can be lowered, as the specification names their parts.

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "stablehlo-trt/Dialect/StableHLO/Attributes.td"

class Declared<string mnemonic, dag inputs, dag outputs = (outs AnyType:$result), list<Trait> traits = []>
    : Op<StableHLO_Dialect, mnemonic, traits> {
  let arguments = inputs;
  let results = outputs;
  // Lowerings only read these ops. One builder stands in for the many that take time to compile.
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins), [{}]>];
}

class Unary<string mnemonic> : Declared<mnemonic, (ins AnyType:$operand)>;
class Binary<string mnemonic> : Declared<mnemonic, (ins AnyType:$lhs, AnyType:$rhs)>;
class Multiple<string mnemonic, dag inputs> : Declared<mnemonic, inputs, (outs Variadic<AnyType>:$outputs)>;

defvar Ints = DenseI64ArrayAttr;
defvar OptionalInts = OptionalAttr<DenseI64ArrayAttr>;
defvar OptionalPadding = OptionalAttr<I64ElementsAttr>;

def AbsOp : Unary<"abs">;
def CbrtOp : Unary<"cbrt">;
def CeilOp : Unary<"ceil">;
def ClzOp : Unary<"count_leading_zeros">;
def ConvertOp : Unary<"convert">;
def CosineOp : Unary<"cosine">;
def ExpOp : Unary<"exponential">;
def Expm1Op : Unary<"exponential_minus_one">;
def FloorOp : Unary<"floor">;
def IsFiniteOp : Unary<"is_finite">;
def LogOp : Unary<"log">;
def Log1pOp : Unary<"log_plus_one">;
def LogisticOp : Unary<"logistic">;
def NegateOp : Unary<"negate">;
def NotOp : Unary<"not">;
def PopcntOp : Unary<"popcnt">;
def RoundAfzOp : Unary<"round_nearest_afz">;
def RoundEvenOp : Unary<"round_nearest_even">;
def RsqrtOp : Unary<"rsqrt">;
def SignOp : Unary<"sign">;
def SineOp : Unary<"sine">;
def SqrtOp : Unary<"sqrt">;
def TanOp : Unary<"tan">;
def TanhOp : Unary<"tanh">;
def BitcastConvertOp : Unary<"bitcast_convert">;
def ReshapeOp : Unary<"reshape">;

def AddOp : Binary<"add">;
def AndOp : Binary<"and">;
def Atan2Op : Binary<"atan2">;
def DivideOp : Binary<"divide">;
def MaximumOp : Binary<"maximum">;
def MinimumOp : Binary<"minimum">;
def MultiplyOp : Binary<"multiply">;
def OrOp : Binary<"or">;
def PowerOp : Binary<"power">;
def RemainderOp : Binary<"remainder">;
def ShiftLeftOp : Binary<"shift_left">;
def ShiftRightArithmeticOp : Binary<"shift_right_arithmetic">;
def ShiftRightLogicalOp : Binary<"shift_right_logical">;
def SubtractOp : Binary<"subtract">;
def XorOp : Binary<"xor">;

def ConstantOp : Declared<"constant", (ins ElementsAttr:$value)>;
def IotaOp : Declared<"iota", (ins I64Attr:$iota_dimension)>;
def DynamicIotaOp : Declared<"dynamic_iota", (ins AnyType:$output_shape, I64Attr:$iota_dimension)>;
def ClampOp : Declared<"clamp", (ins AnyType:$min, AnyType:$operand, AnyType:$max)>;
def SelectOp : Declared<"select", (ins AnyType:$pred, AnyType:$on_true, AnyType:$on_false)>;
def CompareOp : Declared<"compare", (ins AnyType:$lhs, AnyType:$rhs,
    ComparisonDirectionAttr:$comparison_direction, OptionalAttr<ComparisonTypeAttr>:$compare_type)>;
def ReducePrecisionOp : Declared<"reduce_precision", (ins AnyType:$operand, I32Attr:$exponent_bits,
    I32Attr:$mantissa_bits)>;

def GetDimensionSizeOp : Declared<"get_dimension_size", (ins AnyType:$operand, I64Attr:$dimension)>;
def DynamicReshapeOp : Declared<"dynamic_reshape", (ins AnyType:$operand, AnyType:$output_shape)>;
def TransposeOp : Declared<"transpose", (ins AnyType:$operand, Ints:$permutation)>;
def BroadcastInDimOp : Declared<"broadcast_in_dim", (ins AnyType:$operand, Ints:$broadcast_dimensions)>;
def DynamicBroadcastInDimOp : Declared<"dynamic_broadcast_in_dim", (ins AnyType:$operand,
    AnyType:$output_dimensions, Ints:$broadcast_dimensions, OptionalInts:$known_nonexpanding_dimensions)>;
def SliceOp : Declared<"slice", (ins AnyType:$operand, Ints:$start_indices, Ints:$limit_indices,
    Ints:$strides)>;
def RealDynamicSliceOp : Declared<"real_dynamic_slice", (ins AnyType:$operand, AnyType:$start_indices,
    AnyType:$limit_indices, AnyType:$strides)>;
def ReverseOp : Declared<"reverse", (ins AnyType:$operand, Ints:$dimensions)>;
def ConcatenateOp : Declared<"concatenate", (ins Variadic<AnyType>:$inputs, I64Attr:$dimension)>;
def PadOp : Declared<"pad", (ins AnyType:$operand, AnyType:$padding_value, Ints:$edge_padding_low,
    Ints:$edge_padding_high, Ints:$interior_padding)>;
def DynamicPadOp : Declared<"dynamic_pad", (ins AnyType:$operand, AnyType:$padding_value,
    AnyType:$edge_padding_low, AnyType:$edge_padding_high, AnyType:$interior_padding)>;

def DynamicSliceOp : Declared<"dynamic_slice", (ins AnyType:$operand, Variadic<AnyType>:$start_indices,
    Ints:$slice_sizes)>;
def DynamicUpdateSliceOp : Declared<"dynamic_update_slice", (ins AnyType:$operand, AnyType:$update,
    Variadic<AnyType>:$start_indices)>;
def GatherOp : Declared<"gather", (ins AnyType:$operand, AnyType:$start_indices,
    GatherDims:$dimension_numbers, Ints:$slice_sizes)>;
def DynamicGatherOp : Declared<"dynamic_gather", (ins AnyType:$operand, AnyType:$start_indices,
    AnyType:$slice_sizes, GatherDims:$dimension_numbers)>;
// The operands are the inputs, the indices, then as many updates as inputs.
def ScatterOp : Multiple<"scatter", (ins Variadic<AnyType>:$tensors, ScatterDims:$scatter_dimension_numbers,
    OptionalAttr<BoolAttr>:$unique_indices)> {
  let regions = (region AnyRegion:$update_computation);
}

def DotGeneralOp : Declared<"dot_general", (ins AnyType:$lhs, AnyType:$rhs, DotDims:$dot_dimension_numbers,
    OptionalAttr<ArrayAttr>:$precision_config, OptionalAttr<DotAlgorithm>:$algorithm)>;
defvar ConvolutionAttrs = (ins OptionalInts:$window_strides, OptionalInts:$lhs_dilation,
    OptionalInts:$rhs_dilation, OptionalAttr<DenseBoolArrayAttr>:$window_reversal, ConvDims:$dimension_numbers,
    I64Attr:$feature_group_count, I64Attr:$batch_group_count, OptionalAttr<ArrayAttr>:$precision_config);
def ConvolutionOp : Declared<"convolution",
    !con((ins AnyType:$lhs, AnyType:$rhs, OptionalPadding:$padding), ConvolutionAttrs)>;
def DynamicConvOp : Declared<"dynamic_conv",
    !con((ins AnyType:$lhs, AnyType:$rhs, AnyType:$padding), ConvolutionAttrs)>;

// The operands of these two are the inputs, then as many initial values.
def ReduceOp : Multiple<"reduce", (ins Variadic<AnyType>:$tensors, Ints:$dimensions)> {
  let regions = (region AnyRegion:$body);
}
def ReduceWindowOp : Multiple<"reduce_window", (ins Variadic<AnyType>:$tensors, Ints:$window_dimensions,
    OptionalInts:$window_strides, OptionalInts:$base_dilations, OptionalInts:$window_dilations,
    OptionalPadding:$padding)> {
  let regions = (region AnyRegion:$body);
}
def SelectAndScatterOp : Declared<"select_and_scatter", (ins AnyType:$operand, AnyType:$source,
    AnyType:$init_value, OptionalInts:$window_dimensions, OptionalInts:$window_strides,
    OptionalPadding:$padding)> {
  let regions = (region AnyRegion:$select, AnyRegion:$scatter);
}
def MapOp : Declared<"map", (ins Variadic<AnyType>:$inputs)> {
  let regions = (region AnyRegion:$computation);
}
def SortOp : Multiple<"sort", (ins Variadic<AnyType>:$inputs, DefaultValuedOptionalAttr<I64Attr, "-1">:$dimension)> {
  let regions = (region AnyRegion:$comparator);
}

defvar BatchNormAttrs = (ins F32Attr:$epsilon, I64Attr:$feature_index);
def BatchNormInferenceOp : Declared<"batch_norm_inference", !con((ins AnyType:$operand, AnyType:$scale,
    AnyType:$offset, AnyType:$mean, AnyType:$variance), BatchNormAttrs)>;
def BatchNormTrainingOp : Multiple<"batch_norm_training", !con((ins AnyType:$operand, AnyType:$scale,
    AnyType:$offset), BatchNormAttrs)>;
def BatchNormGradOp : Multiple<"batch_norm_grad", !con((ins AnyType:$operand, AnyType:$scale, AnyType:$mean,
    AnyType:$variance, AnyType:$grad_output), BatchNormAttrs)>;

def ReturnOp : Declared<"return", (ins Variadic<AnyType>:$values), (outs), [Terminator]>;
def WhileOp : Multiple<"while", (ins Variadic<AnyType>:$inits)> {
  let regions = (region AnyRegion:$cond, AnyRegion:$body);
}
def IfOp : Multiple<"if", (ins AnyType:$pred)> {
  let regions = (region AnyRegion:$true_branch, AnyRegion:$false_branch);
}
def CaseOp : Multiple<"case", (ins AnyType:$index)> {
  let regions = (region VariadicRegion<AnyRegion>:$branches);
}
def CompositeOp : Multiple<"composite", (ins Variadic<AnyType>:$inputs, FlatSymbolRefAttr:$decomposition)> {
  let regions = (region VariadicRegion<AnyRegion>:$attached);
}
def CustomCallOp : Multiple<"custom_call", (ins Variadic<AnyType>:$inputs, StrAttr:$call_target_name,
    OptionalAttr<BoolAttr>:$has_side_effect, OptionalAttr<ArrayAttr>:$called_computations)>;
def OptimizationBarrierOp : Multiple<"optimization_barrier", (ins Variadic<AnyType>:$inputs)>;
