// Sorting with any comparator, and top-k.

#include "Combiner.h"
#include "stablehlo-trt/Dialect/TRT/FloatBits.h"

namespace mlir::trt {
namespace {

using Precedes = function_ref<Value(ValueRange, ValueRange)>;

/// Comparing every pair needs no loop, and is used while it takes at most this many comparisons.
constexpr int64_t maxPairs = 1 << 22;
/// Rows up to this length compare every pair however many there are.
constexpr int64_t shortRow = 16;

/// Whether `a`, from column `i`, sorts before `c`, from column `j`.
Value precedesStably(Builder &b, Precedes precedes, ValueRange a, Value i, ValueRange c, Value j) {
  Value before = precedes(a, c);
  return b.either(before, b.both(b.negate(precedes(c, a)), b.less(i, j)));
}

/// An element's place is the number of elements that sort before it.
Value placesByCounting(Builder &b, ValueRange keys, Precedes precedes) {
  Size count = b.size(keys[0], 1);
  Values others = mapEach(keys, [&](Value key) { return b.unsqueeze(key, 1); });
  Values own = mapEach(keys, [&](Value key) { return b.unsqueeze(key, 2); });
  Value i = b.iota(count, 2, 3), j = b.iota(count, 1, 3);
  Value isBefore = precedesStably(b, precedes, others, i, own, j);
  return b.squeeze(b.reduce(ReduceKind::SUM, b.cast(isBefore, b.getI32Type()), 2), 2);
}

Value orderByCounting(Builder &b, ValueRange keys, Precedes precedes) {
  Value places = placesByCounting(b, keys, precedes);
  // A comparison that meets NaN may be no order, and give two elements one place. None may get lost.
  if (llvm::any_of(keys, isFloat))
    places = placesByCounting(b, places, [&](ValueRange x, ValueRange y) { return b.less(x[0], y[0]); });
  Size count = b.size(places, 1);
  Value isThere = b.equal(b.unsqueeze(places, 1), b.iota(count, 1, 3));
  return b.squeeze(b.reduce(ReduceKind::SUM, b.select(isThere, b.iota(count), 0), 2), 2);
}

/// A bitonic network in which every comparator ascends, so that partners past the end can be skipped.
/// Blocks of 2 * `half` are merged by one mirrored step, then steps at a halving `gap`.
Value orderByMerging(Builder &b, ValueRange keys, Precedes precedes) {
  Size count = b.size(keys[0], 1);
  Value own = b.iota(count), one = b.scalar(b.getI32Type(), 1);
  auto step = [&](ValueRange state) {
    Value order = state[0], half = state[1], gap = state[2];
    Value block = b.mul(gap, 2), offset = b.mod(own, block);
    Value mirrored = b.sub(b.sub(block, 1), offset), shifted = b.mod(b.add(offset, gap), block);
    Value partner = b.add(b.sub(own, offset), b.select(b.equal(gap, half), mirrored, shifted));
    partner = b.select(b.less(partner, count), partner, own);

    Value low = b.take(order, b.min(own, partner), 1), high = b.take(order, b.max(own, partner), 1);
    auto keysAt = [&](Value columns) {
      return mapEach(keys, [&](Value key) { return b.takeAlong(key, columns, 1); });
    };
    Values lowKeys = keysAt(low), highKeys = keysAt(high);
    Value swaps = precedesStably(b, precedes, highKeys, high, lowKeys, low);
    Value isMerged = b.equal(gap, 1), nextHalf = b.select(isMerged, b.mul(half, 2), half);
    return Values{b.select(swaps, b.take(order, partner, 1), order), nextHalf,
                  b.select(isMerged, nextHalf, b.floorDiv(gap, 2))};
  };
  return b.loop(
      {b.broadcast(own, b.shape(keys[0])), one, one},
      [&](ValueRange state) { return b.less(state[1], count); }, step)[0];
}

/// The order along `axis`, in the shape of the keys.
Value orderAlong(Builder &b, ValueRange keys, int64_t axis, Precedes precedes) {
  Axes others = otherAxes(rankOf(keys[0]), axis), layout = join({others, axis});
  Values rows = mapEach(keys, [&](Value key) { return b.group(key, {others, Axes{axis}}); });
  return b.transpose(b.reshape(sortedOrder(b, rows, precedes), pick(b.shape(keys[0]), layout)),
                     sortingOrder(layout));
}

Values lowerSort(hlo::SortOp op, Lowering &b) {
  Values inputs = b.all(op.getInputs());
  int64_t rank = rankOf(inputs[0]), axis = (static_cast<int64_t>(op.getDimension()) + rank) % rank;
  if (isEmpty(inputs[0]))
    return inputs;
  Value order = orderAlong(b, inputs, axis, [&](ValueRange lhs, ValueRange rhs) {
    Values arguments;
    for (auto [x, y] : llvm::zip_equal(lhs, rhs))
      arguments.append({x, y});
    return b.mapRegion(op.getComparator(), arguments)[0];
  });
  return mapEach(inputs, [&](Value x) { return b.takeAlong(x, order, axis); });
}

Values lowerTopK(chlo::TopKOp op, Lowering &b) {
  Value x = b[op.getOperand()], bits = b.bitsOf(op.getOperand());
  if (!bits)
    return buildTopK(b, x, op.getKAttr().getInt());
  Value keys = totalOrderKeyOfBits(b, bits, cast<FloatType>(elementOf(x)));
  Value indices = buildTopK(b, keys, op.getKAttr().getInt())[1];
  return {b.takeAlong(x, indices, rankOf(x) - 1), indices};
}

} // namespace

Value sortedOrder(Builder &b, ValueRange keys, Precedes precedes) {
  ArrayRef<int64_t> extents = extentsOf(keys[0]);
  int64_t rows = extents[0], count = extents[1];
  bool fewPairs = count > 0 && (count <= shortRow || (rows > 0 && rows * count <= maxPairs / count));
  return fewPairs ? orderByCounting(b, keys, precedes) : orderByMerging(b, keys, precedes);
}

Values buildTopK(Builder &b, Value x, Size k) {
  int64_t axis = rankOf(x) - 1;
  if (!k.isStatic() || k.is(0) || k.extent() > TopKOp::maxK) {
    Value order = orderAlong(b, totalOrderKey(b, x), axis,
                             [&](ValueRange p, ValueRange q) { return b.greater(p[0], q[0]); });
    order = b.sliceAxis(order, axis, 0, k);
    return {b.takeAlong(x, order, axis), order};
  }
  Value rows = b.expandToRank(isBool(x) ? b.cast(x, b.getI32Type()) : x, std::max<int64_t>(axis + 1, 2));
  auto top = b.create<TopKOp>(rows, k.extent(), isFloat(x));
  Axes added = axisRange(0, rankOf(rows) - rankOf(x));
  return {b.squeeze(b.cast(top.getValues(), elementOf(x)), added), b.squeeze(top.getIndices(), added)};
}

void addSortRules(Rules &rules) { rules.add(lowerSort).add(lowerTopK); }

} // namespace mlir::trt
