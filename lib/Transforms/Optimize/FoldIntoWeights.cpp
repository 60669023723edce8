// The trt-fold-into-weights pass.

#include "../HalfRange.h"

namespace mlir::trt {

#define GEN_PASS_DEF_FOLDINTOWEIGHTS
#include "stablehlo-trt/Passes.h.inc"

namespace {

using Kind = ElementwiseKind;

/// `layer + amount`, `layer - amount`, `layer * amount` or `layer / amount`, where nothing else uses the
/// layer.
template <typename Op> struct Adjustment {
  explicit Adjustment(ElementwiseOp op) : kind(op.getKind()) {
    bool commutes = kind == Kind::SUM || kind == Kind::PROD;
    for (unsigned side = 0;
         side < (commutes ? 2U : 1U) && !layer && (scales() || kind == Kind::SUM || kind == Kind::SUB);
         ++side) {
      Value operand = op->getOperand(side), source = stripCasts(operand);
      amount = op->getOperand(1 - side);
      bool isRegular = std::isnormal(numberOf(amount).value_or(1));
      if (isFloat(op) && operand.hasOneUse() && source.hasOneUse() && extentsOf(source) == extentsOf(op) &&
          isRegular)
        layer = source.getDefiningOp<Op>();
    }
  }

  bool scales() const { return kind == Kind::PROD || kind == Kind::DIV; }
  bool variesOnlyAlong(ArrayRef<int64_t> axes) const {
    return allEqual(pick(extentsOf(amount), otherAxes(rankOf(amount), axes)), 1);
  }

  /// Adjusts a weight by `by`, in f32, so that a chain of adjustments rounds once.
  Value apply(Builder &b, Value weight, Value by) const {
    auto widened = [&](Value x) {
      auto cast = x.getDefiningOp<CastOp>();
      return cast && elementOf(cast.getInput()).isF32() ? cast.getInput() : b.cast(x, b.getF32Type());
    };
    return b.cast(b.binary(kind, widened(weight), b.cast(by, b.getF32Type())), elementOf(weight));
  }

  Kind kind;
  Op layer;
  Value amount;
};

/// convolution(x, k, bias) * s + t -> convolution(x, k s, bias s + t), for constants that vary by channel
LogicalResult foldIntoConvolution(ElementwiseOp op, PatternRewriter &rewriter, const HalfRange &range) {
  Adjustment<ConvolutionOp> adjustment(op);
  ConvolutionOp layer = adjustment.layer;
  if (!layer || !adjustment.variesOnlyAlong(1) || !isConstantExpression(adjustment.amount) ||
      !isConstantExpression(layer.getKernel()))
    return failure();
  Value kernel = layer.getKernel(), bias = layer.getBias();
  if (!range.allowsFold(op, layer, {adjustment.amount, 1}, {kernel, 0}, {bias, 0}))
    return failure();
  Builder b(op, rewriter);
  Value amounts = b.reshape(adjustment.amount, {extentsOf(adjustment.amount)[1]});
  if (adjustment.scales())
    kernel = adjustment.apply(b, kernel, b.place(amounts, 0, rankOf(kernel)));
  if (bias || !adjustment.scales())
    bias = adjustment.apply(b, bias ? bias : b.full(elementOf(kernel), {extentsOf(kernel)[0]}, 0), amounts);
  auto folded = cast<ConvolutionOp>(b.clone(*layer));
  folded.getKernelMutable().assign(kernel);
  folded.getBiasMutable().assign(bias ? ValueRange(bias) : ValueRange());
  return replaceWith(rewriter, b, op, folded);
}

bool hasConstantColumns(MatrixMultiplyOp product) {
  return product && isConstantExpression(product.getRhs());
}

/// (x w) * s -> x (w s), for a constant that varies by column
LogicalResult foldIntoProduct(ElementwiseOp op, PatternRewriter &rewriter, const HalfRange &range) {
  Adjustment<MatrixMultiplyOp> adjustment(op);
  MatrixMultiplyOp layer = adjustment.layer;
  int64_t last = rankOf(op) - 1;
  // TensorRT fuses a single number by itself, and so keeps the program's rounding.
  if (!hasConstantColumns(layer) || !adjustment.scales() || !adjustment.variesOnlyAlong(last) ||
      splatOf(adjustment.amount) || !isConstantExpression(adjustment.amount))
    return failure();
  int64_t columns = last - layer.getTransposeRhs();
  if (!range.allowsFold(op, layer, {adjustment.amount, last}, {layer.getRhs(), columns}, {}))
    return failure();
  Builder b(op, rewriter);
  Value amounts =
      b.place(b.reshape(adjustment.amount, {extentsOf(adjustment.amount)[last]}), columns, last + 1);
  Value weights = adjustment.apply(b, layer.getRhs(), amounts);
  auto folded = cast<MatrixMultiplyOp>(b.clone(*layer));
  folded.getRhsMutable().assign(weights);
  return replaceWith(rewriter, b, op, folded);
}

/// (x w + c) * s -> (x w) * s + c s, and (x w + c) + t -> x w + (c + t), which leaves one bias
LogicalResult foldIntoBias(ElementwiseOp op, PatternRewriter &rewriter, const HalfRange &range) {
  Adjustment<ElementwiseOp> outer(op);
  int64_t last = rankOf(op) - 1;
  if (!outer.layer || splatOf(outer.amount) || !isConstantExpression(outer.amount) ||
      !outer.variesOnlyAlong(last))
    return failure();
  Adjustment<MatrixMultiplyOp> inner(outer.layer);
  if (!hasConstantColumns(inner.layer) || inner.scales() || !isConstantExpression(inner.amount) ||
      !range.allowsFold(op, op, {outer.amount, last}, {}, {inner.amount, last}))
    return failure();
  Builder b(op, rewriter);
  Value product = b.cast(inner.layer, elementOf(op)), bias = b.cast(inner.amount, elementOf(op));
  bias = outer.apply(b, inner.kind == Kind::SUB ? b.negate(bias) : bias, outer.amount);
  return replaceWith(rewriter, b, op,
                     b.add(outer.scales() ? b.binary(outer.kind, product, outer.amount) : product, bias));
}

/// normalization(x, scale, bias) * s + t -> normalization(x, scale s, bias s + t)
LogicalResult foldIntoNormalization(ElementwiseOp op, PatternRewriter &rewriter) {
  Adjustment<NormalizationOp> adjustment(op);
  NormalizationOp layer = adjustment.layer;
  if (!layer || !adjustment.variesOnlyAlong(axisRange(layer.getAxisAttr().getInt(), rankOf(op))))
    return failure();
  // Scaling in a narrower type than the program's could overflow.
  if (elementOf(layer) != elementOf(op) && !elementOf(layer).isF32())
    return failure();
  Value scale = layer.getScale(), bias = layer.getBias();
  // So could combining two amounts in f16.
  bool isFirst = numberOf(bias) == 0 &&
                 (!adjustment.scales() || (adjustment.kind == Kind::PROD && numberOf(scale) == 1));
  if (elementOf(layer).isF16() && !isFirst)
    return failure();
  Builder b(op, rewriter);
  Value amounts = b.broadcast(b.cast(adjustment.amount, elementOf(scale)), b.shape(scale));
  if (adjustment.scales())
    scale =
        adjustment.kind == Kind::PROD && numberOf(scale) == 1 ? amounts : adjustment.apply(b, scale, amounts);
  if (numberOf(bias) != 0 || !adjustment.scales())
    bias = adjustment.kind == Kind::SUM && numberOf(bias) == 0 ? amounts : adjustment.apply(b, bias, amounts);
  return replaceWith(
      rewriter, b, op,
      b.create<NormalizationOp>(layer.getInput(), scale, bias, layer.getAxisAttr(), layer.getEpsilonAttr()));
}

/// narrow(normalization(widen(x))) -> normalization(x), whose statistics are in f32 anyway
LogicalResult narrowNormalization(CastOp op, PatternRewriter &rewriter) {
  auto layer = op.getInput().getDefiningOp<NormalizationOp>();
  auto isNarrow = [&](Value value) {
    return numberOf(value) == 0 || numberOf(value) == 1 || elementOf(stripCasts(value)) == elementOf(op);
  };
  if (!layer || !layer->hasOneUse() || !elementOf(layer).isF32() || !isFloat(op) ||
      !llvm::all_of(layer.getOperands(), isNarrow))
    return failure();
  Builder b(op, rewriter);
  Values operands =
      llvm::map_to_vector(layer.getOperands(), [&](Value operand) { return b.cast(operand, elementOf(op)); });
  return replaceWith(rewriter, b, op,
                     b.create<NormalizationOp>(operands[0], operands[1], operands[2], layer.getAxisAttr(),
                                               layer.getEpsilonAttr()));
}

/// A fold that may depend on the range of f16.
struct Fold : OpRewritePattern<ElementwiseOp> {
  using Function = LogicalResult(ElementwiseOp, PatternRewriter &, const HalfRange &);

  Fold(MLIRContext *context, Function *fold, HalfRange range)
      : OpRewritePattern(context), fold(fold), range(range) {}
  LogicalResult matchAndRewrite(ElementwiseOp op, PatternRewriter &rewriter) const override {
    return fold(op, rewriter, range);
  }

  Function *fold;
  HalfRange range;
};

struct FoldIntoWeights : impl::FoldIntoWeightsBase<FoldIntoWeights> {
  using Base::Base;

  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    for (auto *fold : {foldIntoConvolution, foldIntoProduct, foldIntoBias})
      patterns.add<Fold>(&getContext(), fold, HalfRange{forF16, ask});
    patterns.add(foldIntoNormalization).add(narrowNormalization);
    rewriteGreedily(getOperation(), std::move(patterns));
  }
};

} // namespace
} // namespace mlir::trt
