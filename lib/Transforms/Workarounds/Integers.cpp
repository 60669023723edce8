// The workaround for integer differences: see Workarounds.h.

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

void avoidDifferencesWithLowest(func::FuncOp function) {
  function.walk([](ElementwiseOp binary) {
    if (binary.getKind() == ElementwiseKind::SUB && !isFloat(binary))
      avoidDifferenceWithLowest(binary);
  });
}

} // namespace mlir::trt
