// Patterns of trt-raise for softmax, and for layer, group and RMS normalization.

#include "../Rewriting.h"

namespace mlir::trt {
namespace {

using Kind = ElementwiseKind;

/// e / sum(e), where e = exp(x - max(x)) -> softmax(x)
LogicalResult raiseSoftmax(ElementwiseOp op, PatternRewriter &rewriter) {
  ReduceOp sum = op.getKind() == Kind::DIV ? match(op.getRhs(), ReduceKind::SUM) : nullptr;
  if (!sum || sum.getAxes().size() != 1 || stripCasts(sum.getInput()) != stripCasts(op.getLhs()))
    return failure();
  ElementwiseOp shifted = match(argumentOf(op.getLhs(), UnaryKind::EXP), Kind::SUB);
  ReduceOp max = shifted ? match(shifted.getRhs(), ReduceKind::MAX) : nullptr;
  Value x = max ? stripCasts(shifted.getLhs()) : Value();
  if (!max || max.getAxes() != sum.getAxes() || stripCasts(max.getInput()) != x || !isSelfContained(op, x))
    return failure();
  Builder b(op, rewriter);
  Axes added = axisRange(0, rankOf(x) == 1);
  Value shares = b.create<SoftmaxOp>(b.unsqueeze(shifted.getLhs(), added), sum.getAxes()[0] + added.size());
  return replaceWith(rewriter, b, op, b.squeeze(shares, added));
}

/// The reduction, if `value` is a mean over dimensions of static size.
ReduceOp matchMean(Value value) {
  if (ReduceOp mean = match(value, ReduceKind::AVG))
    return ShapedType::isDynamicShape(pick(extentsOf(mean.getInput()), mean.getAxes())) ? nullptr : mean;
  Product scaled(value);
  ReduceOp sum = scaled.factors.size() == 1 && scaled.divisors.empty()
                     ? match(scaled.factors[0], ReduceKind::SUM)
                     : nullptr;
  Axes extents = sum ? pick(extentsOf(sum.getInput()), sum.getAxes()) : Axes();
  if (!sum || ShapedType::isDynamicShape(extents))
    return nullptr;
  // The count is rounded to its type, but a count that is off by one is another function.
  auto count = static_cast<double>(ShapedType::getNumElements(extents));
  return scaled.hasCoefficient(1 / count) && std::abs(1 / scaled.coefficient - count) < 0.5 ? sum : nullptr;
}

/// For `value` = y * y, gives y.
Value rootOfSquare(Value value) {
  if (ElementwiseOp power = match(value, Kind::POW); power && numberOf(power.getRhs()) == 2)
    return stripCasts(power.getLhs());
  ElementwiseOp product = match(value, Kind::PROD);
  return product && stripCasts(product.getLhs()) == stripCasts(product.getRhs())
             ? stripCasts(product.getLhs())
             : Value();
}

/// A tensor, and the axes over which its statistics are taken.
struct Sample {
  Value x;
  ArrayRef<int64_t> axes;

  explicit operator bool() const { return static_cast<bool>(x); }
  bool operator==(const Sample &other) const { return x && x == other.x && axes == other.axes; }
};

Sample meanOf(Value value) {
  ReduceOp mean = value ? matchMean(value) : nullptr;
  return mean ? Sample{stripCasts(mean.getInput()), mean.getAxes()} : Sample();
}

Sample meanSquareOf(Value value) {
  Sample squares = meanOf(value);
  return {rootOfSquare(squares.x), squares.axes};
}

/// x - mean(x)
Sample centeredOf(Value value) {
  ElementwiseOp difference = match(value, Kind::SUB);
  Sample mean = difference ? meanOf(difference.getRhs()) : Sample();
  return mean && mean.x == stripCasts(difference.getLhs()) ? mean : Sample();
}

/// mean((x - mean(x))^2) or mean(x^2) - mean(x)^2, perhaps kept above zero
Sample varianceOf(Value value) {
  if (auto [inner, floor] = splitConstant(match(value, Kind::MAX)); inner && floor == 0)
    value = inner;
  if (Sample deviations = meanSquareOf(value)) {
    Sample centered = centeredOf(deviations.x);
    return centered.axes == deviations.axes ? centered : Sample();
  }
  ElementwiseOp difference = match(value, Kind::SUB);
  Sample squares = difference ? meanSquareOf(difference.getLhs()) : Sample();
  return squares && squares == meanOf(rootOfSquare(difference.getRhs())) ? squares : Sample();
}

/// TensorRT normalizes trailing dimensions, behind at least one other.
Value buildNormalization(Builder &b, Value x, ArrayRef<int64_t> axes, float epsilon) {
  Axes others = otherAxes(rankOf(x), axes), layout = join({others, axes}),
       added = axisRange(0, others.empty());
  x = b.unsqueeze(b.transpose(x, layout), added);
  size_t first = others.size() + added.size();
  Shape span = toSizes(join({Axes(first, 1), extentsOf(x).drop_front(first)}));
  Value scale = b.full(elementOf(x), span, 1), bias = b.full(elementOf(x), span, 0);
  Value normal = b.create<NormalizationOp>(x, scale, bias, b.getI64IntegerAttr(static_cast<int64_t>(first)),
                                           b.getF32FloatAttr(epsilon));
  return b.transpose(b.squeeze(normal, added), sortingOrder(layout));
}

/// `x` times the factors and the coefficient of `product`. Several multiply in f32 rather than in f16, where
/// another order than the program's could overflow.
Value timesFactors(Builder &b, Value x, const Product &product) {
  bool reorders = product.factors.size() + (product.coefficient != 1) > 1 && elementOf(x).isF16();
  x = b.cast(x, reorders ? b.getF32Type() : typeToScaleIn(elementOf(x), product.coefficient));
  for (Value factor : product.factors)
    x = b.mul(x, b.cast(factor, elementOf(x)));
  return b.mul(x, product.coefficient);
}

/// (x - mean(x)) / sqrt(variance(x) + epsilon) * others... -> normalization(x) * others...
/// x / sqrt(mean(x^2) + epsilon) * others... -> rms_normalization(x) * others...
LogicalResult raiseNormalization(ElementwiseOp op, PatternRewriter &rewriter) {
  if (!isFloat(op) || (op.getKind() != Kind::PROD && op.getKind() != Kind::DIV))
    return failure();
  for (Value divisor : Product(op).divisors) {
    auto [spread, epsilon] = splitConstant(match(argumentOf(divisor, UnaryKind::SQRT), Kind::SUM));
    Sample variance = varianceOf(spread), sample = variance ? variance : meanSquareOf(spread);
    if (!sample || !(epsilon > 0))
      continue;
    Product product(op, variance ? Value() : sample.x);
    auto *numerator = llvm::find_if(product.factors, [&](Value factor) {
      return variance ? centeredOf(factor) == sample : factor == sample.x;
    });
    if (numerator == product.factors.end() || product.divisors != Values{divisor})
      continue;
    *numerator = sample.x;
    if (!isSelfContained(op, product.factors))
      continue;
    product.factors.erase(numerator);

    Builder b(op, rewriter);
    Type element = elementOf(op) == elementOf(sample.x) ? elementOf(op) : b.getF32Type();
    Value x = b.cast(sample.x, element);
    Value result = variance ? buildNormalization(b, x, sample.axes, static_cast<float>(epsilon))
                            : b.create<RMSNormalizationOp>(x, b.getDenseI64ArrayAttr(sample.axes),
                                                           b.getF32FloatAttr(static_cast<float>(epsilon)));
    return replaceWith(rewriter, b, op, timesFactors(b, result, product));
  }
  return failure();
}

/// For `value` = each group's statistic, repeated for the `size` channels of the group, gives the statistic.
Value beforeRepeating(Value value, int64_t &size) {
  auto merged = value ? stripCasts(value).getDefiningOp<ReshapeOp>() : nullptr;
  auto repeated = merged ? merged.getInput().getDefiningOp<BroadcastOp>() : nullptr;
  if (!repeated || rankOf(repeated) == 0 || extentsOf(repeated.getInput()).back() != 1 ||
      extentsOf(repeated.getInput()).drop_back() != extentsOf(repeated).drop_back())
    return {};
  Value statistic = repeated.getInput();
  if (auto squeezed = statistic.getDefiningOp<ReshapeOp>())
    statistic = squeezed.getInput();
  size = extentsOf(repeated).back();
  ArrayRef<int64_t> groups = extentsOf(statistic), channels = extentsOf(value);
  bool isPerGroup = !channels.empty() && groups.size() == channels.size() + 1 && groups.back() == 1 &&
                    groups.drop_back(2) == channels.drop_back() && size > 0 && channels.back() > 0 &&
                    groups.take_back(2)[0] == channels.back() / size;
  return isPerGroup ? statistic : Value();
}

/// As `raiseNormalization`, where the statistics are of groups of channels, and are repeated to fit x.
LogicalResult raiseGroupNormalization(ElementwiseOp op, PatternRewriter &rewriter) {
  if (!isFloat(op) || op.getKind() != Kind::PROD)
    return failure();
  Product product(op);
  Value root = product.divisors.size() == 1 ? product.divisors[0] : Value();
  auto [spread, epsilon] = splitConstant(match(argumentOf(root, UnaryKind::SQRT), Kind::SUM));
  int64_t size = 0, sizeOfMean = 0;
  Value variance = beforeRepeating(spread, size);
  Sample sample = variance ? varianceOf(variance) : Sample();
  auto grouped = sample ? sample.x.getDefiningOp<ReshapeOp>() : nullptr;
  if (!grouped || !(epsilon > 0) || extentsOf(grouped).back() != size ||
      extentsOf(grouped).drop_back(2) != extentsOf(op).drop_back() ||
      extentsOf(grouped.getInput()) != extentsOf(op))
    return failure();
  Value x = stripCasts(grouped.getInput());
  auto *numerator = llvm::find_if(product.factors, [&](Value factor) {
    ElementwiseOp difference = match(factor, Kind::SUB);
    return difference && stripCasts(difference.getLhs()) == x &&
           meanOf(beforeRepeating(difference.getRhs(), sizeOfMean)) == sample && sizeOfMean == size;
  });
  if (numerator == product.factors.end())
    return failure();
  *numerator = x;
  if (!isSelfContained(op, product.factors))
    return failure();
  product.factors.erase(numerator);

  Builder b(op, rewriter);
  Type element = elementOf(op) == elementOf(x) ? elementOf(op) : b.getF32Type();
  Value normal = buildNormalization(b, b.cast(grouped, element), sample.axes, static_cast<float>(epsilon));
  return replaceWith(rewriter, b, op, timesFactors(b, b.reshape(normal, b.shape(x)), product));
}

} // namespace

void addNormalizationPatterns(RewritePatternSet &patterns) {
  patterns.add(raiseSoftmax).add(raiseNormalization).add(raiseGroupNormalization);
}

} // namespace mlir::trt
