// Which values are computed once, while compiling, and reach TensorRT as constants.

#pragma once

#include "stablehlo-trt/Dialect/TRT/Facts.h"

namespace mlir::trt {

class Precomputation {
public:
  /// Whether `op` depends on constants alone, and no tensor on the way is much larger than they are.
  bool canEvaluate(Operation *op) { return bytesBehind(op).has_value(); }
  /// Whether its result is also small enough to hold in the engine.
  bool isWorthStoring(Operation *op);

private:
  /// The size of the largest constant behind an op that can be evaluated.
  std::optional<int64_t> bytesBehind(Operation *op);
  std::optional<int64_t> measure(Operation *op);

  DenseMap<Operation *, std::optional<int64_t>> known;
};

/// Not every constant expression is one: kernels compute a long iota at each call, like any other tensor.
inline bool isStoredConstant(Value x) {
  return isConstantExpression(x) && Precomputation().isWorthStoring(x.getDefiningOp());
}

} // namespace mlir::trt
