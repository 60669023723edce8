// Scatter. TensorRT can only overwrite rows, so updates are combined first and written once.

#include "Carriers.h"
#include "Combiner.h"
#include "Indexing.h"

#include <set>

namespace mlir::trt {
namespace {

/// A region that may not be associative is applied one update at a time, to at most this many rows.
constexpr int64_t maxSequentialRows = 4096;

/// Whether the indices are a constant whose vectors all differ.
bool areDistinctConstants(Value source, int64_t vectorDim) {
  auto constant = source.getDefiningOp<hlo::ConstantOp>();
  auto elements = constant ? dyn_cast<DenseIntElementsAttr>(constant.getValue()) : nullptr;
  if (!elements || vectorDim < rankOf(source) - 1)
    return false;
  int64_t length = vectorDim < rankOf(source) ? extentsOf(source).back() : 1;
  Axes numbers = llvm::map_to_vector(elements, [](const APInt &bits) { return bits.getSExtValue(); });
  std::set<Axes> seen;
  for (ArrayRef<int64_t> rest = numbers; !rest.empty(); rest = rest.drop_front(length))
    if (!seen.emplace(rest.take_front(length)).second)
      return false;
  return length > 0;
}

bool writesEachRowOnce(hlo::ScatterOp op, const IndexVectors &indices, bool windowsCanOverlap) {
  hlo::ScatterDimsAttr dims = op.getScatterDimensionNumbers();
  Axes batching = llvm::map_to_vector(dims.getScatterIndicesBatchingDims(),
                                      [&](int64_t dim) { return indices.batchAxis(dim); });
  Shape competing = pick(indices.batch(), otherAxes(static_cast<int64_t>(indices.batch().size()), batching));
  return op.getUniqueIndices().value_or(false) || product(competing).is(1) ||
         (!windowsCanOverlap &&
          areDistinctConstants(op.getTensors()[op.getNumResults()], dims.getIndexVectorDim()));
}

Values writeDistinct(Builder &b, Values tables, Value rows, ValueRange updates, const Combiner &combiner) {
  Values combined = combiner(mapEach(tables, [&](Value table) { return b.take(table, rows, 0); }), updates);
  for (auto [table, update] : llvm::zip_equal(tables, combined))
    table = b.create<ScatterOp>(table, b.unsqueeze(rows, 1), update);
  return tables;
}

/// Sorts the updates by row, combines each run, and sends all but a run's last to the spare row.
Values writeSorted(Builder &b, const Values &tables, Value rows, Values updates, const Combiner &combiner,
                   Size spare) {
  Value order = b.squeeze(
      sortedOrder(b, b.unsqueeze(rows, 0), [&](ValueRange x, ValueRange y) { return b.less(x[0], y[0]); }),
      0);
  rows = b.take(rows, order, 0);
  updates = mapEach(updates, [&](Value update) { return b.take(update, order, 0); });
  if (!combiner.overwrites())
    updates = scan(b, updates, 0, combiner, rows);
  Value following = b.pad(rows, b.scalar(b.getI32Type(), -1), {Size(-1)}, {Size(1)});
  return writeDistinct(b, tables, b.select(b.equal(rows, following), spare, rows), updates, combiner);
}

Values writeInTurn(Builder &b, Values tables, Value rows, ValueRange updates, const Combiner &combiner) {
  Size count = b.size(rows, 0);
  if (!count.isStatic() || count.extent() > maxSequentialRows)
    refuse("a custom combiner with indices that may repeat is limited to a static count of " +
           Twine(maxSequentialRows) + " updated rows; set unique_indices if they never repeat");
  tables.push_back(b.scalar(b.getI32Type(), 0));
  tables = b.loop(
      tables, [&](ValueRange state) { return b.less(state.back(), count); },
      [&](ValueRange state) {
        auto current = [&](Value x) { return b.take(x, b.unsqueeze(state.back(), 0), 0); };
        Value row = current(rows);
        Values next = writeDistinct(b, state.drop_back(), row, mapEach(updates, current), combiner);
        next.push_back(b.add(state.back(), 1));
        return next;
      });
  tables.pop_back();
  return tables;
}

/// Lays the inputs out as tables of addressed rows. A window that does not fit whole is dropped, as
/// on XLA: its rows go to a spare one at the end.
Values lowerScatter(hlo::ScatterOp op, Lowering &b) {
  size_t count = op.getNumResults();
  hlo::ScatterDimsAttr dims = op.getScatterDimensionNumbers();
  Values inputs = promote(b, op.getTensors().take_front(count), op.getUpdateComputation());
  Values updates = promote(b, op.getTensors().take_back(count), op.getUpdateComputation());
  if (isEmpty(inputs[0]) || isEmpty(updates[0]))
    return inputs;

  IndexVectors indices(b, b[op.getTensors()[count]], dims.getIndexVectorDim());
  Shape shape = b.shape(inputs[0]), written(indices.batch());
  int64_t rank = rankOf(inputs[0]), batchRank = static_cast<int64_t>(written.size());
  Axes windowAxes = otherAxes(rank, join({dims.getInsertedWindowDims(), dims.getInputBatchingDims()}));
  auto updateDim = [&](int64_t axis) { return dims.getUpdateWindowDims()[positionOf(windowAxes, axis)]; };
  RowNumbers rows(b, batchRank);
  Value fits = b.scalar(b.getI1Type(), 1, batchRank);
  bool windowsCanOverlap = false;
  for (int64_t axis = 0; axis < rank; ++axis) {
    std::optional<Size> window;
    if (llvm::is_contained(windowAxes, axis))
      window = b.size(updates[0], updateDim(axis));
    bool isWhole = window && window->is(shape[axis]);
    Value start = b.scalar(b.getI32Type(), 0);
    if (llvm::is_contained(dims.getInputBatchingDims(), axis)) {
      start = indices.positionAlong(
          dims.getScatterIndicesBatchingDims()[positionOf(dims.getInputBatchingDims(), axis)]);
    } else if (llvm::is_contained(dims.getScatterDimsToOperandDims(), axis)) {
      start = indices.component(positionOf(dims.getScatterDimsToOperandDims(), axis));
      fits = b.both(fits, b.both(b.greater(start, -1), b.less(start, shape[axis] - window.value_or(1) + 1)));
      windowsCanOverlap |= window && !isWhole && !window->is(1);
    }
    if (isWhole)
      continue;
    rows.address(axis, shape[axis], b.cast(start, b.getI32Type()), window);
    if (window)
      written.push_back(*window);
  }

  Axes columns = otherAxes(rank, rows.axes), layout = join({rows.axes, columns});
  Axes updateRows = join({otherAxes(rankOf(updates[0]), dims.getUpdateWindowDims()),
                          llvm::map_to_vector(rows.windowAxes, updateDim)});
  updates = mapEach(
      updates, [&](Value x) { return b.group(x, {updateRows, llvm::map_to_vector(columns, updateDim)}); });
  Size spare = product(pick(shape, rows.axes));
  Value numbers =
      b.select(b.unsqueeze(fits, axisRange(batchRank, rankOf(rows.numbers))), rows.numbers, spare);
  numbers = b.reshape(b.broadcast(numbers, written), {product(written)});

  bool isUnique = writesEachRowOnce(op, indices, windowsCanOverlap);
  Size spareRows = isUnique && integerOf(fits) == 1 ? 0 : 1;
  Values tables = mapEach(inputs, [&](Value x) {
    return b.pad(b.group(x, {rows.axes, columns}), b.scalar(elementOf(x), 0), Shape(2), {spareRows, 0});
  });
  Combiner combiner(b, op.getUpdateComputation());
  tables = isUnique                   ? writeDistinct(b, tables, numbers, updates, combiner)
           : combiner.isAssociative() ? writeSorted(b, tables, numbers, updates, combiner, spare)
                                      : writeInTurn(b, tables, numbers, updates, combiner);
  return mapEach(tables, [&](Value table) {
    return b.transpose(b.reshape(b.sliceAxis(table, 0, 0, spare), pick(shape, layout)), sortingOrder(layout));
  });
}

} // namespace

void addScatterRules(Rules &rules) { rules.add(lowerScatter); }

} // namespace mlir::trt
