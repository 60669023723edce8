// The batch-norm ops, by the specification's formulas, in f32.

#include "Lowering.h"

namespace mlir::trt {
namespace {

/// Moves values between the op's types and f32 tensors that broadcast against the operand.
class Features {
public:
  template <typename Op>
  Features(Op op, Lowering &b)
      : b(b), element(elementOf(op.getOperand())), axis(op.getFeatureIndexAttr().getInt()),
        rank(rankOf(op.getOperand())), others(otherAxes(rank, axis)),
        epsilon(op.getEpsilonAttr().getValueAsDouble()) {}

  Value tensor(Value source) { return b.cast(b[source], b.getF32Type()); }
  Value vector(Value source) { return b.place(tensor(source), axis, rank); }
  Value sum(Value x) { return b.reduce(ReduceKind::SUM, x, others); }
  Value mean(Value x) { return b.reduce(ReduceKind::AVG, x, others); }
  Value deviation(Value variance) { return b.unary(UnaryKind::SQRT, b.add(variance, epsilon)); }
  Value tensorResult(Value x) { return b.cast(x, element); }
  Value vectorResult(Value x) { return b.squeeze(tensorResult(x), others); }

  template <typename Op> Value normalize(Op op, Value centered, Value variance) {
    Value scaled = b.mul(centered, b.div(vector(op.getScale()), deviation(variance)));
    return tensorResult(b.add(scaled, vector(op.getOffset())));
  }

private:
  Lowering &b;
  Type element;
  int64_t axis, rank;
  Axes others;
  double epsilon;
};

Value lowerBatchNormInference(hlo::BatchNormInferenceOp op, Lowering &b) {
  Features features(op, b);
  Value x = features.tensor(op.getOperand()), centered = b.sub(x, features.vector(op.getMean()));
  return features.normalize(op, centered, features.vector(op.getVariance()));
}

Values lowerBatchNormTraining(hlo::BatchNormTrainingOp op, Lowering &b) {
  Features features(op, b);
  Value x = features.tensor(op.getOperand()), mean = features.mean(x), centered = b.sub(x, mean);
  Value variance = features.mean(b.mul(centered, centered));
  return {features.normalize(op, centered, variance), features.vectorResult(mean),
          features.vectorResult(variance)};
}

/// With n the normalized operand and g the gradient: scale / deviation * (g - mean(g) - n mean(g n)).
Values lowerBatchNormGrad(hlo::BatchNormGradOp op, Lowering &b) {
  Features features(op, b);
  Value gradient = features.tensor(op.getGradOutput()),
        deviation = features.deviation(features.vector(op.getVariance()));
  Value normalized = b.div(b.sub(features.tensor(op.getOperand()), features.vector(op.getMean())), deviation);
  Value weighted = b.mul(gradient, normalized);
  Value residual =
      b.sub(b.sub(gradient, features.mean(gradient)), b.mul(normalized, features.mean(weighted)));
  return {features.tensorResult(b.mul(residual, b.div(features.vector(op.getScale()), deviation))),
          features.vectorResult(features.sum(weighted)), features.vectorResult(features.sum(gradient))};
}

} // namespace

void addBatchNormRules(Rules &rules) {
  rules.add(lowerBatchNormInference).add(lowerBatchNormTraining).add(lowerBatchNormGrad);
}

} // namespace mlir::trt
