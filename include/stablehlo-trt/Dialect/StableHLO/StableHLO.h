// Declarations of the StableHLO and CHLO ops that can be lowered.

#pragma once

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"

#include "stablehlo-trt/Dialect/StableHLO/CHLODialect.h.inc"
#include "stablehlo-trt/Dialect/StableHLO/Dialect.h.inc"
#include "stablehlo-trt/Dialect/StableHLO/Enums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "stablehlo-trt/Dialect/StableHLO/Attributes.h.inc"
#define GET_OP_CLASSES
#include "stablehlo-trt/Dialect/StableHLO/Ops.h.inc"
#define GET_OP_CLASSES
#include "stablehlo-trt/Dialect/StableHLO/CHLOOps.h.inc"

namespace mlir::stablehlo {

/// The attribute that `parser` is reading, as text that prints back unchanged.
Attribute keepOpaque(const Dialect &dialect, DialectAsmParser &parser);

} // namespace mlir::stablehlo
