// See Combiner.h.

#include "Combiner.h"
#include "Carriers.h"

namespace mlir::trt {

Combiner::Combiner(Lowering &b, Region &region) : b(b), region(region) {
  if (region.getNumArguments() != 2)
    return;
  Operation *op = region.front().back().getOperand(0).getDefiningOp();
  if (!op || op->getNumOperands() != 2 || !llvm::is_contained(op->getOperands(), region.getArgument(0)) ||
      !llvm::is_contained(op->getOperands(), region.getArgument(1)))
    return;
  onlyOp = op;
  bool isLogic = element().isInteger(1);
  if (isa<hlo::MaximumOp>(op) || (isLogic && isa<hlo::OrOp, hlo::AddOp>(op)))
    reduction = ReduceKind::MAX;
  else if (isa<hlo::MinimumOp>(op) || (isLogic && isa<hlo::AndOp, hlo::MultiplyOp>(op)))
    reduction = ReduceKind::MIN;
  else if (isa<hlo::AddOp, hlo::MultiplyOp>(op))
    reduction = isa<hlo::AddOp>(op) ? ReduceKind::SUM : ReduceKind::PROD;
}

Values Combiner::operator()(ValueRange earlier, ValueRange later) const {
  return b.mapRegion(region, llvm::to_vector(llvm::concat<Value>(earlier, later)));
}

Value Combiner::identity() const {
  Type carrier = carrierOf(element());
  if (reduction == ReduceKind::SUM || reduction == ReduceKind::PROD)
    return b.scalar(carrier, reduction == ReduceKind::PROD ? 1 : 0);
  if (isa<FloatType>(carrier))
    return b.scalar(carrier, reduction == ReduceKind::MAX ? -infinity : infinity);
  return b.scalar(carrier, reduction == ReduceKind::MAX ? limitsOf(element()).low : limitsOf(element()).high);
}

bool Combiner::overwrites() const {
  return llvm::equal(region.front().back().getOperands(),
                     region.getArguments().drop_front(region.getNumArguments() / 2));
}

bool Combiner::isAssociative() const {
  return reduction || overwrites() || isa_and_nonnull<hlo::AndOp, hlo::OrOp, hlo::XorOp>(onlyOp);
}

Values Combiner::withInit(ValueRange inits, ValueRange values) const {
  return reduction && splatOf(inits[0]) == splatOf(identity()) ? Values(values) : (*this)(inits, values);
}

Values scan(Builder &b, ValueRange values, int64_t axis, Combine combine, Value segments) {
  Size count = b.size(values[0], axis);
  Value positions = b.iota(count);
  // After a step, each element holds the combination of up to twice `reach` elements that end at it.
  auto step = [&](ValueRange current, Value reach) {
    Value behind = b.sub(positions, reach), source = b.max(behind, 0), applies = b.greater(behind, -1);
    if (segments)
      applies = b.both(applies, b.equal(b.take(segments, source, 0), segments));
    Values next = combine(mapEach(current, [&](Value x) { return b.take(x, source, axis); }), current);
    for (auto [combined, x] : llvm::zip_equal(next, current))
      combined = b.select(b.place(applies, axis, rankOf(x)), combined, x);
    return next;
  };

  Values state(values);
  if (count.isStatic()) {
    for (int64_t reach = 1; reach < count.extent(); reach *= 2)
      state = step(state, b.scalar(b.getI32Type(), reach));
    return state;
  }
  state.push_back(b.scalar(b.getI32Type(), 1));
  state = b.loop(
      state, [&](ValueRange current) { return b.less(current.back(), count); },
      [&](ValueRange current) {
        Values next = step(current.drop_back(), current.back());
        next.push_back(b.mul(current.back(), 2));
        return next;
      });
  state.pop_back();
  return state;
}

} // namespace mlir::trt
