// The trt-raise pass, and its patterns for activations, pooling and resizing.

#include "../Rewriting.h"
#include "RaiseErfc.h"

namespace mlir::trt {

#define GEN_PASS_DEF_RAISE
#include "stablehlo-trt/Passes.h.inc"

namespace {

using Kind = ElementwiseKind;

LogicalResult raiseTo(ActivationKind kind, Operation *op, Value x, PatternRewriter &rewriter,
                      std::optional<float> alpha = std::nullopt) {
  if (!x || !isFloat(x) || extentsOf(x) != extentsOf(op->getResult(0)) || !isSelfContained(op, x))
    return failure();
  Builder b(op, rewriter);
  return replaceWith(rewriter, b, op, b.activation(kind, b.cast(x, elementOf(op->getResult(0))), alpha));
}

/// For `value` = y + 1, gives y.
Value withoutOne(Value value) {
  auto [rest, constant] = splitConstant(match(value, Kind::SUM));
  return constant == 1 ? rest : Value();
}

/// max(x, 0) -> relu(x), which keeps NaN without a guard
LogicalResult raiseRelu(ElementwiseOp op, PatternRewriter &rewriter) {
  auto [x, floor] = splitConstant(op);
  return op.getKind() == Kind::MAX && floor == 0 ? raiseTo(ActivationKind::RELU, op, x, rewriter) : failure();
}

/// 1 / (1 + exp(-x)) -> sigmoid(x)
LogicalResult raiseSigmoid(ElementwiseOp op, PatternRewriter &rewriter) {
  if (op.getKind() != Kind::DIV || numberOf(op.getLhs()) != 1)
    return failure();
  return raiseTo(ActivationKind::SIGMOID, op,
                 argumentOf(argumentOf(withoutOne(op.getRhs()), UnaryKind::EXP), UnaryKind::NEG), rewriter);
}

/// x / (|x| + 1) -> softsign(x)
LogicalResult raiseSoftsign(ElementwiseOp op, PatternRewriter &rewriter) {
  Value x = stripCasts(op.getLhs());
  if (op.getKind() != Kind::DIV || argumentOf(withoutOne(op.getRhs()), UnaryKind::ABS) != x)
    return failure();
  return raiseTo(ActivationKind::SOFTSIGN, op, x, rewriter);
}

/// select(x >= 0, x, alpha x) -> leaky_relu(x)
LogicalResult raiseLeakyRelu(SelectOp op, PatternRewriter &rewriter) {
  Value x = op.getOnTrue();
  auto comparesToZero = [&](Value test, Kind kind) {
    ElementwiseOp compare = match(test, kind);
    return compare && compare.getLhs() == x && numberOf(compare.getRhs()) == 0;
  };
  ElementwiseOp either = match(op.getCondition(), Kind::OR);
  auto [scaled, alpha] = splitConstant(match(op.getOnFalse(), Kind::PROD));
  if (scaled != x || !(alpha > 0 && alpha < 1) || (either && !comparesToZero(either.getRhs(), Kind::EQUAL)) ||
      !comparesToZero(either ? either.getLhs() : op.getCondition(), Kind::GREATER))
    return failure();
  return raiseTo(ActivationKind::LEAKY_RELU, op, x, rewriter, static_cast<float>(alpha));
}

/// Whether `value` is sqrt(2 / pi) (x + 0.044715 x^3).
bool isGeluCubic(Value value, Value x) {
  Product scaled(value, x);
  ElementwiseOp sum =
      scaled.factors.size() == 1 && scaled.divisors.empty() ? match(scaled.factors[0], Kind::SUM) : nullptr;
  if (!sum || !scaled.hasCoefficient(std::sqrt(2 / llvm::numbers::pi)))
    return false;
  Product lhs(sum.getLhs(), x), rhs(sum.getRhs(), x);
  return (lhs.is(1, x) && rhs.is(0.044715, x, 3)) || (rhs.is(1, x) && lhs.is(0.044715, x, 3));
}

/// Which GELU `x * gate / 2` is: the gate is erfc(-x / sqrt 2), 1 + erf(x / sqrt 2) or 1 + tanh(cubic).
std::optional<ActivationKind> matchGeluGate(Value gate, Value x) {
  if (Value argument = argumentOf(gate, UnaryKind::ERFC);
      argument && Product(argument, x).is(-llvm::numbers::inv_sqrt2, x))
    return ActivationKind::GELU_ERF;
  if (Value argument = argumentOf(withoutOne(gate), UnaryKind::ERF);
      argument && Product(argument, x).is(llvm::numbers::inv_sqrt2, x))
    return ActivationKind::GELU_ERF;
  if (Value argument = argumentOf(withoutOne(gate), ActivationKind::TANH);
      argument && isGeluCubic(argument, x))
    return ActivationKind::GELU_TANH;
  return std::nullopt;
}

LogicalResult raiseGelu(ElementwiseOp op, PatternRewriter &rewriter) {
  if (!isFloat(op) || (op.getKind() != Kind::PROD && op.getKind() != Kind::DIV))
    return failure();
  // x may be a product itself, so each value near the root is tried as x.
  Values candidates(op.getOperands());
  for (Value operand : op.getOperands())
    if (ElementwiseOp inner = match(operand, Kind::PROD))
      llvm::append_range(candidates, inner.getOperands());
  for (Value x : llvm::map_range(candidates, stripCasts)) {
    Product product(op, x);
    if (!product.hasCoefficient(0.5) || !product.divisors.empty() || product.factors.size() != 2 ||
        !llvm::is_contained(product.factors, x))
      continue;
    if (std::optional<ActivationKind> kind = matchGeluGate(product.factors[product.factors[0] == x], x))
      return raiseTo(*kind, op, x, rewriter);
  }
  return failure();
}

/// average_pooling(x) * n / n -> average_pooling(x)
LogicalResult raiseAveragePooling(ElementwiseOp op, PatternRewriter &rewriter) {
  auto [pooled, count] = splitConstant(op.getKind() == Kind::DIV ? match(op.getLhs(), Kind::PROD) : nullptr);
  Value source = pooled;
  while (source && isa_and_nonnull<ReshapeOp, TransposeOp>(source.getDefiningOp()))
    source = source.getDefiningOp()->getOperand(0);
  if (!matchKind<PoolingOp>(source, PoolingKind::AVERAGE) || numberOf(op.getRhs()) != count || count < 1 ||
      std::isinf(count))
    return failure();
  Builder b(op, rewriter);
  return replaceWith(rewriter, b, op, pooled);
}

/// reshape(broadcast(x)) that repeats each pixel along two or three dimensions -> resize(x)
LogicalResult raiseResize(ReshapeOp op, PatternRewriter &rewriter) {
  // The layer finds each pixel's source in f32.
  constexpr int64_t maxExactExtent = 1 << 20;
  auto broadcast = op.getInput().getDefiningOp<BroadcastOp>();
  if (!broadcast || !isFloat(op) || !op.getSizes().empty() || isEmpty(op) || rankOf(op) < 3)
    return failure();
  ArrayRef<int64_t> small = extentsOf(broadcast.getInput()), large = extentsOf(broadcast);
  Axes source;
  size_t next = 0;
  for (int64_t extent : op.getType().getShape()) {
    if (next == large.size() || small[next] != large[next])
      return failure();
    source.push_back(small[next++]);
    bool repeats = source.back() > 0 && next < large.size() && small[next] == 1 && large[next] > 1 &&
                   source.back() * large[next] == extent && extent <= maxExactExtent;
    if (repeats ? static_cast<int64_t>(source.size()) + 2 < rankOf(op) : source.back() != extent)
      return failure();
    next += repeats;
  }
  if (next != large.size())
    return failure();
  Builder b(op, rewriter);
  Value image = b.createOrFold<ReshapeOp>(op.getType().clone(source), broadcast.getInput(), ValueRange());
  return replaceWith(rewriter, b, op, b.create<ResizeOp>(op.getType(), image));
}

void addActivationPatterns(RewritePatternSet &patterns) {
  addErfcPatterns(patterns);
  patterns.add(raiseRelu)
      .add(raiseSigmoid)
      .add(raiseSoftsign)
      .add(raiseLeakyRelu)
      .add(raiseGelu)
      .add(raiseAveragePooling)
      .add(raiseResize);
}

struct Raise : impl::RaiseBase<Raise> {
  using Base::Base;

  void runOnOperation() override {
    if (highestPrecision)
      getOperation().walk([](Operation *op) {
        auto isF32 = [&](unsigned operand) { return elementOf(stripCasts(op->getOperand(operand))).isF32(); };
        if (isa<MatrixMultiplyOp, ConvolutionOp, DeconvolutionOp>(op) &&
            elementOf(op->getResult(0)).isF32() && (isF32(0) || isF32(1)))
          op->setAttr("precision", PrecisionAttr::get(op->getContext(), Precision::EXACT));
      });
    // Each group matches what the groups before it leave.
    for (auto add : {addNormalizationPatterns, addActivationPatterns, addAttentionPatterns}) {
      RewritePatternSet patterns(&getContext());
      add(patterns);
      rewriteGreedily(getOperation(), std::move(patterns));
    }
  }
};

} // namespace
} // namespace mlir::trt
