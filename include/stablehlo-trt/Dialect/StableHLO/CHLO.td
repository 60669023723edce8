// The CHLO ops that are lowered directly. The front end decomposes every other one.

include "mlir/IR/OpBase.td"

def CHLO_Dialect : Dialect {
  let name = "chlo";
  let summary = "Declarations of the CHLO ops that TensorRT has natively";
  let cppNamespace = "::mlir::chlo";
  let usePropertiesForAttributes = 0;
  let extraClassDeclaration = [{
    ::mlir::Attribute parseAttribute(::mlir::DialectAsmParser &parser, ::mlir::Type type) const override;
  }];
}

class CHLO_Unary<string mnemonic> : Op<CHLO_Dialect, mnemonic> {
  let arguments = (ins AnyType:$operand);
  let results = (outs AnyType:$result);
}

def AcosOp : CHLO_Unary<"acos">;
def AcoshOp : CHLO_Unary<"acosh">;
def AsinOp : CHLO_Unary<"asin">;
def AsinhOp : CHLO_Unary<"asinh">;
def AtanOp : CHLO_Unary<"atan">;
def AtanhOp : CHLO_Unary<"atanh">;
def CoshOp : CHLO_Unary<"cosh">;
def ErfOp : CHLO_Unary<"erf">;
def ErfcOp : CHLO_Unary<"erfc">;
def SinhOp : CHLO_Unary<"sinh">;
def TanOp : CHLO_Unary<"tan">;

def TopKOp : Op<CHLO_Dialect, "top_k"> {
  let arguments = (ins AnyType:$operand, I64Attr:$k);
  let results = (outs AnyType:$values, AnyType:$indices);
}
