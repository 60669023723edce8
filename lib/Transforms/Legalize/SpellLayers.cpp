// The trt-spell-layers pass.

#include "../Rewriting.h"

namespace mlir::trt {

#define GEN_PASS_DEF_SPELLLAYERS
#include "stablehlo-trt/Passes.h.inc"

namespace {

/// The fusion depends on this spelling, so nothing here may fold.
void spellWideAttention(AttentionOp op) {
  if (op.getPrecision() != Precision::WIDE || op->hasAttr("precompute"))
    return;
  Builder b(op.getLoc(), op);
  auto cast = [&](Value x, Type element) -> Value { return b.create<CastOp>(typeOf(x).clone(element), x); };
  auto multiply = [&](Value lhs, Value rhs, bool transposeRhs) {
    lhs = cast(lhs, b.getF32Type());
    rhs = cast(rhs, b.getF32Type());
    return cast(b.create<MatrixMultiplyOp>(lhs, rhs, false, transposeRhs, Precision::NATIVE), elementOf(op));
  };
  auto hidden = [&] { return b.scalar(elementOf(op), -std::numeric_limits<double>::infinity(), 4); };

  Value scores = multiply(op.getQuery(), op.getKey(), true), mask = op.getMask();
  if (op.getCausal()) {
    // Only if it is added does the kernel skip the keys that a causal mask hides.
    Value columns = b.create<PositionsOp>(op.getKey(), 2, 3),
          rows = b.create<PositionsOp>(op.getQuery(), 2, 2);
    Value isLater = b.greater(columns, rows), lowest = hidden();
    mask = b.create<SelectOp>(isLater, lowest, b.scalar(elementOf(op), 0, 4));
  }
  if (mask && isBool(mask))
    scores = b.create<SelectOp>(mask, scores, hidden());
  else if (mask)
    scores = b.create<ElementwiseOp>(ElementwiseKind::SUM, scores, mask, false);
  Value attended = multiply(b.create<SoftmaxOp>(scores, 3), op.getValue(), false);
  op.replaceAllUsesWith(attended);
  op.erase();
}

struct SpellLayers : impl::SpellLayersBase<SpellLayers> {
  void runOnOperation() override { getOperation().walk(spellWideAttention); }
};

} // namespace
} // namespace mlir::trt
