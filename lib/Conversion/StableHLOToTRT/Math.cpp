// Functions that TensorRT lacks, from those that it has. They are computed in f32 and rounded once.

#include "Carriers.h"
#include "stablehlo-trt/Dialect/TRT/FloatBits.h"

namespace mlir::trt {
namespace {

template <typename Op, Value (*formula)(Builder &, Value)> Value lowerInF32(Op op, Lowering &b) {
  return b.cast(formula(b, b.cast(b[op.getOperand()], b.getF32Type())), elementOf(op));
}

Value isFinite(Builder &b, Value x) { return b.less(b.abs(x), infinity); }
Value copySign(Builder &b, Value magnitude, Value x) {
  return b.select(b.isNegative(x), b.negate(magnitude), magnitude);
}

Value rsqrt(Builder &b, Value x) { return b.unary(UnaryKind::RECIP, b.unary(UnaryKind::SQRT, x)); }

/// Near zero, exp(x) - 1 = tanh(x / 2) (exp(x) + 1) does not cancel.
Value expm1(Builder &b, Value x) {
  Value power = b.unary(UnaryKind::EXP, x), magnitude = b.abs(x);
  Value small = b.mul(b.activation(ActivationKind::TANH, b.mul(x, 0.5)), b.add(power, 1));
  return b.select(b.less(magnitude, 0x1p-24), x, b.select(b.less(magnitude, 0.5), small, b.sub(power, 1)));
}

/// With u = 1 + x rounded, log(u) x / (u - 1) makes up for the rounding.
Value log1p(Builder &b, Value x) {
  Value u = b.add(x, 1);
  Value corrected = b.mul(b.unary(UnaryKind::LOG, u), b.div(x, b.sub(u, 1)));
  return b.select(b.either(b.equal(u, 1), b.equal(u, infinity)), x, corrected);
}

/// One Newton step makes up for the rounding of 1/3.
Value cbrt(Builder &b, Value x) {
  Value magnitude = b.abs(x), root = b.binary(ElementwiseKind::POW, magnitude, 1.0 / 3);
  root = b.sub(root, b.div(b.sub(root, b.div(magnitude, b.mul(root, root))), 3));
  return b.select(b.both(b.greater(magnitude, 0), isFinite(b, x)), copySign(b, root, x), x);
}

Value lowerIsFinite(hlo::IsFiniteOp op, Lowering &b) { return isFinite(b, b[op.getOperand()]); }

/// The angle in the first quadrant, mirrored by the signs of x and y.
Value lowerAtan2(hlo::Atan2Op op, Lowering &b) {
  Value y = b.cast(b[op.getLhs()], b.getF32Type()), x = b.cast(b[op.getRhs()], b.getF32Type());
  Value rise = b.abs(y), run = b.abs(x);
  Value slope = b.select(b.equal(rise, run), b.unary(UnaryKind::SIGN, rise), b.div(rise, run));
  Value angle = b.unary(UnaryKind::ATAN, slope);
  return b.cast(copySign(b, b.select(b.isNegative(x), b.sub(llvm::numbers::pi, angle), angle), y),
                elementOf(op));
}

/// x - trunc(x / y) y loses every digit for a large quotient, so this divides the significands as integers:
/// (mx 2^shift) mod my, with the shift in steps that fit in 63 bits.
Value floatRemainder(Builder &b, Value x, Value y) {
  constexpr int64_t stepBits = 39;
  Type i64 = b.getI64Type();
  FloatParts dividend = decompose(b, x), divisor = decompose(b, y);
  Value modulus = b.cast(b.max(divisor.significand, 1), i64), rest = b.cast(dividend.significand, i64);
  Value shift = b.sub(dividend.shift, divisor.shift);
  Value powers = b.integers(
      i64, llvm::map_to_vector(axisRange(0, stepBits + 1), [](int64_t bit) { return int64_t{1} << bit; }));
  int64_t largestShift =
      2 * int64_t{APFloat::semanticsMaxExponent(cast<FloatType>(elementOf(x)).getFloatSemantics())};
  for (int64_t done = 0; done < largestShift; done += stepBits)
    rest = b.mod(b.mul(rest, b.take(powers, b.clamp(b.sub(shift, done), 0, stepBits), 0)), modulus);

  Value magnitude = b.cast(b.mul(b.cast(rest, b.getF32Type()), divisor.ulp), elementOf(x));
  Value remainder = b.select(b.less(b.abs(x), b.abs(y)), x, copySign(b, magnitude, x));
  return b.select(b.both(isFinite(b, x), b.greater(b.abs(y), 0)), remainder, std::nan(""));
}

/// The remainder has the sign of the dividend. An integer modulo zero is itself.
Value lowerRemainder(hlo::RemainderOp op, Lowering &b) {
  Value x = b[op.getLhs()], y = b[op.getRhs()];
  return isFloat(op) ? floatRemainder(b, x, y) : b.sub(x, b.mul(b.div(x, b.select(b.equal(y, 0), 1, y)), y));
}

/// Rounds the bit pattern half to even, then overflows to infinity and flushes to zero.
Value lowerReducePrecision(hlo::ReducePrecisionOp op, Lowering &b) {
  auto element = cast<FloatType>(elementOf(op));
  int mantissaBits = static_cast<int>(element.getFPMantissaWidth()) - 1;
  int dropped = mantissaBits - static_cast<int>(op.getMantissaBits());
  Value x = b[op.getOperand()], magnitude = b.abs(x);
  if (dropped > 0) {
    FloatParts parts = decompose(b, x);
    int unit = 1 << dropped;
    Value lastKept = b.mod(b.floorDiv(parts.bits, unit), 2);
    Value rounded = b.mul(b.floorDiv(b.add(b.add(parts.bits, unit / 2 - 1), lastKept), unit), unit);
    Value significand = b.add(parts.significand, b.sub(rounded, parts.bits));
    magnitude = b.cast(b.mul(b.cast(significand, b.getF32Type()), parts.ulp), element);
  }
  if (op.getExponentBits() < element.getWidth() - 1 - mantissaBits) {
    int bias = (1 << (op.getExponentBits() - 1)) - 1;
    magnitude = b.select(b.less(magnitude, std::ldexp(1.0, bias + 1)), magnitude, infinity);
    magnitude = b.select(b.less(magnitude, std::ldexp(1.0, 1 - bias)), 0, magnitude);
  }
  return b.select(isFinite(b, x), copySign(b, magnitude, x), x);
}

} // namespace

void addMathRules(Rules &rules) {
  rules.pointwise(lowerInF32<hlo::RsqrtOp, rsqrt>)
      .pointwise(lowerInF32<hlo::Expm1Op, expm1>)
      .pointwise(lowerInF32<hlo::Log1pOp, log1p>)
      .pointwise(lowerInF32<hlo::CbrtOp, cbrt>)
      .pointwise(lowerIsFinite)
      .pointwise(lowerAtan2)
      .pointwise(lowerRemainder)
      .pointwise(lowerReducePrecision);
}

} // namespace mlir::trt
