// Spellings that keep TensorRT-RTX 1.6 from miscompiling a function. Each gives the same values.
// docs/architecture.md lists the faults.

#pragma once

#include "../Precomputation.h"
#include "../Rewriting.h"

namespace mlir::trt {

/// Applies them all. Nothing that simplifies may run afterwards, since it would undo them.
void avoidMiscompiles(func::FuncOp function);

void protectAttention(func::FuncOp function);
void spellOutBroadcasts(func::FuncOp function);
void protectLoops(func::FuncOp function);
void protectProducts(func::FuncOp function);
void roundLogits(func::FuncOp function);
void limitInlining(func::FuncOp function);
void limitPaths(func::FuncOp function);

/// At how many indices `op` reads each operand for one element of its result, or 0 if it starts a kernel.
int64_t readsPerElement(Operation *op);

/// Makes the users of `x` read it from memory, which ends the kernel that computes it.
void store(Value x);

inline bool canBeStored(Value x) {
  return !isEmpty(x) && !elementOf(x).isInteger(8) && !isKnownFromShapes(x);
}

/// Gives an operand a copy of its value, spelled so that TensorRT cannot see through it.
void copyOpaquely(OpOperand &operand);

/// TensorRT turns this many terms into slices and pointwise ops.
constexpr int64_t mostUnrolledReduced = 6, mostUnrolledMultiplied = 4;

inline bool hasFewTerms(Value x, ArrayRef<int64_t> axes, int64_t most) {
  Axes extents = pick(extentsOf(x), axes);
  return !isEmpty(x) && !ShapedType::isDynamicShape(extents) && ShapedType::getNumElements(extents) <= most;
}

inline bool isUnrolled(MatrixMultiplyOp op) {
  return hasFewTerms(op.getLhs(), contractedAxesOf(op)[0], mostUnrolledMultiplied);
}

/// TensorRT may turn a product with a vector into a pointwise product and a sum.
inline bool multipliesVector(MatrixMultiplyOp op) {
  return llvm::is_contained(extentsOf(op).take_back(2), 1);
}

inline int64_t countVaryingAxes(Value x) { return rankOf(x) - llvm::count(extentsOf(x), 1); }

} // namespace mlir::trt
