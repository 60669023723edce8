// Ops over sliding windows: pooling, running combinations, and the gradient of max pooling.

#include "Carriers.h"
#include "Combiner.h"

namespace mlir::trt {
namespace {

/// `select_and_scatter` takes a few layers for each element of its window, up to this many elements.
constexpr int64_t maxUnrolledWindow = 256;

struct Window {
  Shape size;
  Axes stride, baseDilation, dilation;
  Padding padding;

  bool slidesAlong(int64_t axis) const {
    return !size[axis].is(1) || stride[axis] != 1 || !padding.low[axis].is(0) || !padding.high[axis].is(0);
  }
  Axes slidingAxes() const {
    return llvm::filter_to_vector(axisRange(0, static_cast<int64_t>(size.size())),
                                  [&](int64_t axis) { return slidesAlong(axis); });
  }
  bool isDilated() const { return !allEqual(baseDilation, 1) || !allEqual(dilation, 1); }
};

Values accumulate(Lowering &b, ValueRange values, int64_t axis, bool isReverse, const Combiner &combiner) {
  if (combiner.kind() == ReduceKind::SUM)
    return {wrap(b, buildRunningSum(b, values[0], axis, isReverse), combiner.element())};
  if (!isReverse)
    return scan(b, values, axis, combiner);
  auto flip = [&](Value x) { return b.reverse(x, axis); };
  return mapEach(
      scan(b, mapEach(values, flip), axis, [&](ValueRange x, ValueRange y) { return combiner(y, x); }), flip);
}

/// A window as long as its one axis, padded on one side only, gives running combinations.
std::optional<Values> buildCumulative(Lowering &b, ValueRange values, const Window &window,
                                      const Combiner &combiner) {
  Axes axes = window.slidingAxes();
  if (axes.size() != 1 || window.isDilated() || window.stride[axes[0]] != 1)
    return std::nullopt;
  int64_t axis = axes[0];
  Size count = window.size[axis], low = window.padding.low[axis], high = window.padding.high[axis];
  bool isReverse = low.is(0);
  if (!count.is(b.size(values[0], axis)) || !(isReverse ? high : low).is(count - 1) ||
      !(isReverse || high.is(0)))
    return std::nullopt;
  return accumulate(b, values, axis, isReverse, combiner);
}

/// Whether `source` is only ever divided by `count`.
bool isOnlyAveraged(Value source, int64_t count) {
  auto divide = source.hasOneUse() ? dyn_cast<hlo::DivideOp>(*source.user_begin()) : nullptr;
  Operation *divisor = divide ? divide.getRhs().getDefiningOp() : nullptr;
  if (isa_and_nonnull<hlo::BroadcastInDimOp, hlo::DynamicBroadcastInDimOp>(divisor))
    divisor = divisor->getOperand(0).getDefiningOp();
  auto constant = dyn_cast_if_present<hlo::ConstantOp>(divisor);
  auto splat = constant ? dyn_cast<SplatElementsAttr>(constant.getValue()) : nullptr;
  return splat && splat.getSplatValue<FloatAttr>().getValueAsDouble() == static_cast<double>(count);
}

/// TensorRT pools floats over up to three dimensions. It has means and no sums, and a mean times the
/// count is not the exact sum, so sums pool only where the program takes their mean.
Value buildPooling(Lowering &b, Value x, Value result, const Window &window, const Combiner &combiner) {
  Axes spatial = window.slidingAxes(), size, stride, pre, post;
  if (!combiner.kind() || !isFloat(x) || window.isDilated() || spatial.empty() || spatial.size() > 3)
    return {};
  for (int64_t axis : spatial) {
    size.push_back(window.size[axis].extent());
    stride.push_back(window.stride[axis]);
    pre.push_back(window.padding.low[axis].extent());
    post.push_back(window.padding.high[axis].extent());
    if (std::min(pre.back(), post.back()) < 0 || std::max(pre.back(), post.back()) >= size.back())
      return {};
  }
  ReduceKind kind = *combiner.kind();
  int64_t count = ShapedType::getNumElements(size);
  if (kind == ReduceKind::PROD || count == 1 || count >= PoolingOp::maxWindowElements ||
      (kind == ReduceKind::SUM && !isOnlyAveraged(result, count)))
    return {};

  // Of the other dimensions, the last is the channels and the rest are the batch.
  Axes others = otherAxes(rankOf(x), spatial), layout = join({others, spatial});
  SmallVector<Axes> groups{Axes(ArrayRef(others).drop_back(!others.empty())),
                           Axes(ArrayRef(others).take_back())};
  if (spatial.size() == 1) {
    groups.emplace_back();
    for (auto [list, neutral] : {std::pair(&size, 1), {&stride, 1}, {&pre, 0}, {&post, 0}})
      list->insert(list->begin(), neutral);
  }
  for (int64_t axis : spatial)
    groups.push_back({axis});
  Value image = b.group(kind == ReduceKind::MIN ? b.negate(x) : x, groups);
  bool isSum = kind == ReduceKind::SUM;
  Value pooled = b.create<PoolingOp>(isSum ? PoolingKind::AVERAGE : PoolingKind::MAX, image, size, stride,
                                     pre, post, !isSum);
  Shape shape = pick(b.shape(x), others);
  llvm::append_range(shape, ArrayRef(b.shape(pooled)).take_back(spatial.size()).vec());
  pooled = b.transpose(b.reshape(pooled, shape), sortingOrder(layout));
  return isSum ? b.mul(pooled, count) : kind == ReduceKind::MIN ? b.negate(pooled) : pooled;
}

/// Combines each window along one axis, from the combinations over 1, 2, 4, ... elements.
Values slideAlong(Builder &b, Values spans, int64_t axis, int64_t size, int64_t stride, int64_t dilation,
                  Combine combine) {
  Size length = b.size(spans[0], axis);
  Size count = atLeast((length - (size - 1) * dilation - 1) / stride + 1, 0);
  auto from = [&](int64_t offset, Size taken, int64_t step) {
    return mapEach(spans, [&](Value x) { return b.sliceAxis(x, axis, offset * dilation, taken, step); });
  };
  Values total;
  for (int64_t span = 1; span <= size; span *= 2) {
    if (size & span) {
      Values part = from(size % span, count, stride);
      total = total.empty() ? part : combine(total, part);
    }
    if (2 * span <= size) {
      length = atLeast(length - span * dilation, 0);
      Values first = from(0, length, 1);
      spans = combine(first, from(span, length, 1));
    }
  }
  return total;
}

/// For a window of dynamic size. In blocks of that size, a window is the end of one and the start of the
/// next.
Values slideOverBlocks(Lowering &b, ValueRange values, int64_t axis, Size size, int64_t stride,
                       const Combiner &combiner) {
  Shape flat = b.shape(values[0]), split(flat), none(flat.size()), extra(none);
  Size length = flat[axis], count = atLeast((length - size) / stride + 1, 0);
  split[axis] = length / size + 1;
  split.insert(split.begin() + axis + 1, size);
  flat[axis] = split[axis] * size;
  extra[axis] = flat[axis] - length;
  Values blocks = mapEach(
      values, [&](Value x) { return b.reshape(b.pad(x, b.scalar(elementOf(x), 0), none, extra), split); });
  auto running = [&](bool isReverse, Size first) {
    return mapEach(accumulate(b, blocks, axis + 1, isReverse, combiner),
                   [&](Value x) { return b.sliceAxis(b.reshape(x, flat), axis, first, count, stride); });
  };
  Values ends = running(true, 0), starts = running(false, size - 1), joined = combiner(ends, starts);
  Value isOneBlock = b.equal(b.mod(b.mul(b.iota(count, axis, rankOf(values[0])), stride), size), 0);
  for (auto [whole, end] : llvm::zip_equal(joined, ends))
    whole = b.select(isOneBlock, end, whole);
  return joined;
}

Values buildReduceWindow(Lowering &b, Operation *op, Region &body, const Window &window) {
  size_t count = op->getNumResults();
  if (typeOf(op->getResult(0)).hasStaticShape() && isEmpty(op->getResult(0)))
    return mapEach(op->getResults(), [&](Value result) {
      return b.full(carrierOf(elementOf(result)), toSizes(extentsOf(result)), 0);
    });
  Values values = promote(b, op->getOperands().take_front(count), body);
  Values inits = promote(b, op->getOperands().slice(count, count), body);
  Combiner combiner(b, body);
  if (!isEmpty(values[0])) {
    if (std::optional<Values> running = buildCumulative(b, values, window, combiner))
      return combiner.withInit(inits, *running);
    if (Value pooled = buildPooling(b, values[0], op->getResult(0), window, combiner))
      return combiner.withInit(inits, pooled);
  }

  Shape interior =
      llvm::map_to_vector(window.baseDilation, [](int64_t dilation) { return Size(dilation - 1); });
  for (auto [x, init] : llvm::zip_equal(values, inits))
    x = b.pad(x, combiner.kind() ? combiner.identity() : init, window.padding.low, window.padding.high,
              interior);
  for (int64_t axis = rankOf(values[0]) - 1; axis >= 0; --axis) {
    Size size = window.size[axis];
    if (combiner.kind() && window.dilation[axis] == 1 && size.is(b.size(values[0], axis)))
      values = buildReduce(b, values, combiner.identity(), axis, combiner);
    else if (size.isStatic())
      values =
          slideAlong(b, values, axis, size.extent(), window.stride[axis], window.dilation[axis], combiner);
    else if (window.dilation[axis] == 1 && rankOf(values[0]) < maxRank)
      values = slideOverBlocks(b, values, axis, size, window.stride[axis], combiner);
    else
      refuse("a window of dynamic size needs at most 7 dimensions, and no dilation");
  }
  return combiner.withInit(inits, values);
}

Values lowerReduceWindow(hlo::ReduceWindowOp op, Lowering &b) {
  int64_t rank = rankOf(op.getTensors()[0]);
  return buildReduceWindow(b, op, op.getBody(),
                           {toSizes(op.getWindowDimensions()), orFilled(op.getWindowStrides(), rank, 1),
                            orFilled(op.getBaseDilations(), rank, 1),
                            orFilled(op.getWindowDilations(), rank, 1), Padding(op.getPaddingAttr(), rank)});
}

/// Finds which offset each window selects, then adds the sources in, one offset at a time.
Value lowerSelectAndScatter(hlo::SelectAndScatterOp op, Lowering &b) {
  Value x = b[op.getOperand()];
  Values scattered = promote(b, {op.getSource(), op.getInitValue()}, op.getScatter());
  int64_t rank = rankOf(x);
  Shape shape = b.shape(x), windows = b.shape(scattered[0]);
  Value result = b.broadcast(scattered[1], shape);
  if (isEmpty(x) || isEmpty(scattered[0]))
    return result;
  Axes size = orFilled(op.getWindowDimensions(), rank, 1), stride = orFilled(op.getWindowStrides(), rank, 1);
  int64_t count = ShapedType::getNumElements(size);
  if (count > maxUnrolledWindow)
    refuse("its window has " + Twine(count) + " elements, and the limit is " + Twine(maxUnrolledWindow));

  Padding padding(op.getPaddingAttr(), rank);
  auto startOf = [&](int64_t offset) {
    Shape start(rank);
    for (int64_t axis = rank - 1; axis >= 0; offset /= size[axis--])
      start[axis] = offset % size[axis] - padding.low[axis];
    return start;
  };
  Value no = b.scalar(b.getI1Type(), 0), everywhere = b.full(b.getI1Type(), shape, 1);
  Value best = b.full(elementOf(x), windows, 0), chosen = b.full(b.getI32Type(), windows, -1);
  for (int64_t offset = 0; offset < count; ++offset) {
    Value candidate =
        b.slice(x, startOf(offset), windows, stride, SliceMode::FILL, b.scalar(elementOf(x), 0));
    Value isInside = b.slice(everywhere, startOf(offset), windows, stride, SliceMode::FILL, no);
    Value stays = b.both(b.greater(chosen, -1), b.mapRegion(op.getSelect(), {best, candidate})[0]);
    Value takesOver = b.both(isInside, b.negate(stays));
    best = b.select(takesOver, candidate, best);
    chosen = b.select(takesOver, offset, chosen);
  }

  Shape gaps = llvm::map_to_vector(stride, [](int64_t step) { return Size(step - 1); }), none(rank);
  Value zero = b.scalar(elementOf(scattered[0]), 0), nothing = b.scalar(b.getI32Type(), -1);
  Value sources = b.pad(scattered[0], zero, none, none, gaps);
  chosen = b.pad(chosen, nothing, none, none, gaps);
  // Later offsets belong to earlier windows.
  for (int64_t offset = count - 1; offset >= 0; --offset) {
    Shape back = llvm::map_to_vector(startOf(offset), [](Size start) { return 0 - start; });
    Value isHit = b.equal(b.slice(chosen, back, shape, Axes(rank, 1), SliceMode::FILL, nothing), offset);
    Value source = b.slice(sources, back, shape, Axes(rank, 1), SliceMode::FILL, zero);
    result = b.select(isHit, b.mapRegion(op.getScatter(), {result, source})[0], result);
  }
  return result;
}

} // namespace

Values lowerDynamicReduceWindow(hlo::CustomCallOp op, Lowering &b) {
  ArrayAttr called = op.getCalledComputationsAttr();
  if (!called || called.size() != 1 || op.getNumResults() == 0 ||
      op.getNumOperands() != 2 * op.getNumResults() + 5)
    refuse("it does not have the operands and the reducer that JAX gives it");
  ValueRange window = op.getInputs().take_back(5);
  return buildReduceWindow(b, op, b.bodyOf(called[0]),
                           {b.sizes(window[0]), b.constants(window[1], "the strides"),
                            b.constants(window[2], "the dilation"), b.constants(window[3], "the dilation"),
                            Padding(b.sizes(window[4]))});
}

void addWindowRules(Rules &rules) { rules.add(lowerReduceWindow).add(lowerSelectAndScatter); }

} // namespace mlir::trt
