// The trt-guard-nans pass.

#include "../Windows.h"
#include "stablehlo-trt/Dialect/TRT/FloatBits.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::trt {

#define GEN_PASS_DEF_GUARDNANS
#include "stablehlo-trt/Passes.h.inc"

namespace {

/// Whether `op` gives NaN only where it is given one.
bool makesNoNan(Operation *op) {
  return TypeSwitch<Operation *, bool>(op)
      .Case<CastOp, SelectOp, ReshapeOp, TransposeOp, BroadcastOp, SliceOp, ConcatenationOp, GatherOp,
            ResizeOp>([](auto) { return true; })
      .Case([](ElementwiseOp binary) {
        return binary.getKind() == ElementwiseKind::MAX || binary.getKind() == ElementwiseKind::MIN;
      })
      .Case([](UnaryOp unary) {
        return llvm::is_contained({UnaryKind::ABS, UnaryKind::NEG, UnaryKind::EXP, UnaryKind::FLOOR,
                                   UnaryKind::CEIL, UnaryKind::ROUND},
                                  unary.getKind());
      })
      .Case([](ActivationOp activation) {
        return llvm::is_contained({ActivationKind::RELU, ActivationKind::SIGMOID, ActivationKind::TANH},
                                  activation.getKind());
      })
      .Default(false);
}

bool mayBeNan(Value value, int depth = 6) {
  if (!isFloat(value))
    return false;
  if (auto constant = value.getDefiningOp<ConstantOp>()) {
    auto elements = dyn_cast<DenseFPElementsAttr>(constant.getValue());
    return !elements || llvm::any_of(elements, [](const APFloat &number) { return number.isNaN(); });
  }
  // select(isnan(x), y, x), as in nan_to_num
  auto select = value.getDefiningOp<SelectOp>();
  if (select && argumentOf(select.getCondition(), UnaryKind::ISNAN) == select.getOnFalse())
    return mayBeNan(select.getOnTrue(), depth - 1);
  Operation *producer = value.getDefiningOp();
  return !producer || depth <= 0 || !makesNoNan(producer) ||
         llvm::any_of(producer->getOperands(), [&](Value operand) { return mayBeNan(operand, depth - 1); });
}

/// Which operand's NaN survives differs between types and fusions, so both are restored.
Value guard(Builder &b, ElementwiseOp op, Value result) {
  for (Value operand : op.getOperands())
    if (mayBeNan(operand))
      result = b.select(b.isNan(operand), operand, result);
  return result;
}

/// Runs the same op over flags that say where the NaNs are.
template <typename Op> Value guard(Builder &b, Op op, Value result) {
  Value x = op.getInput();
  if (!mayBeNan(x))
    return result;
  Value flags = b.cast(b.isNan(x), elementOf(x));
  auto anyFlag = cast<Op>(b.clone(*result.getDefiningOp()));
  anyFlag.getInputMutable().assign(flags);
  anyFlag.setKind(decltype(op.getKind())::MAX);
  return b.select(b.greater(anyFlag.getResult(), 0), std::nan(""), result);
}

/// For a small window, comparing its taps one by one keeps NaN, and is as fast as pooling without a guard.
/// TensorRT keeps images with their channels last, and slices are slow in any other layout.
Value poolByComparing(Builder &b, PoolingOp op) {
  Axes dilation(op.getWindow().size(), 1);
  Window window{1, op.getWindow(), op.getStride(), dilation, op.getPre(), extentsOf(op).drop_front(2)};
  if (window.numTaps() > 9 || ShapedType::isDynamicShape(window.places) || !mayBeNan(op.getInput()))
    return {};
  Axes layout = channelsLast(rankOf(op));
  // A transpose that only slices read is a copy of its own. Ahead of an activation, it is fused with them.
  auto activation = op.getInput().hasOneUse() ? op.getInput().getDefiningOp<ActivationOp>() : nullptr;
  Value image = activation ? b.remake(activation, b.transpose(activation.getInput(), layout))
                           : b.transpose(op.getInput(), layout);
  Value largest;
  for (Value tap : window.taps(b, image, -std::numeric_limits<double>::infinity()))
    largest = largest ? b.select(b.either(b.greater(tap, largest), b.isNan(tap)), tap, largest) : tap;
  return b.conform(b.transpose(largest, sortingOrder(layout)), op);
}

template <typename Op> void expand(Op op, bool assumeFinite) {
  if (!op.getKeepNan())
    return;
  op.setKeepNan(false);
  if (assumeFinite)
    return;
  Builder b(op.getLoc(), op);
  if constexpr (std::is_same_v<Op, TopKOp>) {
    Value indices = b.create<TopKOp>(totalOrderKey(b, op.getInput()), op.getK(), false).getIndices();
    op->replaceAllUsesWith(Values{b.takeAlong(op.getInput(), indices, rankOf(indices) - 1), indices});
  } else {
    auto pooling = dyn_cast<PoolingOp>(op.getOperation());
    Value compared = pooling ? poolByComparing(b, pooling) : Value();
    op.replaceAllUsesWith(compared ? compared : guard(b, op, b.clone(*op)->getResult(0)));
  }
  op.erase();
}

struct GuardNans : impl::GuardNansBase<GuardNans> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](Operation *op) {
      TypeSwitch<Operation *>(op).Case<ElementwiseOp, ReduceOp, PoolingOp, TopKOp>(
          [&](auto typed) { expand(typed, assumeFinite); });
    });
  }
};

} // namespace
} // namespace mlir::trt
