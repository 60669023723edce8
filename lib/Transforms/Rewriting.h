// What the passes over the `trt` dialect share: small matchers, and a driver for patterns.

#pragma once

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "stablehlo-trt/Dialect/TRT/Builder.h"
#include "stablehlo-trt/Passes.h"

namespace mlir::trt {

/// Applies `patterns`, and the dialect's canonical form, from the arguments towards the results.
inline void rewriteGreedily(Operation *root, RewritePatternSet patterns) {
  if (auto *dialect = root->getContext()->getLoadedDialect<TRTDialect>())
    dialect->getCanonicalizationPatterns(patterns);
  // Every pattern keeps the program right, so stopping before a fixed point is no failure.
  (void)applyPatternsGreedily(root, std::move(patterns), GreedyRewriteConfig().setUseTopDownTraversal());
}

/// Replaces `op`, which has one result, by `value` under the same type.
inline LogicalResult replaceWith(PatternRewriter &rewriter, Builder &b, Operation *op, Value value) {
  rewriter.replaceOp(op, b.conform(b.cast(value, elementOf(op->getResult(0))), op->getResult(0)));
  return success();
}

/// Looks through conversions between float types, but not through a round trip, which is meant to round.
Value stripCasts(Value value);

/// Looks through reshapes and transposes.
Value stripLayout(Value value);

/// Null also for a user in another block.
template <typename Op> Op onlyUserOf(Value value) {
  Operation *user = value.hasOneUse() ? *value.user_begin() : nullptr;
  return user && user->getBlock() == value.getParentBlock() ? dyn_cast<Op>(user) : nullptr;
}

inline bool isProduct(Operation *op) { return isa<MatrixMultiplyOp, ConvolutionOp, DeconvolutionOp>(op); }

/// The axis of each operand that a product sums over.
inline std::array<int64_t, 2> contractedAxesOf(MatrixMultiplyOp op) {
  int64_t last = rankOf(op) - 1;
  return {last - op.getTransposeLhs(), last - !op.getTransposeRhs()};
}

/// Along how many dimensions, but for the last, a tensor has more than one element.
inline int64_t countVaryingRows(Value x) { return rankOf(x) - 1 - llvm::count(extentsOf(x).drop_back(), 1); }

inline Value transposeMatrices(Builder &b, Value x) {
  int64_t last = rankOf(x) - 1;
  return b.transpose(x, join({axisRange(0, last - 1), last, last - 1}));
}

/// On a product that `trt-merge-products` must leave alone.
constexpr StringLiteral apartAttrName = "trt.apart";

/// Whether a product applies one constant matrix, which is not quantized, to what is not constant.
bool hasPlainWeights(MatrixMultiplyOp op);

/// The dequantization behind `value`, reshapes and transposes aside, or null.
DequantizeOp dequantizationOf(Value value);

/// `element`, unless that is f16 and `factor` is outside its normal range.
inline Type typeToScaleIn(Type element, double factor) {
  bool fits = factor == 0 || (std::abs(factor) >= 0x1p-14 && std::abs(factor) <= 65504);
  return element.isF16() && !fits ? Float32Type::get(element.getContext()) : element;
}

/// Gives each query head a key head and a value head of its own.
void repeatSharedHeads(AttentionOp op);

/// Casts the operands of `op` to f32, and its result back.
void computeInF32(Operation *op);

/// The op of this `kind` that computes `value`, casts aside, or null.
template <typename Op, typename Kind> Op matchKind(Value value, Kind kind) {
  auto op = value ? stripCasts(value).getDefiningOp<Op>() : nullptr;
  return op && op.getKind() == kind ? op : nullptr;
}
inline ElementwiseOp match(Value value, ElementwiseKind kind) {
  return matchKind<ElementwiseOp>(value, kind);
}
inline ReduceOp match(Value value, ReduceKind kind) { return matchKind<ReduceOp>(value, kind); }

/// The argument of the function of this `kind` that computes `value`, or null.
template <typename Kind> Value argumentOf(Value value, Kind kind) {
  auto op =
      matchKind<std::conditional_t<std::is_same_v<Kind, UnaryKind>, UnaryOp, ActivationOp>>(value, kind);
  return op ? stripCasts(op.getInput()) : Value();
}

/// For a commutative op with a scalar constant on one side: the other operand, and the constant.
inline std::pair<Value, double> splitConstant(ElementwiseOp op) {
  for (unsigned side = 0; op && side < 2; ++side)
    if (std::optional<double> number = numberOf(op->getOperand(side)))
      return {stripCasts(op->getOperand(1 - side)), *number};
  return {nullptr, 0};
}

/// `coefficient * factors... / divisors...`
struct Product {
  /// Takes `value` apart through products, quotients, negations and whole powers, down to `leaf`.
  explicit Product(Value value, Value leaf = {});

  /// Whether the coefficient is `expected`, as closely as the constants' type can say.
  bool hasCoefficient(double expected) const;
  /// Whether this is `expected * x^power`.
  bool is(double expected, Value x, size_t power = 1) const;

  double coefficient = 1, tolerance = 0;
  Values factors, divisors;
};

/// Whether the ops between `leaves` and `root` are used by nothing else, so that replacing `root` removes
/// them.
bool isSelfContained(Operation *root, ValueRange leaves);

void addNormalizationPatterns(RewritePatternSet &patterns);
void addAttentionPatterns(RewritePatternSet &patterns);

} // namespace mlir::trt
