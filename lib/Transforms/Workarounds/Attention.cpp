// The workarounds for attention: see Workarounds.h.

#include "Workarounds.h"

namespace mlir::trt {
namespace {

/// The scores stay in f32, as in the fused kernel.
void expandAttention(AttentionOp op) {
  repeatSharedHeads(op);
  Builder b(op.getLoc(), op);
  Type f32 = b.getF32Type();
  Value key = op.getKey(), value = op.getValue(), mask = op.getMask();
  Value scores = b.create<MatrixMultiplyOp>(b.cast(op.getQuery(), f32), b.cast(key, f32), false, true,
                                            Precision::NATIVE);
  if (op.getCausal())
    mask = b.less(b.iota(b.size(key, 2), 3, 4), b.add(b.iota(b.size(op.getQuery(), 2), 2, 4), 1));
  if (mask)
    scores = isBool(mask) ? b.select(mask, scores, -std::numeric_limits<double>::infinity())
                          : b.add(scores, b.cast(mask, f32));
  Value shares = b.cast(b.create<SoftmaxOp>(scores, 3), elementOf(op));
  op.replaceAllUsesWith(
      b.conform(b.create<MatrixMultiplyOp>(shares, value, false, false, Precision::WIDE), op));
  op.erase();
}

bool hasWidenedOperand(AttentionOp op) {
  auto isWidened = [](Value x) { return !elementOf(stripCasts(stripLayout(x))).isF32(); };
  return elementOf(op).isF32() && llvm::any_of(op->getOperands().take_front(3), isWidened);
}

} // namespace

/// TensorRT cannot build its attention layer inside control flow. It crashes on one beside a loop, and on one
/// of f32 whose keys are widened. Its kernels, which `wide` attention gets too, misread constant keys.
void protectAttention(func::FuncOp function) {
  bool hasLoop = false;
  function.walk([&](Operation *op) { hasLoop |= isa<WhileOp, ForOp>(op); });
  function.walk([&](AttentionOp op) {
    bool isLayer = op.getPrecision() != Precision::WIDE;
    bool meetsControlFlow = hasLoop || op->getParentOp() != function;
    if ((needsWorkaround(op, "constant-keys") && isKnownFromShapes(op.getKey())) ||
        (needsWorkaround(op, "attention-in-control-flow") && isLayer && meetsControlFlow) ||
        (needsWorkaround(op, "widened-attention") && hasWidenedOperand(op)))
      expandAttention(op);
  });
}

} // namespace mlir::trt
