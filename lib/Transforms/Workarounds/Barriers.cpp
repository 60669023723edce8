// Copies that TensorRT does not fuse across: see Workarounds.h.

#include "Workarounds.h"

namespace mlir::trt {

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

} // namespace mlir::trt
