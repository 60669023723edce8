// The trt-turn-reductions pass.

#include "../Rewriting.h"
#include "stablehlo-trt/Forms.h"

namespace mlir::trt {

#define GEN_PASS_DEF_TURNREDUCTIONS
#include "stablehlo-trt/Passes.h.inc"

namespace {

/// A smaller tensor is not worth one more kernel.
constexpr int64_t leastElements = 1 << 19;
/// With fewer terms the reduction is fast where it is, if it has a kernel to itself.
constexpr int64_t leastTermsAlone = 512, leastTerms = 32;

/// The tensor as it would lie in memory: before it is widened, also ahead of a reshape.
Value sourceOf(Value input) {
  Value x = stripCasts(input);
  auto reshape = x.getDefiningOp<ReshapeOp>();
  return reshape && elementOf(x).isF32() ? stripCasts(reshape.getInput()) : x;
}

/// reduce(x[n, h, w, c] over h, w) -> reduce(transpose(x)[n, c, h, w] over h, w)
void turn(ReduceOp op) {
  Value x = op.getInput(), source = sourceOf(x);
  ArrayRef<int64_t> axes = op.getAxes();
  if (!typeOf(x).hasStaticShape() || !isFloat(x) || typeOf(x).getNumElements() < leastElements ||
      axes.size() < 2 || extentsOf(op).back() == 1 || isConstantExpression(x) ||
      formOf(op, "norms") == "channels-last")
    return;
  bool isAlone = x.hasOneUse() && source.hasOneUse();
  if (ShapedType::getNumElements(pick(extentsOf(x), axes)) < (isAlone ? leastTermsAlone : leastTerms))
    return;
  Builder b(op.getLoc(), op);
  Axes kept = otherAxes(rankOf(x), axes);
  Value turned = b.cast(b.transpose(b.reshape(source, b.shape(x)), join({kept, axes})), elementOf(op));
  Value reduced = b.reduce(op.getKind(), turned, axisRange(static_cast<int64_t>(kept.size()), rankOf(x)),
                           op.getKeepNan());
  op.replaceAllUsesWith(b.reshape(reduced, b.shape(op)));
  op.erase();
}

struct TurnReductions : impl::TurnReductionsBase<TurnReductions> {
  void runOnOperation() override { getOperation().walk(turn); }
};

} // namespace
} // namespace mlir::trt
