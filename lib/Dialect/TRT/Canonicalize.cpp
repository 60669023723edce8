// The dialect's canonical form: broadcasts are implicit where they can be, and last where not.

#include "mlir/IR/PatternMatch.h"
#include "stablehlo-trt/Dialect/TRT/Builder.h"

namespace mlir::trt {
namespace {

/// pointwise(broadcast(x), y) -> broadcast(pointwise(x, y)), where the broadcast usually folds away.
template <typename Op> LogicalResult sinkBroadcastBelowPointwise(Op op, PatternRewriter &rewriter) {
  Values operands(op->getOperands());
  for (Value &operand : operands)
    if (auto broadcast = operand.getDefiningOp<BroadcastOp>())
      operand = broadcast.getInput();
  // 8-bit tensors cannot be broadcast.
  if (llvm::equal(operands, op->getOperands()) || elementOf(op).isInteger(8))
    return failure();
  Builder b(op, rewriter);
  rewriter.replaceOp(op, b.conform(b.broadcast(b.remake(op, operands), b.shape(op)), op));
  return success();
}

/// transpose(broadcast(x)) -> broadcast(transpose(x))
LogicalResult sinkBroadcastBelowTranspose(TransposeOp op, PatternRewriter &rewriter) {
  auto broadcast = op.getInput().getDefiningOp<BroadcastOp>();
  if (!broadcast)
    return failure();
  Builder b(op, rewriter);
  rewriter.replaceOp(
      op, b.conform(b.broadcast(b.transpose(broadcast.getInput(), op.getPermutation()), b.shape(op)), op));
  return success();
}

/// reshape(broadcast(x)) -> broadcast(reshape(x)), if `x` is a scalar or only dimensions of 1 change.
LogicalResult sinkBroadcastBelowReshape(ReshapeOp op, PatternRewriter &rewriter) {
  auto broadcast = op.getInput().getDefiningOp<BroadcastOp>();
  if (!broadcast)
    return failure();
  ArrayRef<int64_t> source = extentsOf(broadcast.getInput());
  Axes extents(rankOf(op), 1);
  if (std::optional<Axes> kept = keptAxes(op))
    extents = llvm::map_to_vector(*kept, [&](int64_t axis) { return axis < 0 ? 1 : source[axis]; });
  else if (!allEqual(source, 1) || llvm::any_of(op.getSizes(), splatOf))
    return failure();
  Builder b(op, rewriter);
  Value small = b.createOrFold<ReshapeOp>(op.getType().clone(extents), broadcast.getInput(), ValueRange());
  rewriter.replaceOp(op, b.conform(b.broadcast(small, b.shape(op)), op));
  return success();
}

/// A transpose that moves only dimensions of 1 -> reshape
LogicalResult turnTransposeIntoReshape(TransposeOp op, PatternRewriter &rewriter) {
  Axes moved(op.getPermutation());
  llvm::erase_if(moved, [&](int64_t axis) { return extentsOf(op.getInput())[axis] == 1; });
  if (!llvm::is_sorted(moved))
    return failure();
  rewriter.replaceOpWithNewOp<ReshapeOp>(op, op.getType(), op.getInput(), ValueRange());
  return success();
}

/// An integer or boolean op whose bounds leave one value -> that value
LogicalResult replaceKnownValue(ElementwiseOp op, PatternRewriter &rewriter) {
  if (isFloat(op.getLhs()))
    return failure();
  Interval range = intervalOf(op);
  if (range.low != range.high)
    return failure();
  Builder b(op, rewriter);
  rewriter.replaceOp(op, b.conform(b.full(elementOf(op), b.shape(op), range.low), op));
  return success();
}

/// select(a known condition, x, y) -> broadcast(x or y)
LogicalResult resolveKnownSelect(SelectOp op, PatternRewriter &rewriter) {
  std::optional<int64_t> truth = integerOf(op.getCondition());
  if (!truth)
    return failure();
  Builder b(op, rewriter);
  rewriter.replaceOp(op, b.conform(b.broadcast(*truth ? op.getOnTrue() : op.getOnFalse(), b.shape(op)), op));
  return success();
}

/// Drops the results that are unused, or the same in both branches. TensorRT-RTX 1.6 fails to build those.
LogicalResult dropNeedlessResults(IfOp op, PatternRewriter &rewriter) {
  Operation *onTrue = op.getOnTrue().front().getTerminator(),
            *onFalse = op.getOnFalse().front().getTerminator();
  BitVector isNeedless(op.getNumResults());
  Values results(op.getNumResults());
  for (auto [position, given] : llvm::enumerate(onTrue->getOperands())) {
    if (given == onFalse->getOperand(position))
      results[position] = given;
    isNeedless[position] = results[position] || op.getResult(position).use_empty();
  }
  if (isNeedless.none())
    return failure();
  if (isNeedless.all()) {
    rewriter.replaceOp(op, results);
    return success();
  }
  for (Operation *yield : {onTrue, onFalse})
    rewriter.modifyOpInPlace(yield, [&] { yield->eraseOperands(isNeedless); });
  auto rest = rewriter.create<IfOp>(op.getLoc(), onTrue->getOperandTypes(), op.getCondition());
  for (auto [from, to] : llvm::zip_equal(op->getRegions(), rest->getRegions()))
    rewriter.inlineRegionBefore(from, to, to.end());
  for (unsigned position = 0, next = 0; position < results.size(); ++position)
    if (!isNeedless[position])
      results[position] = rest.getResult(next++);
  rewriter.replaceOp(op, results);
  return success();
}

/// A loop might not end where its branch is not taken.
void runOnlyIf(Value condition, bool truth, WhileOp loop, PatternRewriter &rewriter) {
  Operation *yield = loop.getCondition().front().getTerminator();
  Builder b(yield, rewriter);
  Value goesOn = b.both(yield->getOperand(0), truth ? condition : b.negate(condition));
  rewriter.modifyOpInPlace(yield, [&] { yield->setOperand(0, goesOn); });
}

/// A conditional of dynamic shape -> both branches and a select. TensorRT-RTX 1.6 may read the result of the
/// branch not taken out of bounds, and fails to build one such conditional inside another.
LogicalResult flattenDynamicConditional(IfOp op, PatternRewriter &rewriter) {
  if (llvm::all_of(op.getResults(), [](Value result) { return typeOf(result).hasStaticShape(); }))
    return failure();
  if (!hasSymbolicShapes(op->getParentOfType<ModuleOp>()) && !branchesAgreeInSize(op))
    return failure();
  Block &onTrue = op.getOnTrue().front(), &onFalse = op.getOnFalse().front();
  Values yes(onTrue.getTerminator()->getOperands()), no(onFalse.getTerminator()->getOperands());
  for (Block *branch : {&onTrue, &onFalse}) {
    branch->walk([&](WhileOp loop) { runOnlyIf(op.getCondition(), branch == &onTrue, loop, rewriter); });
    rewriter.eraseOp(branch->getTerminator());
    rewriter.inlineBlockBefore(branch, op);
  }
  Builder b(op, rewriter);
  for (auto [x, y] : llvm::zip_equal(yes, no))
    x = b.conform(b.select(op.getCondition(), x, y), y);
  rewriter.replaceOp(op, yes);
  return success();
}

} // namespace

void TRTDialect::getCanonicalizationPatterns(RewritePatternSet &patterns) const {
  patterns.add(sinkBroadcastBelowPointwise<ElementwiseOp>)
      .add(sinkBroadcastBelowPointwise<UnaryOp>)
      .add(sinkBroadcastBelowPointwise<ActivationOp>)
      .add(sinkBroadcastBelowPointwise<SelectOp>)
      .add(sinkBroadcastBelowPointwise<CastOp>)
      .add(sinkBroadcastBelowTranspose)
      .add(sinkBroadcastBelowReshape)
      .add(turnTransposeIntoReshape)
      .add(replaceKnownValue)
      .add(resolveKnownSelect)
      .add(dropNeedlessResults)
      .add(flattenDynamicConditional);
}

} // namespace mlir::trt
