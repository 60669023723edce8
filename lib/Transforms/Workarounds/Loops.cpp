// The workarounds for loops: see Workarounds.h.

#include "Workarounds.h"

namespace mlir::trt {
namespace {

/// Whether `next` is computed from `last` element by element, by ops whose results are also read elsewhere.
/// An update of a few elements does not count, since doing it twice does no harm.
bool mayBeComputedTwice(Value last, Value next, bool isTested) {
  SetVector<Value> derived;
  derived.insert(last);
  for (size_t i = 0; i < derived.size(); ++i)
    for (Operation *user : derived[i].getUsers())
      if (isa<ElementwiseOp, UnaryOp, ActivationOp, SelectOp, CastOp, ReshapeOp, TransposeOp, SoftmaxOp,
              NormalizationOp>(user))
        derived.insert(user->getResult(0));
  auto update = next.getDefiningOp<SelectOp>();
  if (!derived.remove(next) || next == last ||
      (update && update.getOnFalse() == last && !derived.contains(update.getCondition()) &&
       !derived.contains(update.getOnTrue())))
    return false;
  SetVector<Value> chain;
  chain.insert(next);
  for (size_t i = 0; i < chain.size(); ++i)
    for (Value operand : chain[i].getDefiningOp()->getOperands())
      if (operand != last && derived.contains(operand))
        chain.insert(operand);
  auto leavesChain = [&](Operation *user) {
    return user->getNumResults() != 1 || !chain.contains(user->getResult(0));
  };
  return isTested || !next.hasOneUse() || llvm::any_of(llvm::drop_begin(chain), [&](Value link) {
           return llvm::any_of(link.getUsers(), leavesChain);
         });
}

/// Makes every element of `next` read the first of `last`, so that it cannot be written over `last`.
void forbidUpdateInPlace(OpOperand &next, Value last) {
  Builder b(next.getOwner()->getLoc(), next.getOwner());
  auto numeric = [&](Value x) { return isBool(x) ? b.cast(x, b.getI32Type()) : x; };
  Value flat = b.reshape(numeric(last), {product(b.shape(last))}), x = numeric(next.get());
  Value first = b.reshape(b.take(flat, b.integers(b.getI32Type(), {0}), 0), {});
  Value same = b.select(b.both(b.equal(first, 1), b.equal(x, 1)), 1, x);
  next.set(isBool(last) ? b.equal(same, 1) : same);
}

/// Whether the condition is computed from scalars alone, so that its kernel has one thread.
bool testsOnlyScalars(WhileOp loop) {
  auto isScalar = [](Value x) { return countVaryingAxes(x) == 0; };
  return llvm::all_of(loop.getCondition().getOps(), [&](Operation &op) {
    return op.getNumRegions() == 0 && llvm::all_of(op.getOperands(), isScalar);
  });
}

/// TensorRT updates a carried value in the buffer that it starts from, even if a reshape of that buffer is
/// still to be read, or the same kernel goes on to compute the update again for another result. Each thread
/// of a kernel repeats the update of a scalar, and may start from what another has written. TensorRT also
/// counts on the host where it can, and may then give a stale count as the loop's result.
template <typename Op> void protectLoop(Op loop) {
  Block &body = loop.getBody().front();
  auto tested = dyn_cast<WhileOp>(loop.getOperation());
  for (auto [position, init] : llvm::enumerate(loop.getInitsMutable())) {
    Value x = init.get(), last = body.getArgument(position);
    OpOperand &next = body.getTerminator()->getOpOperand(position);
    if (needsWorkaround(loop, "loop-initial-values") && !isStoredConstant(x))
      copyOpaquely(init);
    bool isCount = !isFloat(x) && countVaryingAxes(x) == 0;
    bool isTested = tested && !tested.getCondition().getArgument(position).use_empty() &&
                    !(isCount && testsOnlyScalars(tested));
    if (needsWorkaround(loop, "loop-updates") && !isEmpty(x) && !elementOf(x).isInteger(8) &&
        mayBeComputedTwice(last, next.get(), isTested))
      forbidUpdateInPlace(next, last);
    if (needsWorkaround(loop, "loop-counts") && isCount && !loop.getResult(position).use_empty())
      copyOpaquely(next);
  }
}

} // namespace

void protectLoops(func::FuncOp function) {
  function.walk([](WhileOp loop) { protectLoop(loop); });
  function.walk([](ForOp loop) { protectLoop(loop); });
}

} // namespace mlir::trt
