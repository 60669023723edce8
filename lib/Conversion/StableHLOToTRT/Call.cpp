// Calls and composites, which are inlined, and the custom calls of JAX's dynamic shapes.

#include "Combiner.h"
#include "Sampling.h"
#include "stablehlo-trt/Conversion/StableHLOToTRT.h"

namespace mlir::trt {
namespace {

Values lowerCall(func::CallOp op, Lowering &b) {
  return b.inlineRegion(b.bodyOf(op.getCalleeAttr()), b.all(op.getOperands()));
}

Values lowerComposite(hlo::CompositeOp op, Lowering &b) {
  if (Value sampled = lowerBilinearSample(op, b))
    return {sampled};
  return b.inlineRegion(b.bodyOf(op.getDecompositionAttr()), b.all(op.getInputs()));
}

Values lowerOptimizationBarrier(hlo::OptimizationBarrierOp op, Lowering &b) { return b.all(op.getInputs()); }

Values lowerCustomCall(hlo::CustomCallOp op, Lowering &b) {
  StringRef target = op.getCallTargetName();
  if (isShapeAssertion(op))
    return {};
  if (target == "stablehlo.dynamic_reduce_window")
    return lowerDynamicReduceWindow(op, b);
  if (target == "stablehlo.dynamic_top_k" && op.getNumOperands() == 2 && op.getNumResults() == 2)
    return buildTopK(b, b[op.getOperand(0)], b.sizes(op.getOperand(1))[0]);
  refuse("the custom call @" + target + " has no lowering");
}

} // namespace

bool isShapeAssertion(Operation *op) {
  auto call = dyn_cast<hlo::CustomCallOp>(op);
  return call && call.getCallTargetName() == "shape_assertion" && call.getNumResults() == 0;
}

void addCallRules(Rules &rules) {
  rules.add(lowerCall).add(lowerComposite).add(lowerOptimizationBarrier).add(lowerCustomCall);
}

} // namespace mlir::trt
