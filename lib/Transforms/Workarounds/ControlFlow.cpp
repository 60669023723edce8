// The workarounds for loops and conditionals that `trt-spell-layers` applies: see Workarounds.h.

#include "Workarounds.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::trt {
namespace {

Value viewed(Value x) {
  while (isa_and_nonnull<ShuffleOp, IdentityOp>(x.getDefiningOp()))
    x = x.getDefiningOp()->getOperand(0);
  return x;
}

/// Replaces `loop` with one that also carries a value from `init`, at `position`. Its result is unused.
/// The caller makes the body yield it.
template <typename Op> Op carryAlso(Op loop, unsigned position, Value init) {
  Values inits(loop.getInits());
  inits.insert(inits.begin() + position, init);
  loop.getInitsMutable().assign(inits);
  SmallVector<Type> types(loop.getResultTypes());
  types.insert(types.begin() + position, init.getType());
  Operation *wider =
      Operation::create(loop.getLoc(), loop->getName(), types, loop->getOperands(),
                        loop->getRawDictionaryAttrs(), OpaqueProperties(nullptr), {}, loop->getNumRegions());
  OpBuilder(loop).insert(wider);
  for (auto [from, to] : llvm::zip_equal(loop->getRegions(), wider->getRegions())) {
    to.takeBody(from);
    to.insertArgument(position, init.getType(), loop.getLoc());
  }
  Values results(wider->getResults());
  results.erase(results.begin() + position);
  loop->replaceAllUsesWith(results);
  loop.erase();
  return cast<Op>(wider);
}

/// TensorRT assigns carried values one after the other, so that a swap loses one. It cannot see through a
/// select on the number of the iteration.
template <typename Op> void copySwappedValuesOf(Op loop) {
  Block &body = loop.getBody().front();
  Operation *yield = body.getTerminator();
  unsigned count = loop.getInits().size();
  auto moved = llvm::filter_to_vector(llvm::seq(count), [&](unsigned position) {
    auto source = dyn_cast<BlockArgument>(viewed(yield->getOperand(position)));
    return source && source.getOwner() == &body && source.getArgNumber() < count &&
           source.getArgNumber() != position;
  });
  if (moved.empty())
    return;

  Builder b(loop.getLoc(), loop);
  Value one = b.scalar(b.getI64Type(), 1);
  carryAlso(loop, count, one);
  b.setInsertionPoint(yield);
  Value step = b.create<ElementwiseOp>(ElementwiseKind::SUM, body.getArgument(count), one, false);
  yield->insertOperands(count, step);
  Value always = b.create<ElementwiseOp>(ElementwiseKind::GREATER, step, one, false);
  for (unsigned position : moved) {
    Value last = body.getArgument(position);
    Value condition = b.create<ShuffleOp>(RankedTensorType::get(Axes(rankOf(last), 1), b.getI1Type()), always,
                                          ValueRange(), DenseI64ArrayAttr(), DenseI64ArrayAttr());
    yield->setOperand(position, b.create<SelectOp>(condition, yield->getOperand(position), last));
  }
}

/// while (c(x)) x = f(x) -> go = c(x); while (go) { x = f(x); go = c(x); }, as in an ONNX loop.
void carryCondition(WhileOp loop) {
  Block &condition = loop.getCondition().front();
  Operation *test = condition.getTerminator(), *yield = loop.getBody().front().getTerminator();
  // Both evaluations share the constants.
  for (Operation &op : llvm::make_early_inc_range(condition.without_terminator()))
    if (isa<ConstantOp>(op) || op.hasAttr("precompute"))
      op.moveBefore(loop);
  auto evaluate = [&](Operation *before, ValueRange carried) {
    OpBuilder b(before);
    IRMapping mapping;
    mapping.map(condition.getArguments(), carried);
    for (Operation &op : condition.without_terminator())
      b.clone(op, mapping);
    return mapping.lookupOrDefault(test->getOperand(0));
  };
  yield->insertOperands(0, evaluate(yield, yield->getOperands()));
  carryAlso(loop, 0, evaluate(loop, loop.getInits()));
  test->setOperand(0, condition.getArgument(0));
  while (Operation *dead = test->getPrevNode())
    dead->erase();
}

} // namespace

void copySwappedValues(func::FuncOp function) {
  function.walk(copySwappedValuesOf<WhileOp>);
  function.walk(copySwappedValuesOf<ForOp>);
}

void carryConditions(func::FuncOp function) { function.walk(carryCondition); }

void separateRepeatedResults(func::FuncOp function) {
  function.walk([](YieldOp yield) {
    if (!isa<IfOp>(yield->getParentOp()))
      return;
    DenseSet<Value> seen;
    for (OpOperand &result : yield->getOpOperands())
      if (!seen.insert(result.get()).second)
        result.set(OpBuilder(yield).create<IdentityOp>(yield->getParentOp()->getLoc(), result.get()));
  });
}

/// TensorRT fails with "No nesting relationship" if a layer inside a loop reads such a result directly.
void detachResults(func::FuncOp function) {
  function.walk([](Operation *op) {
    if (!isa<WhileOp, ForOp, IfOp>(op))
      return;
    OpBuilder b(op->getNextNode());
    for (Value result : op->getResults())
      if (!result.use_empty()) {
        auto copy = b.create<IdentityOp>(op->getLoc(), result);
        result.replaceAllUsesExcept(copy, copy);
      }
  });
}

} // namespace mlir::trt
