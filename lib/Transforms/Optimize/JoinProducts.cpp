// The trt-join-products pass.

#include "../HalfRange.h"

namespace mlir::trt {

#define GEN_PASS_DEF_JOINPRODUCTS
#include "stablehlo-trt/Passes.h.inc"

namespace {

/// `x weights`, with or without a constant bias, where nothing but one sum reads either.
struct Term {
  Term(Value value, ElementwiseOp sum) {
    auto isPrivate = [&](Value x) {
      return x.hasOneUse() && x.getParentBlock() == sum->getBlock() && x.getType() == sum.getType();
    };
    auto biased = value.getDefiningOp<ElementwiseOp>();
    if (biased && biased.getKind() == ElementwiseKind::SUM && isPrivate(value)) {
      bool isBiasFirst = isConstantExpression(biased.getLhs());
      bias = biased->getOperand(!isBiasFirst);
      value = biased->getOperand(isBiasFirst);
    }
    auto op = value.getDefiningOp<MatrixMultiplyOp>();
    bool canMove = !bias || (isConstantExpression(bias) &&
                             (!elementOf(sum).isF16() || magnitudeOf(bias) <= movableBiasLimit));
    if (op && isPrivate(value) && hasPlainWeights(op) && !op.getTransposeLhs() &&
        typeOf(op.getLhs()).hasStaticShape() && canMove)
      product = op;
  }

  /// The tensors whose columns make up `x`.
  Values parts() {
    auto x = product.getLhs().getDefiningOp<ConcatenationOp>();
    bool isOpen = x && x->hasOneUse() && x.getAxisAttr().getInt() == rankOf(x) - 1;
    return isOpen ? Values(x->getOperands()) : Values{product.getLhs()};
  }

  /// The columns that joining copies anew. Those of a concatenation are copied already.
  int64_t copied() { return parts().size() > 1 ? 0 : extentsOf(product.getLhs()).back(); }

  MatrixMultiplyOp product;
  Value bias;
};

/// x v + y w -> [x y] [v; w]
LogicalResult joinProducts(ElementwiseOp sum, PatternRewriter &rewriter) {
  if (sum.getKind() != ElementwiseKind::SUM || !isFloat(sum) || elementOf(sum).isF32())
    return failure();
  Term first(sum.getLhs(), sum), second(sum.getRhs(), sum);
  if (!first.product || !second.product || first.product.getPrecision() != second.product.getPrecision() ||
      first.copied() + second.copied() > extentsOf(sum).back())
    return failure();

  Builder b(sum, rewriter);
  b.setLoc(b.getFusedLoc({first.product.getLoc(), second.product.getLoc()}));
  int64_t last = rankOf(sum) - 1;
  Values columns, rows;
  for (Term term : {first, second}) {
    columns.append(term.parts());
    Value own = term.product.getRhs();
    rows.push_back(term.product.getTransposeRhs() ? transposeMatrices(b, own) : own);
  }
  Value x = b.concatenate(columns, last), weights = b.concatenate(rows, last - 1);
  Value joined = b.create<MatrixMultiplyOp>(x, weights, false, false, first.product.getPrecision());
  Value bias = first.bias ? first.bias : second.bias;
  if (first.bias && second.bias)
    bias = b.add(first.bias, second.bias);
  return replaceWith(rewriter, b, sum, bias ? b.add(joined, bias) : joined);
}

struct JoinProducts : impl::JoinProductsBase<JoinProducts> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(joinProducts);
    rewriteGreedily(getOperation(), std::move(patterns));
    getOperation().walk([](ConstantOp op) { op->removeAttr(magnitudeAttrName); });
  }
};

} // namespace
} // namespace mlir::trt
