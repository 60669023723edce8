// Comparisons and selection.

#include "Lowering.h"

namespace mlir::trt {
namespace {

using Direction = hlo::ComparisonDirection;

/// Whether any NaN in `source` is known to be positive, as JAX makes it before it sorts.
bool hasOnlyPositiveNans(Value source, Lowering &b) {
  if (std::optional<double> number = numberOf(b[source]))
    return !std::isnan(*number) || !std::signbit(*number);
  auto select = source.getDefiningOp<hlo::SelectOp>();
  auto test = select ? select.getPred().getDefiningOp<hlo::CompareOp>() : nullptr;
  if (!test || test.getComparisonDirection() != Direction::NE || test.getLhs() != test.getRhs() ||
      test.getCompareType() == hlo::ComparisonType::TOTALORDER || !hasOnlyPositiveNans(select.getOnTrue(), b))
    return false;
  auto inner = select.getOnFalse().getDefiningOp<hlo::SelectOp>();
  return select.getOnFalse() == test.getLhs() ||
         (inner && inner.getOnFalse() == test.getLhs() && hasOnlyPositiveNans(inner.getOnTrue(), b));
}

/// x < y in the total order: -0 < +0, and every number < NaN.
Value precedes(Builder &b, Value x, Value y) {
  Value bySign = b.both(b.isNegative(x), b.negate(b.isNegative(y)));
  Value byNan = b.both(b.negate(b.isNan(x)), b.isNan(y));
  return b.either(b.either(b.less(x, y), bySign), byNan);
}

Value compareTotally(hlo::CompareOp op, Lowering &b) {
  if (!hasOnlyPositiveNans(op.getLhs(), b) || !hasOnlyPositiveNans(op.getRhs(), b))
    refuse("the total order depends on the sign of a NaN, which TensorRT cannot read");
  Value below = precedes(b, b[op.getLhs()], b[op.getRhs()]),
        above = precedes(b, b[op.getRhs()], b[op.getLhs()]);
  switch (op.getComparisonDirection()) {
  case Direction::LT:
    return below;
  case Direction::GT:
    return above;
  case Direction::GE:
    return b.negate(below);
  case Direction::LE:
    return b.negate(above);
  case Direction::NE:
    return b.either(below, above);
  default:
    return b.negate(b.either(below, above));
  }
}

Value lowerCompare(hlo::CompareOp op, Lowering &b) {
  Value x = b[op.getLhs()], y = b[op.getRhs()];
  if (isFloat(x) && op.getCompareType() == hlo::ComparisonType::TOTALORDER)
    return compareTotally(op, b);
  if (isBool(x)) {
    x = b.cast(x, b.getI32Type());
    y = b.cast(y, b.getI32Type());
  }
  // With NaN, x >= y is not the opposite of x < y.
  switch (op.getComparisonDirection()) {
  case Direction::LT:
    return b.less(x, y);
  case Direction::GT:
    return b.greater(x, y);
  case Direction::GE:
    return isFloat(x) ? b.either(b.greater(x, y), b.equal(x, y)) : b.negate(b.less(x, y));
  case Direction::LE:
    return isFloat(x) ? b.either(b.less(x, y), b.equal(x, y)) : b.negate(b.greater(x, y));
  case Direction::NE:
    return x == y && isFloat(x) ? b.isNan(x) : b.negate(b.equal(x, y));
  default:
    return b.equal(x, y);
  }
}

Value lowerSelect(hlo::SelectOp op, Lowering &b) {
  return b.select(b[op.getPred()], b[op.getOnTrue()], b[op.getOnFalse()]);
}

} // namespace

void addCompareRules(Rules &rules) { rules.pointwise(lowerCompare).pointwise(lowerSelect); }

} // namespace mlir::trt
