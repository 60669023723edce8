// What is known about a tensor's elements: see Facts.h.

#include "stablehlo-trt/Dialect/TRT/Facts.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::trt {
namespace {

using Wide = __int128;

Interval wholeRange(Type element) {
  unsigned width = element.getIntOrFloatBitWidth();
  if (width == 1 || element.isUnsignedInteger())
    return {0, static_cast<int64_t>(llvm::maxUIntN(width))};
  return {llvm::minIntN(width), llvm::maxIntN(width)};
}

Interval unite(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

/// The hull of `corners`, or all of `whole` if arithmetic would wrap.
Interval hull(std::initializer_list<Wide> corners, Interval whole) {
  auto [low, high] = std::minmax(corners);
  return low < whole.low || high > whole.high
             ? whole
             : Interval{static_cast<int64_t>(low), static_cast<int64_t>(high)};
}

/// For `x - floor_div(x, c) * c`, gives `c`.
std::optional<int64_t> modulusOf(ElementwiseOp difference) {
  auto multiple = difference.getRhs().getDefiningOp<ElementwiseOp>();
  auto quotient = multiple ? multiple.getLhs().getDefiningOp<ElementwiseOp>() : nullptr;
  if (!quotient || multiple.getKind() != ElementwiseKind::PROD ||
      quotient.getKind() != ElementwiseKind::FLOOR_DIV || quotient.getLhs() != difference.getLhs() ||
      integerOf(quotient.getRhs()) != integerOf(multiple.getRhs()))
    return std::nullopt;
  return integerOf(multiple.getRhs());
}

Interval combineIntervals(ElementwiseOp op, Interval a, Interval b, Interval whole) {
  switch (op.getKind()) {
  case ElementwiseKind::SUM:
    return hull({Wide{a.low} + b.low, Wide{a.high} + b.high}, whole);
  case ElementwiseKind::SUB:
    if (int64_t modulus = modulusOf(op).value_or(0); modulus > 0)
      return {0, modulus - 1};
    return hull({Wide{a.low} - b.high, Wide{a.high} - b.low}, whole);
  case ElementwiseKind::PROD:
    return hull({Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high},
                whole);
  case ElementwiseKind::DIV:
  case ElementwiseKind::FLOOR_DIV:
    return a.low >= 0 && b.low > 0 ? Interval{a.low / b.high, a.high / b.low} : whole;
  case ElementwiseKind::MAX:
  case ElementwiseKind::OR:
    return {std::max(a.low, b.low), std::max(a.high, b.high)};
  case ElementwiseKind::MIN:
  case ElementwiseKind::AND:
    return {std::min(a.low, b.low), std::min(a.high, b.high)};
  case ElementwiseKind::LESS:
    return {a.high < b.low, a.low < b.high};
  case ElementwiseKind::GREATER:
    return {a.low > b.high, a.high > b.low};
  case ElementwiseKind::EQUAL:
    return {a.low == b.high && a.high == b.low, a.low <= b.high && b.low <= a.high};
  default:
    return whole;
  }
}

Interval boundConstant(ConstantOp op, Interval whole) {
  auto elements = dyn_cast<DenseIntElementsAttr>(op.getValue());
  if (!elements || elements.empty() || (isBool(op) && !elements.isSplat()))
    return whole;
  Interval range{whole.high, whole.low};
  for (const APInt &bits : elements) {
    int64_t number = isBool(op) ? int64_t{bits.isOne()} : bits.getSExtValue();
    range = unite(range, {number, number});
    if (elements.isSplat())
      break;
  }
  return range;
}

/// Bounds a value of a `trt.for` that starts at a constant and grows by 1.
Interval boundCounter(BlockArgument argument, Interval whole) {
  Block *body = argument.getOwner();
  auto loop = dyn_cast_if_present<ForOp>(body->getParentOp());
  unsigned position = argument.getArgNumber();
  if (!loop || position >= loop.getInits().size() || body->empty() || !isa<YieldOp>(body->back()))
    return whole;
  auto next = body->back().getOperand(position).getDefiningOp<ElementwiseOp>();
  std::optional<int64_t> first = integerOf(loop.getInits()[position]), count = integerOf(loop.getCount());
  if (!next || next.getKind() != ElementwiseKind::SUM || next.getLhs() != argument ||
      integerOf(next.getRhs()) != 1 || !first || !count)
    return whole;
  return hull({*first, Wide{*first} + *count - 1}, whole);
}

/// `budget` counts the ops that may still be looked at, which keeps folders quick on long chains.
Interval bound(Value value, int &budget) {
  Interval whole = wholeRange(elementOf(value));
  Operation *producer = value.getDefiningOp();
  if (!producer)
    return boundCounter(cast<BlockArgument>(value), whole);
  if (auto constant = dyn_cast<ConstantOp>(producer))
    return boundConstant(constant, whole);
  if (--budget < 0)
    return whole;
  auto positions = [&](int64_t count) { return Interval{0, count > 0 ? count - 1 : llvm::maxIntN(32)}; };
  return TypeSwitch<Operation *, Interval>(producer)
      .Case([&](DimOp) { return positions(0); })
      .Case([&](FillOp op) { return positions(extentsOf(op)[0]); })
      .Case([&](TopKOp op) {
        return value == op.getIndices() ? positions(extentsOf(op.getInput()).back()) : whole;
      })
      .Case<ReshapeOp, TransposeOp, BroadcastOp, ShuffleOp>(
          [&](auto op) { return bound(op.getInput(), budget); })
      .Case([&](SliceOp op) { return op.getFill() ? whole : bound(op.getInput(), budget); })
      .Case([&](GatherOp op) { return unite(bound(op.getInput(), budget), {0, 0}); })
      .Case([&](CastOp op) {
        if (isFloat(op.getInput()) || isBool(op))
          return whole;
        Interval input = bound(op.getInput(), budget);
        return hull({input.low, input.high}, whole);
      })
      .Case([&](UnaryOp op) {
        if (op.getKind() != UnaryKind::NOT)
          return whole;
        Interval input = bound(op.getInput(), budget);
        return Interval{1 - input.high, 1 - input.low};
      })
      .Case([&](SelectOp op) {
        Interval onTrue = bound(op.getOnTrue(), budget);
        return unite(onTrue, bound(op.getOnFalse(), budget));
      })
      .Case([&](ElementwiseOp op) {
        if (isFloat(op.getLhs()))
          return whole;
        Interval lhs = bound(op.getLhs(), budget);
        return combineIntervals(op, lhs, bound(op.getRhs(), budget), whole);
      })
      .Default(whole);
}

} // namespace

TypedAttr splatOf(Value value) {
  while (isa_and_nonnull<BroadcastOp, ReshapeOp, TransposeOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  auto constant = value.getDefiningOp<ConstantOp>();
  auto elements = constant ? dyn_cast<SplatElementsAttr>(constant.getValue()) : nullptr;
  return elements ? elements.getSplatValue<TypedAttr>() : nullptr;
}

std::optional<int64_t> integerOf(Value value) {
  auto integer = dyn_cast_if_present<IntegerAttr>(splatOf(value));
  if (!integer)
    return std::nullopt;
  return isBool(value) ? int64_t{integer.getValue().isOne()} : integer.getInt();
}

std::optional<double> numberOf(Value value) {
  if (auto real = dyn_cast_if_present<FloatAttr>(splatOf(value)))
    return real.getValueAsDouble();
  return integerOf(value);
}

Interval intervalOf(Value value) {
  int budget = 32;
  return bound(value, budget);
}

bool isConstantExpression(Value value) {
  SmallVector<Value> pending{value};
  for (int budget = 64; !pending.empty(); --budget) {
    Operation *producer = pending.pop_back_val().getDefiningOp();
    if (!producer || producer->getNumRegions() || budget == 0)
      return false;
    llvm::append_range(pending, llvm::reverse(producer->getOperands()));
  }
  return true;
}

} // namespace mlir::trt
