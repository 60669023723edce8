// What the conversion offers to other passes.

#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::trt {

/// Converts a copy of `function` and gives the reason for each op of its body that is refused.
/// The `excluded` ops count as refused, so that one which needs their results as sizes is refused too.
DenseMap<Operation *, std::string> findRefusals(func::FuncOp function,
                                                const DenseMap<Operation *, std::string> &excluded);

/// Why a value of `type` cannot be in an engine, if it cannot.
std::optional<std::string> whyUnsupported(Type type);

/// Whether `op` is one of JAX's checks of the input shapes, which lowers to nothing.
bool isShapeAssertion(Operation *op);

} // namespace mlir::trt
