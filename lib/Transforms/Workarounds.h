// Spellings that keep TensorRT-RTX 1.6 from miscompiling a function. Each gives the same values.

#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::trt {

// Nothing that simplifies may run after these, since it would undo them.
void spellOutBroadcasts(func::FuncOp function);
void avoidMiscompiles(func::FuncOp function);

} // namespace mlir::trt
