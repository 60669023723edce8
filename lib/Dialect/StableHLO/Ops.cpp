// Registers the declared ops, and holds the code that ODS generates for them.

#include "mlir/IR/DialectImplementation.h"
#include "stablehlo-trt/Dialect/StableHLO/StableHLO.h"

#include "stablehlo-trt/Dialect/StableHLO/CHLODialect.cpp.inc"
#include "stablehlo-trt/Dialect/StableHLO/Dialect.cpp.inc"
#define GET_OP_CLASSES
#include "stablehlo-trt/Dialect/StableHLO/Ops.cpp.inc"
#define GET_OP_CLASSES
#include "stablehlo-trt/Dialect/StableHLO/CHLOOps.cpp.inc"

void mlir::stablehlo::StableHLODialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "stablehlo-trt/Dialect/StableHLO/Ops.cpp.inc"
      >();
  registerAttributes();
  allowUnknownOperations();
  allowUnknownTypes();
}

void mlir::chlo::CHLODialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "stablehlo-trt/Dialect/StableHLO/CHLOOps.cpp.inc"
      >();
  allowUnknownOperations();
}

mlir::Attribute mlir::chlo::CHLODialect::parseAttribute(DialectAsmParser &parser, Type /*type*/) const {
  return stablehlo::keepOpaque(*this, parser);
}
