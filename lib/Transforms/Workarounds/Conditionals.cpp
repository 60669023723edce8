// The workarounds for conditionals that `canonicalize` applies: see Workarounds.h.

#include "Workarounds.h"

namespace mlir::trt {
namespace {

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
  if (isNeedless.none() || !needsWorkaround(op, "needless-results"))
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
  if (llvm::all_of(op.getResults(), [](Value result) { return typeOf(result).hasStaticShape(); }) ||
      !needsWorkaround(op, "dynamic-conditionals"))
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

void addConditionalWorkarounds(RewritePatternSet &patterns) {
  patterns.add(dropNeedlessResults).add(flattenDynamicConditional);
}

} // namespace mlir::trt
