// The workarounds for attention: see Workarounds.h.

#include "Workarounds.h"

namespace mlir::trt {
namespace {

/// Gives each query head a key head and a value head of its own.
void repeatSharedHeads(AttentionOp op) {
  Builder b(op.getLoc(), op);
  for (OpOperand *operand : {&op.getKeyMutable(), &op.getValueMutable()}) {
    Value x = operand->get();
    Shape shape = b.shape(x), grouped(shape);
    grouped.insert(grouped.begin() + 2, extentsOf(op)[1] / extentsOf(x)[1]);
    shape[1] = extentsOf(op)[1];
    if (!grouped[2].is(1))
      operand->set(b.reshape(b.broadcast(b.unsqueeze(x, 2), grouped), shape));
  }
}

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
    if (elementOf(op).isF32())
      op.setPrecision(Precision::NATIVE);
    bool isLayer = op.getPrecision() != Precision::WIDE;
    if (isKnownFromShapes(op.getKey()) ||
        (isLayer && (hasLoop || op->getParentOp() != function || hasWidenedOperand(op))))
      expandAttention(op);
    else if (!isLayer)
      repeatSharedHeads(op);
  });
}

} // namespace mlir::trt
