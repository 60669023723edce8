// See Workarounds.h.

#include "Workarounds.h"

namespace mlir::trt {
namespace {

/// TensorRT turns a difference with a constant into a sum, which for the lowest integer always overflows.
void avoidDifferenceWithLowest(ElementwiseOp op) {
  int64_t lowest = llvm::minIntN(op.getType().getElementTypeBitWidth()), highest = -(lowest + 1);
  if (integerOf(op.getRhs()) != lowest || op.getLhs().getType() != op.getType())
    return;
  Builder b(op.getLoc(), op);
  Value x = op.getLhs(), isNegative = b.less(x, 0);
  auto bySign = [&](int64_t step) { return b.select(isNegative, b.scalar(elementOf(x), step), -step); };
  Value first = b.add(x, bySign(highest));
  op.replaceAllUsesWith(b.add(first, bySign(1)));
}

} // namespace

void copyOpaquely(OpOperand &operand) {
  Builder b(operand.getOwner()->getLoc(), operand.getOwner());
  Value x = operand.get();
  if (isEmpty(x) || elementOf(x).isInteger(8))
    return;
  // A comparison with a number that `x` cannot be would fold away.
  int64_t marker = isFloat(x) ? 1 : std::clamp<int64_t>(1, intervalOf(x).low, intervalOf(x).high);
  operand.set(isBool(x) ? b.equal(b.cast(x, b.getI32Type()), 1) : b.select(b.equal(x, marker), marker, x));
}

// TensorRT fuses nothing across a scatter, even one that writes a tensor over itself.
void store(Value x) {
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(x.getUses()));
  Builder b(x.getLoc(), x.getContext());
  b.setInsertionPointAfterValue(x);
  Value row = b.reshape(x, {1, product(b.shape(x))});
  Value written = b.create<ScatterOp>(row, b.scalar(b.getI32Type(), 0, 2), row);
  Value stored = b.conform(b.reshape(written, b.shape(x)), x);
  for (OpOperand *use : uses)
    if (!isa<DimOp>(use->getOwner()))
      use->set(stored);
}

void avoidMiscompiles(func::FuncOp function) {
  protectAttention(function);
  roundLogits(function);
  spellOutBroadcasts(function);
  protectLoops(function);
  protectProducts(function);
  function.walk([](ElementwiseOp binary) {
    if (binary.getKind() == ElementwiseKind::SUB && !isFloat(binary))
      avoidDifferenceWithLowest(binary);
  });
  limitInlining(function);
  limitPaths(function);
}

} // namespace mlir::trt
