// The trt-split-products pass.

#include "Workarounds.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::trt {

#define GEN_PASS_DEF_SPLITPRODUCTS
#include "stablehlo-trt/Passes.h.inc"

namespace {

/// f32 has 13 bits more than TF32.
constexpr double droppedScale = 1 << 13;
constexpr double largestTF32 = 0x1.ffcp127;

Value isFiniteNumber(Builder &b, Value x) {
  return b.less(b.abs(x), std::numeric_limits<double>::infinity());
}

/// A tensor as the sum of a part that TF32 holds exactly and a small rest, which is null if there is none.
struct Parts {
  Parts(Builder &b, Value x) : leading(x) {
    if (auto cast = x.getDefiningOp<CastOp>(); cast && typeOf(cast.getInput()).getElementTypeBitWidth() <= 16)
      return;
    Value held = b.binary(ElementwiseKind::MIN, b.binary(ElementwiseKind::MAX, x, -largestTF32), largestTF32);
    // The sum rounds the small copy to 11 bits. Both products are exact, so fusing them changes nothing.
    Value rounded = b.mul(b.sub(b.add(held, b.mul(held, 1 / droppedScale)), held), droppedScale);
    leading = b.select(isFiniteNumber(b, x), rounded, x);
    rest = b.sub(x, leading);
  }

  Value leading, rest;
};

template <typename Op> void split(Op op) {
  if (op.getPrecision() != Precision::EXACT || !elementOf(op).isF32())
    return;
  op.setPrecision(Precision::NATIVE);
  if (!needsWorkaround(op, "tf32-products"))
    return;
  Builder b(op.getLoc(), op);
  auto product = [&](Value x, Value y, bool keepsBias = false) {
    Operation *copy = b.clone(*op);
    copy->setOperands(0, keepsBias ? 2 : copy->getNumOperands(), {x, y});
    return copy->getResult(0);
  };
  Parts x(b, op->getOperand(0)), y(b, op->getOperand(1));
  Value result = product(x.leading, y.leading, /*keepsBias=*/true), correction;
  for (auto [left, right] : {std::pair(x.rest, y.leading), std::pair(x.leading, y.rest)})
    if (left && right)
      correction = correction ? b.add(correction, product(left, right)) : product(left, right);
  // An infinite operand makes the correction NaN.
  if (correction)
    result = b.select(isFiniteNumber(b, result), b.add(result, correction), result);
  op.replaceAllUsesWith(result);
  op.erase();
}

struct SplitProducts : impl::SplitProductsBase<SplitProducts> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      TypeSwitch<Operation *>(op).Case<MatrixMultiplyOp, ConvolutionOp, DeconvolutionOp>(
          [](auto typed) { split(typed); });
    });
  }
};

} // namespace
} // namespace mlir::trt
