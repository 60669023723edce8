// Verifiers of the ops in ControlFlow.td.

#include "Inference.h"

namespace mlir::trt {
namespace {

LogicalResult checkTypes(Operation *op, StringRef what, TypeRange actual, TypeRange expected) {
  if (actual != expected)
    return op->emitOpError() << "expects " << what << " of (" << expected << "), but got (" << actual << ")";
  return success();
}

LogicalResult checkRegion(Region &region, TypeRange arguments, TypeRange yielded) {
  Operation *op = region.getParentOp();
  auto yield = dyn_cast<YieldOp>(region.front().back());
  if (!yield)
    return op->emitOpError("expects its regions to end in 'trt.yield'");
  return success(succeeded(checkTypes(op, "region arguments", region.getArgumentTypes(), arguments)) &&
                 succeeded(checkTypes(op, "a yield", yield.getOperandTypes(), yielded)));
}

} // namespace

LogicalResult WhileOp::verifyRegions() {
  TypeRange carried = getOperandTypes();
  Type predicate = RankedTensorType::get({}, IntegerType::get(getContext(), 1));
  return success(succeeded(checkTypes(*this, "results", getResultTypes(), carried)) &&
                 succeeded(checkRegion(getCondition(), carried, predicate)) &&
                 succeeded(checkRegion(getBody(), carried, carried)));
}

LogicalResult ForOp::verifyRegions() {
  SmallVector<Type> arguments(getInits().getTypes()), yielded(arguments);
  if (failed(checkTypes(*this, "first results", getResults().take_front(arguments.size()).getTypes(),
                        arguments)))
    return failure();
  auto appendRows = [&](ValueRange tensors, SmallVector<Type> &types) -> LogicalResult {
    for (Value tensor : tensors) {
      if (rankOf(tensor) == 0)
        return emitOpError("cannot iterate over a scalar, or stack into one");
      types.push_back(typeOf(tensor).clone(extentsOf(tensor).drop_front()));
    }
    return success();
  };
  return success(succeeded(appendRows(getSequences(), arguments)) &&
                 succeeded(appendRows(getResults().drop_front(getInits().size()), yielded)) &&
                 succeeded(checkRegion(getBody(), arguments, yielded)));
}

LogicalResult IfOp::verifyRegions() {
  return success(succeeded(checkRegion(getOnTrue(), {}, getResultTypes())) &&
                 succeeded(checkRegion(getOnFalse(), {}, getResultTypes())));
}

} // namespace mlir::trt
