// The StableHLO attributes that lowerings read. Any other stays an opaque attribute.

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def StableHLO_Dialect : Dialect {
  let name = "stablehlo";
  let summary = "Declarations of the StableHLO ops that can be lowered";
  let description = [{
    jaxlib parses and verifies StableHLO. These declarations only name operands
    and attributes, in generic syntax; undeclared ops pass through untouched.
  }];
  let cppNamespace = "::mlir::stablehlo";
  let usePropertiesForAttributes = 0;
  let extraClassDeclaration = [{
    void registerAttributes();
    ::mlir::Attribute parseAttribute(::mlir::DialectAsmParser &parser, ::mlir::Type type) const override;
    void printAttribute(::mlir::Attribute attribute, ::mlir::DialectAsmPrinter &printer) const override;
  }];
}

class StableHLO_Enum<string name, list<string> cases>
    : I32EnumAttr<name, name, !foreach(i, !range(cases), I32EnumAttrCase<cases[i], i>)> {
  let cppNamespace = "::mlir::stablehlo";
  let genSpecializedAttr = 0;
}

def ComparisonDirection : StableHLO_Enum<"ComparisonDirection", ["EQ", "NE", "GE", "GT", "LE", "LT"]>;
def ComparisonType : StableHLO_Enum<"ComparisonType", ["NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"]>;
def Precision : StableHLO_Enum<"Precision", ["DEFAULT", "HIGH", "HIGHEST"]>;

def ComparisonDirectionAttr : EnumAttr<StableHLO_Dialect, ComparisonDirection, "comparison_direction">;
def ComparisonTypeAttr : EnumAttr<StableHLO_Dialect, ComparisonType, "comparison_type">;
def PrecisionAttr : EnumAttr<StableHLO_Dialect, Precision, "precision">;

def Dims : OptionalArrayRefParameter<"int64_t"> {
  let parser = "parseDims($_parser)";
  let printer = "$_printer << '[' << $_self << ']'";
}
def Dim : DefaultValuedParameter<"int64_t", "0">;

class StableHLO_Struct<string name, string word> : AttrDef<StableHLO_Dialect, name> {
  let mnemonic = word;
  let assemblyFormat = "`<` struct(params) `>`";
}

def DotDims : StableHLO_Struct<"DotDims", "dot"> {
  let parameters = (ins Dims:$lhs_batching_dimensions, Dims:$rhs_batching_dimensions,
                        Dims:$lhs_contracting_dimensions, Dims:$rhs_contracting_dimensions);
}

def GatherDims : StableHLO_Struct<"GatherDims", "gather"> {
  let parameters = (ins Dims:$offset_dims, Dims:$collapsed_slice_dims, Dims:$operand_batching_dims,
                        Dims:$start_indices_batching_dims, Dims:$start_index_map, Dim:$index_vector_dim);
}

def ScatterDims : StableHLO_Struct<"ScatterDims", "scatter"> {
  let parameters = (ins Dims:$update_window_dims, Dims:$inserted_window_dims, Dims:$input_batching_dims,
                        Dims:$scatter_indices_batching_dims, Dims:$scatter_dims_to_operand_dims,
                        Dim:$index_vector_dim);
}

def DotAlgorithm : StableHLO_Struct<"DotAlgorithm", "dot_algorithm"> {
  let parameters = (ins "Type":$lhs_precision_type, "Type":$rhs_precision_type, "Type":$accumulation_type,
                        "int64_t":$lhs_component_count, "int64_t":$rhs_component_count,
                        "int64_t":$num_primitive_operations, "bool":$allow_imprecise_accumulation);
}

// Each layout is the permutation to TensorRT's order: [b, f, 0, 1, ...] or [o, i, 0, 1, ...].
def ConvDims : AttrDef<StableHLO_Dialect, "ConvDims"> {
  let mnemonic = "conv";
  let parameters = (ins ArrayRefParameter<"int64_t">:$input, ArrayRefParameter<"int64_t">:$kernel,
                        ArrayRefParameter<"int64_t">:$output);
  let hasCustomAssemblyFormat = 1;
}
