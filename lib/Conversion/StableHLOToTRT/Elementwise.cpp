// Arithmetic: ops that are one layer, and the integer forms that need care.

#include "Carriers.h"

namespace mlir::trt {
namespace {

using Kind = ElementwiseKind;

template <typename Op, UnaryKind kind> Value lowerUnary(Op op, Lowering &b) {
  return wrap(b, b.unary(kind, b[op.getOperand()]), elementOf(op));
}

template <typename Op, ActivationKind kind> Value lowerActivation(Op op, Lowering &b) {
  return b.activation(kind, b[op.getOperand()]);
}

template <typename Op, Kind kind, Kind onBooleans> Value lowerArithmetic(Op op, Lowering &b) {
  return wrap(b, b.binary(isBool(op) ? onBooleans : kind, b[op.getLhs()], b[op.getRhs()]), elementOf(op));
}

Value maximum(Lowering &b, Value x, Value y) { return isBool(x) ? b.either(x, y) : b.max(x, y); }
Value minimum(Lowering &b, Value x, Value y) { return isBool(x) ? b.both(x, y) : b.min(x, y); }
Value lowerMaximum(hlo::MaximumOp op, Lowering &b) { return maximum(b, b[op.getLhs()], b[op.getRhs()]); }
Value lowerMinimum(hlo::MinimumOp op, Lowering &b) { return minimum(b, b[op.getLhs()], b[op.getRhs()]); }

Value lowerClamp(hlo::ClampOp op, Lowering &b) {
  return minimum(b, maximum(b, b[op.getOperand()], b[op.getMin()]), b[op.getMax()]);
}

/// An integer divided by zero has all bits set.
Value lowerDivide(hlo::DivideOp op, Lowering &b) {
  Value x = b[op.getLhs()], y = b[op.getRhs()];
  if (isFloat(op))
    return b.div(x, y);
  Value byZero = b.equal(y, 0);
  return wrap(b, b.select(byZero, -1, b.div(x, b.select(byZero, 1, y))), elementOf(op));
}

/// Integers: square and multiply, since TensorRT's power saturates where ours wraps.
Value lowerPower(hlo::PowerOp op, Lowering &b) {
  Value base = b[op.getLhs()], exponent = b[op.getRhs()];
  if (isFloat(op))
    return b.binary(Kind::POW, base, exponent);

  Value isOdd = b.equal(b.mod(exponent, 2), 1);
  Value power = b.select(isOdd, base, 1), square = base;
  int64_t largest = std::min(intervalOf(exponent).high, limitsOf(elementOf(op)).high);
  for (int bit = 1; largest >> bit > 0; ++bit) {
    square = b.mul(square, square);
    power =
        b.select(b.equal(b.mod(b.floorDiv(exponent, int64_t{1} << bit), 2), 1), b.mul(power, square), power);
  }
  // Only 1 and -1 have a negative power that does not round to 0.
  Value vanishes = b.both(b.less(exponent, 0), b.negate(b.equal(b.abs(base), 1)));
  return wrap(b, b.select(vanishes, 0, power), elementOf(op));
}

/// Keeps -0, which TensorRT's sign turns into +0.
Value lowerSign(hlo::SignOp op, Lowering &b) {
  Value x = b[op.getOperand()], sign = b.unary(UnaryKind::SIGN, x);
  return isFloat(op) ? b.select(b.greater(b.abs(x), 0), sign, x) : sign;
}

/// Rounds half to even, then moves the ties away from zero.
Value lowerRoundAfz(hlo::RoundAfzOp op, Lowering &b) {
  Value x = b[op.getOperand()], even = b.unary(UnaryKind::ROUND, x);
  Value isTie = b.equal(b.abs(b.sub(x, even)), 0.5);
  return b.select(isTie, b.add(x, b.mul(b.unary(UnaryKind::SIGN, x), 0.5)), even);
}

Values lowerMap(hlo::MapOp op, Lowering &b) {
  return b.mapRegion(op.getComputation(), b.all(op.getInputs()));
}

} // namespace

void addElementwiseRules(Rules &rules) {
  rules.pointwise(lowerUnary<hlo::AbsOp, UnaryKind::ABS>)
      .pointwise(lowerUnary<hlo::CeilOp, UnaryKind::CEIL>)
      .pointwise(lowerUnary<hlo::CosineOp, UnaryKind::COS>)
      .pointwise(lowerUnary<hlo::ExpOp, UnaryKind::EXP>)
      .pointwise(lowerUnary<hlo::FloorOp, UnaryKind::FLOOR>)
      .pointwise(lowerUnary<hlo::LogOp, UnaryKind::LOG>)
      .pointwise(lowerUnary<hlo::NegateOp, UnaryKind::NEG>)
      .pointwise(lowerUnary<hlo::RoundEvenOp, UnaryKind::ROUND>)
      .pointwise(lowerUnary<hlo::SineOp, UnaryKind::SIN>)
      .pointwise(lowerUnary<hlo::SqrtOp, UnaryKind::SQRT>)
      .pointwise(lowerUnary<hlo::TanOp, UnaryKind::TAN>)
      .pointwise(lowerUnary<chlo::AcosOp, UnaryKind::ACOS>)
      .pointwise(lowerUnary<chlo::AcoshOp, UnaryKind::ACOSH>)
      .pointwise(lowerUnary<chlo::AsinOp, UnaryKind::ASIN>)
      .pointwise(lowerUnary<chlo::AsinhOp, UnaryKind::ASINH>)
      .pointwise(lowerUnary<chlo::AtanOp, UnaryKind::ATAN>)
      .pointwise(lowerUnary<chlo::AtanhOp, UnaryKind::ATANH>)
      .pointwise(lowerUnary<chlo::CoshOp, UnaryKind::COSH>)
      .pointwise(lowerUnary<chlo::ErfOp, UnaryKind::ERF>)
      .pointwise(lowerUnary<chlo::ErfcOp, UnaryKind::ERFC>)
      .pointwise(lowerUnary<chlo::SinhOp, UnaryKind::SINH>)
      .pointwise(lowerUnary<chlo::TanOp, UnaryKind::TAN>)
      .pointwise(lowerActivation<hlo::LogisticOp, ActivationKind::SIGMOID>)
      .pointwise(lowerActivation<hlo::TanhOp, ActivationKind::TANH>)
      .pointwise(lowerArithmetic<hlo::AddOp, Kind::SUM, Kind::OR>)
      .pointwise(lowerArithmetic<hlo::MultiplyOp, Kind::PROD, Kind::AND>)
      .pointwise(lowerArithmetic<hlo::SubtractOp, Kind::SUB, Kind::XOR>)
      .pointwise(lowerMaximum)
      .pointwise(lowerMinimum)
      .pointwise(lowerClamp)
      .pointwise(lowerDivide)
      .pointwise(lowerPower)
      .pointwise(lowerSign)
      .pointwise(lowerRoundAfz)
      .add(lowerMap);
}

} // namespace mlir::trt
