// What is known about dynamic sizes: see Facts.h.

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "stablehlo-trt/Dialect/TRT/Facts.h"
#include "llvm/ADT/TypeSwitch.h"

#include <map>
#include <set>

namespace mlir::trt {
namespace {

using Step = std::optional<SizeOrigin>;

int64_t dynamicsBefore(Value tensor, int64_t axis) {
  return llvm::count(extentsOf(tensor).take_front(axis), ShapedType::kDynamic);
}

/// The first of `tensors` whose size along `axis` is dynamic.
Step firstDynamic(ValueRange tensors, int64_t axis) {
  for (Value tensor : tensors)
    if (typeOf(tensor).isDynamicDim(axis))
      return SizeOrigin{tensor, axis};
  return std::nullopt;
}

Step stepThroughReshape(ReshapeOp op, int64_t axis) {
  int64_t ordinal = dynamicsBefore(op, axis);
  if (!op.getSizes().empty())
    return SizeOrigin{op.getSizes()[ordinal], std::nullopt};
  int64_t source = 0;
  while (dynamicsBefore(op.getInput(), source + 1) <= ordinal)
    ++source;
  return SizeOrigin{op.getInput(), source};
}

Step stepThroughGather(GatherOp op, int64_t axis) {
  int64_t first = op.getAxisAttr().getInt(), count = rankOf(op.getIndices());
  if (op.getElements())
    return SizeOrigin{op.getIndices(), axis};
  if (axis >= first && axis < first + count)
    return SizeOrigin{op.getIndices(), axis - first};
  return SizeOrigin{op.getInput(), axis < first ? axis : axis - count + 1};
}

Step stepThroughProduct(MatrixMultiplyOp op, int64_t axis) {
  int64_t rows = rankOf(op) - 2;
  if (axis < rows)
    return firstDynamic(op.getOperands(), axis);
  return axis == rows ? SizeOrigin{op.getLhs(), axis + op.getTransposeLhs()}
                      : SizeOrigin{op.getRhs(), axis - op.getTransposeRhs()};
}

/// A loop's carried values keep the shapes that they start with.
Step stepOutOfLoop(Operation *loop, unsigned position, int64_t axis) {
  ValueRange inits;
  if (auto counted = dyn_cast_if_present<ForOp>(loop))
    inits = counted.getInits();
  else if (isa_and_nonnull<WhileOp>(loop))
    inits = loop->getOperands();
  return position < inits.size() ? Step({inits[position], axis}) : std::nullopt;
}

Step stepBack(Value tensor, int64_t axis) {
  if (auto argument = dyn_cast<BlockArgument>(tensor))
    return stepOutOfLoop(argument.getOwner()->getParentOp(), argument.getArgNumber(), axis);
  Operation *producer = tensor.getDefiningOp();
  if (isPointwise(producer))
    return firstDynamic(producer->getOperands(), axis);
  SizeOrigin sameAxis{producer->getNumOperands() ? producer->getOperand(0) : Value(), axis};
  return TypeSwitch<Operation *, Step>(producer)
      .Case<BroadcastOp, SliceOp, FillOp, ShuffleOp>(
          [&](auto op) { return SizeOrigin{op.getSizes()[dynamicsBefore(op, axis)], std::nullopt}; })
      .Case<ReduceOp, CumulativeOp, TopKOp, SoftmaxOp, NormalizationOp, RMSNormalizationOp, AttentionOp,
            ScatterOp, ResizeOp, QuantizeOp, DequantizeOp>([&](auto) { return sameAxis; })
      .Case<ConvolutionOp, DeconvolutionOp, PoolingOp>(
          [&](auto) { return axis < 2 ? Step(sameAxis) : std::nullopt; })
      .Case<WhileOp, ForOp>(
          [&](auto op) { return stepOutOfLoop(op, cast<OpResult>(tensor).getResultNumber(), axis); })
      .Case([&](ConcatenationOp op) {
        return axis != op.getAxisAttr().getInt() ? Step(sameAxis) : std::nullopt;
      })
      .Case([&](TransposeOp op) { return SizeOrigin{op.getInput(), op.getPermutation()[axis]}; })
      .Case([&](ReshapeOp op) { return stepThroughReshape(op, axis); })
      .Case([&](GatherOp op) { return stepThroughGather(op, axis); })
      .Case([&](MatrixMultiplyOp op) { return stepThroughProduct(op, axis); })
      .Default([](Operation *) { return std::nullopt; });
}

/// A sum of products of unknowns. An unknown is a tensor's dimension, or its element `i` as axis `-1 - i`.
using Monomial = std::multiset<std::pair<const void *, int64_t>>;
using Polynomial = std::map<Monomial, int64_t>;

Polynomial addScaled(Polynomial sum, const Polynomial &other, int64_t factor) {
  for (const auto &[term, coefficient] : other) {
    sum[term] += factor * coefficient;
    if (sum[term] == 0)
      sum.erase(term);
  }
  return sum;
}

using Element = std::pair<Value, int64_t>;

/// Where element `index` of an integer tensor is copied from, if it is.
std::optional<Element> sourceOf(Value tensor, int64_t index) {
  Operation *producer = tensor.getDefiningOp();
  if (!isa_and_nonnull<CastOp, ReshapeOp, SliceOp, ConcatenationOp>(producer))
    return std::nullopt;
  Value input = producer->getOperand(0);
  if (isFloat(input) || isBool(input) || !typeOf(input).hasStaticShape())
    return std::nullopt;
  if (isa<CastOp, ReshapeOp>(producer))
    return Element(input, index);
  if (rankOf(tensor) != 1)
    return std::nullopt;
  if (auto slice = dyn_cast<SliceOp>(producer)) {
    if (slice.getMode() != SliceMode::STRICT_BOUNDS || !slice.getDynamicStart().empty())
      return std::nullopt;
    return Element(input, slice.getStart()[0] + (index * slice.getStride()[0]));
  }
  for (Value part : producer->getOperands()) {
    if (!typeOf(part).hasStaticShape())
      break;
    if (index < extentsOf(part)[0])
      return Element(part, index);
    index -= extentsOf(part)[0];
  }
  return std::nullopt;
}

/// Element `index` of `sizes`, in row-major order.
Polynomial expand(Value sizes, int64_t index, int depth) {
  if (std::optional<int64_t> number = integerOf(sizes))
    return addScaled({}, {{Monomial(), 1}}, *number);
  if (auto constant = sizes.getDefiningOp<ConstantOp>())
    if (auto numbers = dyn_cast<DenseIntElementsAttr>(constant.getValue()))
      return addScaled({}, {{Monomial(), 1}}, numbers.getValues<APInt>()[index].getSExtValue());
  if (auto dim = sizes.getDefiningOp<DimOp>())
    return {{Monomial{{dim.getInput().getAsOpaquePointer(), dim.getAxisAttr().getInt()}}, 1}};
  if (std::optional<Element> source = sourceOf(sizes, index))
    return expand(source->first, source->second, depth);
  Polynomial unknown{{Monomial{{sizes.getAsOpaquePointer(), -1 - index}}, 1}};
  auto op = sizes.getDefiningOp<ElementwiseOp>();
  if (!op || depth == 0 || rankOf(sizes) > 1 || !typeOf(op.getLhs()).hasStaticShape() ||
      !typeOf(op.getRhs()).hasStaticShape())
    return unknown;

  auto expandOperand = [&](Value operand) {
    return expand(operand, extentsOf(operand) == extentsOf(sizes) ? index : 0, depth - 1);
  };
  Polynomial lhs = expandOperand(op.getLhs()), rhs = expandOperand(op.getRhs()), product;
  if (op.getKind() == ElementwiseKind::SUM || op.getKind() == ElementwiseKind::SUB)
    return addScaled(lhs, rhs, op.getKind() == ElementwiseKind::SUM ? 1 : -1);
  if (op.getKind() != ElementwiseKind::PROD)
    return unknown;
  for (const auto &[left, factor] : lhs)
    for (const auto &[right, coefficient] : rhs) {
      Monomial term = left;
      term.insert(right.begin(), right.end());
      product = addScaled(std::move(product), {{term, coefficient}}, factor);
    }
  return product;
}

bool haveOneSize(Value x, Value y, int64_t axis) {
  SizeOrigin first = traceSize(x, axis), second = traceSize(y, axis);
  if (!first.axis && !second.axis)
    return sizeDifference(first.value, second.value) == 0;
  for (SizeOrigin *origin : {&first, &second})
    if (auto dim = origin->axis ? nullptr : origin->value.getDefiningOp<DimOp>())
      *origin = {dim.getInput(), dim.getAxisAttr().getInt()};
  return first.value == second.value && first.axis == second.axis;
}

} // namespace

bool branchesAgreeInSize(IfOp op) {
  for (auto [x, y] : llvm::zip_equal(op.getOnTrue().front().back().getOperands(),
                                     op.getOnFalse().front().back().getOperands()))
    for (int64_t axis = 0; axis < rankOf(x); ++axis)
      if (typeOf(x).isDynamicDim(axis) && !haveOneSize(x, y, axis))
        return false;
  return true;
}

SizeOrigin traceSize(Value tensor, int64_t axis) {
  SizeOrigin origin{tensor, axis};
  while (origin.axis) {
    Step earlier = stepBack(origin.value, *origin.axis);
    if (!earlier)
      break;
    origin = *earlier;
  }
  return origin;
}

std::optional<int64_t> sizeDifference(Value a, Value b) {
  constexpr int depth = 6;
  Polynomial difference = addScaled(expand(a, 0, depth), expand(b, 0, depth), -1);
  int64_t constant = difference[Monomial()];
  return difference.size() == 1 ? std::optional(constant) : std::nullopt;
}

bool isKnownFromShapes(Value value) {
  SetVector<Value> needed;
  needed.insert(value);
  for (size_t next = 0; next < needed.size(); ++next) {
    Operation *producer = needed[next].getDefiningOp();
    if (auto argument = dyn_cast<BlockArgument>(needed[next])) {
      auto function = dyn_cast_if_present<FunctionOpInterface>(argument.getOwner()->getParentOp());
      if (!function || !function.getArgAttr(argument.getArgNumber(), shapeInputAttrName))
        return false;
    } else if (producer->getNumRegions() || !isa_and_nonnull<TRTDialect>(producer->getDialect())) {
      return false;
    } else if (!isa<DimOp>(producer)) {
      needed.insert_range(producer->getOperands());
    }
  }
  return true;
}

std::optional<Axes> keptAxes(ReshapeOp op) {
  ArrayRef<int64_t> from = extentsOf(op.getInput());
  if (!op.getSizes().empty() ||
      op.getInput().getType().getNumDynamicDims() != op.getType().getNumDynamicDims())
    return std::nullopt;
  Axes kept;
  size_t source = 0;
  for (int64_t extent : op.getType().getShape()) {
    while (source < from.size() && from[source] == 1)
      ++source;
    if (extent != 1 && (source == from.size() || from[source] != extent))
      return std::nullopt;
    kept.push_back(extent == 1 ? -1 : static_cast<int64_t>(source++));
  }
  return allEqual(from.drop_front(source), 1) ? std::optional(kept) : std::nullopt;
}

} // namespace mlir::trt
