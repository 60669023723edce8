// The trt-raise-quantization pass.

#include "../Rewriting.h"
#include "mlir/IR/DialectResourceBlobManager.h"

namespace mlir::trt {

#define GEN_PASS_DEF_RAISEQUANTIZATION
#include "stablehlo-trt/Passes.h.inc"

namespace {

using Kind = ElementwiseKind;

/// For a commutative op with a number on one side: the other operand, and the number.
std::pair<Value, double> splitNumber(ElementwiseOp op) {
  for (unsigned side = 0; op && side < 2; ++side) {
    if (std::optional<int64_t> integer = integerOf(op->getOperand(side)))
      return {op->getOperand(1 - side), static_cast<double>(*integer)};
    if (std::optional<double> number = numberOf(op->getOperand(side)))
      return {op->getOperand(1 - side), *number};
  }
  return {nullptr, 0};
}

/// `clamp(round(source), low, high)`, in any order, and perhaps by way of i32.
struct Rounding {
  explicit Rounding(Value value) : source(value) {
    while (step()) {
    }
  }

  bool givesInt8() const { return rounds && -128 <= low && low <= high && high <= 127; }

  bool step() {
    Operation *op = source.getDefiningOp();
    if (auto unary = dyn_cast_if_present<UnaryOp>(op); unary && unary.getKind() == UnaryKind::ROUND) {
      source = unary.getInput();
      return rounds = true;
    }
    // A cast before the rounding would truncate.
    if (auto cast = dyn_cast_if_present<CastOp>(op); cast && !rounds) {
      source = cast.getInput();
      dropsNan = true;
      return elementOf(source).isF32() || elementOf(source).isInteger(32);
    }
    auto binary = dyn_cast_if_present<ElementwiseOp>(op);
    auto [x, number] = splitNumber(binary);
    if (!x || number != std::floor(number) || x.getType() != source.getType())
      return false;
    if (binary.getKind() == Kind::MAX && number <= high)
      low = std::max(low, number);
    else if (binary.getKind() == Kind::MIN && number >= low)
      high = std::min(high, number);
    else if (binary.getKind() != Kind::SUM || number != 0)
      return false;
    source = x;
    return true;
  }

  Value source;
  double low = -HUGE_VAL, high = HUGE_VAL;
  bool rounds = false, dropsNan = false;
};

bool feedsProduct(Operation *op) {
  return llvm::any_of(op->getUsers(), [](Operation *user) {
    return isProduct(user) || (isa<ReshapeOp, TransposeOp>(user) && feedsProduct(user));
  });
}

/// clamp(round(x / t), -128, 127) * s -> dequantize(quantize(x, t), s), and i8 * s -> dequantize(i8, s)
LogicalResult raiseActivation(ElementwiseOp op, PatternRewriter &rewriter) {
  auto [scaled, scale] = splitNumber(op);
  Type f32 = rewriter.getF32Type();
  if (op.getKind() != Kind::PROD || !scaled || elementOf(op) != f32 || scaled.getType() != op.getType() ||
      !(scale > 0 && std::isfinite(scale)) || isConstantExpression(scaled) || isEmpty(op))
    return failure();
  Builder b(op, rewriter);
  Rounding rounding(scaled);
  Value codes = rounding.source;
  if (!elementOf(codes).isSignlessInteger(8) || scaled.getDefiningOp()->getOperand(0) != codes) {
    // `quantize` turns NaN into 0, which only a fused product is worth.
    if (!rounding.givesInt8() || elementOf(codes) != f32 || !(rounding.dropsNan || feedsProduct(op)))
      return failure();
    Value x = rounding.source;
    double step = 1;
    auto quotient = x.getDefiningOp<ElementwiseOp>();
    if (quotient && quotient.getKind() == Kind::DIV && quotient.getLhs().getType() == x.getType() &&
        numberOf(quotient.getRhs()) > 0 && numberOf(quotient.getRhs()) < HUGE_VAL) {
      x = quotient.getLhs();
      step = *numberOf(quotient.getRhs());
    }
    if (rounding.low > -128)
      x = b.max(x, rounding.low * step);
    if (rounding.high < 127)
      x = b.min(x, rounding.high * step);
    codes = b.create<QuantizeOp>(typeOf(x).clone(b.getI8Type()), x, b.scalar(f32, step), nullptr);
  }
  rewriter.replaceOpWithNewOp<DequantizeOp>(op, op.getType(), codes, b.scalar(f32, scale), nullptr);
  return success();
}

/// x + (y - x) -> y, where y is quantized. Training spells it so, to give the rounding a gradient.
LogicalResult dropStraightThrough(ElementwiseOp op, PatternRewriter &rewriter) {
  for (unsigned side = 0; op.getKind() == Kind::SUM && side < 2; ++side) {
    auto change = op->getOperand(side).getDefiningOp<ElementwiseOp>();
    if (!change || change.getKind() != Kind::SUB || change.getRhs() != op->getOperand(1 - side) ||
        change.getLhs().getType() != op.getType())
      continue;
    Value y = change.getLhs();
    auto scaled = y.getDefiningOp<ElementwiseOp>();
    auto isCodes = [](Value factor) { return Rounding(factor).givesInt8(); };
    if (y.getDefiningOp<DequantizeOp>() ||
        (scaled && scaled.getKind() == Kind::PROD && llvm::any_of(scaled->getOperands(), isCodes))) {
      rewriter.replaceOp(op, y);
      return success();
    }
  }
  return failure();
}

using Names = ArrayRef<std::string>;

bool isPositive(Value value, Names positiveWeights) {
  Operation *op = value.getDefiningOp();
  if (isa<ReshapeOp, TransposeOp, BroadcastOp>(op))
    return isPositive(op->getOperand(0), positiveWeights);
  if (auto weight = op->getAttrOfType<DenseResourceElementsAttr>("value"))
    return llvm::is_contained(positiveWeights, weight.getRawHandle().getKey());
  auto elements = op->getAttrOfType<DenseFPElementsAttr>("value");
  return elements && llvm::none_of(elements, [](const APFloat &number) { return number.isNegative(); });
}

/// If `value` holds nothing but 8-bit codes, a bound on the lowest.
std::optional<double> lowestCode(Value value) {
  if (Rounding rounding(value); rounding.givesInt8())
    return rounding.low;
  if (auto cast = value.getDefiningOp<CastOp>(); cast && !isFloat(cast.getInput())) {
    Interval range = intervalOf(cast.getInput());
    return range.low >= -128 && range.high <= 127 ? std::optional<double>(range.low) : std::nullopt;
  }
  auto constant = value.getDefiningOp<ConstantOp>();
  auto elements = constant ? dyn_cast<DenseFPElementsAttr>(constant.getValue()) : nullptr;
  if (!elements)
    return std::nullopt;
  double lowest = 0;
  for (const APFloat &element : elements) {
    double code = element.convertToDouble();
    if (!element.isInteger() || code < -128 || code > 127)
      return std::nullopt;
    lowest = std::min(lowest, code);
  }
  return lowest;
}

/// A weight that is `codes * scale`, where the scale has the weight's rank.
struct ScaledCodes {
  Value scale;
  /// Whether a code may be -128, which has no negation, so that the scale must keep its sign.
  bool isLopsided;
};

std::optional<ScaledCodes> findScale(Builder &b, Value weight, Names positiveWeights) {
  Operation *op = weight.getDefiningOp();
  auto binary = dyn_cast<ElementwiseOp>(op);
  if (binary && (binary.getKind() == Kind::PROD || binary.getKind() == Kind::DIV)) {
    unsigned side = binary.getKind() == Kind::PROD && extentsOf(binary.getLhs()) != extentsOf(weight);
    Value x = op->getOperand(side), factor = op->getOperand(1 - side);
    std::optional<double> lowest = lowestCode(x);
    std::optional<ScaledCodes> inner =
        lowest ? ScaledCodes{b.scalar(elementOf(x), 1, rankOf(x)), *lowest == -128}
               : findScale(b, x, positiveWeights);
    if (!inner || (inner->isLopsided && !isPositive(factor, positiveWeights)))
      return std::nullopt;
    return ScaledCodes{b.binary(binary.getKind(), inner->scale, factor), inner->isLopsided};
  }
  std::optional<ScaledCodes> inner =
      isa<TransposeOp, ReshapeOp>(op) ? findScale(b, op->getOperand(0), positiveWeights) : std::nullopt;
  if (!inner)
    return inner;
  if (auto transpose = dyn_cast<TransposeOp>(op))
    return ScaledCodes{b.transpose(inner->scale, transpose.getPermutation()), inner->isLopsided};
  Axes from(extentsOf(inner->scale)), to(rankOf(weight), 1);
  if (std::optional<Axes> kept = keptAxes(cast<ReshapeOp>(op)))
    to = llvm::map_to_vector(*kept, [&](int64_t axis) { return axis < 0 ? 1 : from[axis]; });
  else if (!allEqual(from, 1))
    return std::nullopt;
  return ScaledCodes{b.reshape(inner->scale, toSizes(to)), inner->isLopsided};
}

/// x (codes * s) -> x dequantize(quantize(codes * s, |s|), |s|), which is how TensorRT takes 8-bit weights.
void raiseWeight(Operation *product, Names positiveWeights) {
  Value weight = product->getOperand(1);
  if (!elementOf(weight).isF32() || !typeOf(weight).hasStaticShape() || isEmpty(weight) ||
      !isConstantExpression(weight))
    return;
  Builder b(product->getLoc(), product);
  std::optional<ScaledCodes> found = findScale(b, weight, positiveWeights);
  auto matrices = dyn_cast<MatrixMultiplyOp>(product);
  int64_t axis = matrices ? rankOf(weight) - 1 - matrices.getTransposeRhs() : isa<DeconvolutionOp>(product);
  Axes others = otherAxes(rankOf(weight), axis);
  if (!found || !allEqual(pick(extentsOf(found->scale), others), 1))
    return;
  Value scale = b.broadcast(b.squeeze(found->scale, others), {extentsOf(weight)[axis]});
  scale = b.binary(Kind::MAX, b.abs(scale), 0x1p-126);
  IntegerAttr along = b.getI64IntegerAttr(axis);
  Value codes = b.create<QuantizeOp>(typeOf(weight).clone(b.getI8Type()), weight, scale, along);
  product->setOperand(1, b.create<DequantizeOp>(weight.getType(), codes, scale, along));
}

/// Whether `weight` was stored as integers or rounded, rather than given as floats that happen to be whole.
bool comesFromIntegers(Value weight) {
  Operation *op = weight.getDefiningOp();
  if (auto cast = dyn_cast_if_present<CastOp>(op))
    return elementOf(cast.getInput()).isInteger(32);
  // The cast of a small constant has been folded. Unlike a mask or a stencil, codes use most of their range.
  if (auto constant = dyn_cast_if_present<ConstantOp>(op)) {
    auto elements = dyn_cast<DenseFPElementsAttr>(constant.getValue());
    return elements &&
           llvm::any_of(elements, [](const APFloat &code) { return std::abs(code.convertToDouble()) >= 64; });
  }
  auto unary = dyn_cast_if_present<UnaryOp>(op);
  return (unary && unary.getKind() == UnaryKind::ROUND) ||
         (isa_and_nonnull<ReshapeOp, TransposeOp, ElementwiseOp>(op) &&
          llvm::any_of(op->getOperands(), comesFromIntegers));
}

struct RaiseQuantization : impl::RaiseQuantizationBase<RaiseQuantization> {
  using Base::Base;

  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(raiseActivation).add(dropStraightThrough);
    rewriteGreedily(getOperation(), std::move(patterns));
    getOperation().walk([&](Operation *op) {
      if (isProduct(op) && (dequantizationOf(op->getOperand(0)) || comesFromIntegers(op->getOperand(1))))
        raiseWeight(op, *positiveWeights);
    });
    rewriteGreedily(getOperation(), RewritePatternSet(&getContext()));
  }
};

} // namespace
} // namespace mlir::trt
