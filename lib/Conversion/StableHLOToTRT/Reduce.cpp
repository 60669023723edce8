// Reductions: TensorRT's own where the region spells one, and otherwise a tree of pointwise ops.

#include "Carriers.h"
#include "Combiner.h"

namespace mlir::trt {
namespace {

using Direction = hlo::ComparisonDirection;

/// Combines neighbours until one element is left along `axis`, which keeps their order.
Values halve(Builder &b, Values values, int64_t axis, Combine combine) {
  for (int64_t count = extentsOf(values[0])[axis]; count > 1; count = (count + 1) / 2) {
    auto everyOther = [&](int64_t start) {
      return mapEach(values, [&](Value x) { return b.sliceAxis(x, axis, start, count / 2, 2); });
    };
    Values even = everyOther(0), combined = combine(even, everyOther(1));
    for (auto [x, pairs] : llvm::zip_equal(values, combined))
      x = count % 2 ? b.concatenate({pairs, b.sliceAxis(x, axis, count - 1, 1)}, axis) : pairs;
  }
  return values;
}

bool isComparison(Value value, Direction direction, Value lhs, Value rhs) {
  auto op = value.getDefiningOp<hlo::CompareOp>();
  return op && op.getComparisonDirection() == direction && op.getLhs() == lhs && op.getRhs() == rhs &&
         op.getCompareType() != hlo::ComparisonType::TOTALORDER;
}

/// Recognizes the region of JAX's argmax and argmin, over (x, i) and (y, j):
///   wins = x > y or x != x;  select(wins, x, y), select(wins or (x == y and i < j), i, j)
std::optional<ReduceKind> matchArgExtremum(Region &body) {
  if (body.getNumArguments() != 4)
    return std::nullopt;
  Value x = body.getArgument(0), i = body.getArgument(1), y = body.getArgument(2), j = body.getArgument(3);
  auto value = body.front().back().getOperand(0).getDefiningOp<hlo::SelectOp>();
  auto index = body.front().back().getOperand(1).getDefiningOp<hlo::SelectOp>();
  if (!value || !index || value.getOnTrue() != x || value.getOnFalse() != y || index.getOnTrue() != i ||
      index.getOnFalse() != j)
    return std::nullopt;
  auto wins = value.getPred().getDefiningOp<hlo::OrOp>(), picks = index.getPred().getDefiningOp<hlo::OrOp>();
  auto ties = picks ? picks.getRhs().getDefiningOp<hlo::AndOp>() : nullptr;
  if (!wins || !ties || picks.getLhs() != value.getPred() ||
      !isComparison(wins.getRhs(), Direction::NE, x, x) ||
      !isComparison(ties.getLhs(), Direction::EQ, x, y) || !isComparison(ties.getRhs(), Direction::LT, i, j))
    return std::nullopt;
  if (isComparison(wins.getLhs(), Direction::GT, x, y))
    return ReduceKind::MAX;
  return isComparison(wins.getLhs(), Direction::LT, x, y) ? std::optional(ReduceKind::MIN) : std::nullopt;
}

/// Whether `source` counts along `axis` without wrapping.
bool countsAlong(Value source, int64_t axis) {
  Operation *iota = source.getDefiningOp();
  return isa_and_nonnull<hlo::IotaOp, hlo::DynamicIotaOp>(iota) &&
         elementOf(source) == carrierOf(elementOf(source)) && !isFloat(source) && !isBool(source) &&
         iota->getAttrOfType<IntegerAttr>("iota_dimension").getInt() == axis;
}

/// The extremum, and the first position that holds it or a NaN.
Values buildArgExtremum(Builder &b, ReduceKind kind, Value x, Value positions, int64_t axis) {
  Value best = b.reduce(kind, x, axis), isBest = b.equal(x, best);
  if (isFloat(x))
    isBest = b.either(isBest, b.isNan(x));
  return {best, b.reduce(ReduceKind::MIN, b.select(isBest, positions, llvm::maxIntN(32)), axis)};
}

Values lowerReduce(hlo::ReduceOp op, Lowering &b) {
  size_t count = op.getNumResults();
  ArrayRef<int64_t> axes = op.getDimensions();
  Values inputs = promote(b, op.getTensors().take_front(count), op.getBody());
  Values inits = promote(b, op.getTensors().drop_front(count), op.getBody());
  Combiner combiner(b, op.getBody());
  std::optional<ReduceKind> extremum = matchArgExtremum(op.getBody());
  Values results =
      extremum && axes.size() == 1 && countsAlong(op.getTensors()[1], axes[0]) && !isEmpty(inputs[0])
          ? combiner(inits, buildArgExtremum(b, *extremum, inputs[0], inputs[1], axes[0]))
          : buildReduce(b, inputs, inits, axes, combiner);
  return mapEach(results, [&](Value x) { return b.squeeze(x, axes); });
}

} // namespace

Values buildReduce(Lowering &b, Values values, ValueRange inits, ArrayRef<int64_t> axes,
                   const Combiner &combiner) {
  Shape reduced = b.shape(values[0]);
  for (int64_t axis : axes)
    reduced[axis] = 1;
  if (isEmpty(values[0]))
    return mapEach(inits, [&](Value init) { return b.broadcast(init, reduced); });
  if (std::optional<ReduceKind> kind = combiner.kind())
    return combiner.withInit(inits, wrap(b, b.reduce(*kind, values[0], axes), combiner.element()));

  Axes sorted(axes);
  llvm::sort(sorted);
  for (int64_t axis : llvm::reverse(sorted)) {
    if (!typeOf(values[0]).isDynamicDim(axis)) {
      values = halve(b, values, axis, combiner);
      continue;
    }
    Size last = b.size(values[0], axis) - 1;
    values = mapEach(scan(b, values, axis, combiner), [&](Value x) { return b.sliceAxis(x, axis, last, 1); });
  }
  return combiner.withInit(inits, values);
}

void addReduceRules(Rules &rules) { rules.add(lowerReduce); }

} // namespace mlir::trt
