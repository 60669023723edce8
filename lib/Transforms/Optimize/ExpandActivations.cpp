// The trt-expand-activations pass.

#include "../Rewriting.h"

namespace mlir::trt {

#define GEN_PASS_DEF_EXPANDACTIVATIONS
#include "stablehlo-trt/Passes.h.inc"

namespace {

/// A minimax fit to log Φ(-a), weighted by what an error costs a result in f16, with the highest power
/// first. It falls without bound, so it needs no upper limit on `a`.
constexpr double logTail[] = {-0.00022208909, 0.0040383232, -0.033431925, -0.3217108, -0.79654288, -0.693232};

bool isRoundedTo16Bits(Value result) {
  auto isNarrow = [](Value x) { return elementOf(x).isF16() || elementOf(x).isBF16(); };
  return isNarrow(result) || llvm::all_of(result.getUsers(), [&](Operation *user) {
           return isa<CastOp>(user) && isNarrow(user->getResult(0));
         });
}

/// x Φ(x) -> relu(x) - |x| Φ(-|x|). TensorRT would fuse no select into a product.
void expandGelu(ActivationOp op) {
  if (op.getKind() != ActivationKind::GELU_ERF || !isRoundedTo16Bits(op))
    return;
  Builder b(op.getLoc(), op);
  Value x = b.cast(op.getInput(), b.getF32Type());
  // The limit keeps +inf, while -inf gives NaN, as it does in the formula.
  Value magnitude = b.abs(b.binary(ElementwiseKind::MIN, x, 16));
  Value exponent = b.scalar(b.getF32Type(), logTail[0]);
  for (double coefficient : ArrayRef(logTail).drop_front())
    exponent = b.add(b.mul(magnitude, exponent), coefficient);
  Value result =
      b.sub(b.activation(ActivationKind::RELU, x), b.mul(magnitude, b.unary(UnaryKind::EXP, exponent)));
  op.replaceAllUsesWith(b.cast(result, elementOf(op)));
  op.erase();
}

/// Whether `x` is a product over the pixels of images, perhaps with a bias.
bool isProductOfImages(Value x) {
  ElementwiseOp sum = match(x, ElementwiseKind::SUM);
  if (sum && isConstantExpression(sum.getRhs()))
    x = stripCasts(sum.getLhs());
  return rankOf(x) > 3 && x.getDefiningOp<MatrixMultiplyOp>();
}

/// x sigmoid(x) -> x / (1 + exp(-x))
void expandSilu(ElementwiseOp op) {
  for (unsigned side = 0; op.getKind() == ElementwiseKind::PROD && side < 2; ++side) {
    Value x = stripCasts(op->getOperand(side));
    if (argumentOf(op->getOperand(1 - side), ActivationKind::SIGMOID) != x || !isProductOfImages(x) ||
        !isRoundedTo16Bits(op))
      continue;
    Builder b(op.getLoc(), op);
    x = b.cast(x, b.getF32Type());
    op.replaceAllUsesWith(b.cast(b.div(x, b.add(b.unary(UnaryKind::EXP, b.mul(x, -1)), 1)), elementOf(op)));
    return op.erase();
  }
}

struct ExpandActivations : impl::ExpandActivationsBase<ExpandActivations> {
  void runOnOperation() override {
    getOperation().walk(expandGelu);
    getOperation().walk(expandSilu);
  }
};

} // namespace
} // namespace mlir::trt
