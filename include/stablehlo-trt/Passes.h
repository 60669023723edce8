// The core's passes. Passes.td describes each.

#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::trt {

#define GEN_PASS_DECL
#include "stablehlo-trt/Passes.h.inc"

/// Registers these passes, the pipelines made of them, and MLIR's own clean-up passes.
void registerPasses();

} // namespace mlir::trt
