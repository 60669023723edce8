// See FloatBits.h.

#include "stablehlo-trt/Dialect/TRT/FloatBits.h"

namespace mlir::trt {

FloatParts decompose(Builder &b, Value x) {
  const llvm::fltSemantics &format = cast<FloatType>(elementOf(x)).getFloatSemantics();
  int minExponent = APFloat::semanticsMinExponent(format);
  int mantissaBits = static_cast<int>(APFloat::semanticsPrecision(format)) - 1;
  Value magnitude = b.abs(b.cast(x, b.getF32Type()));

  // A binary search for the largest normal power of two that is at most |x|. Each product is exact.
  int step = APFloat::semanticsMaxExponent(format) + 1;
  Value candidate = b.scalar(b.getF32Type(), std::ldexp(1.0, minExponent + step));
  Value power = b.scalar(b.getF32Type(), std::ldexp(1.0, minExponent)), shift = b.scalar(b.getI32Type(), 0);
  for (; step > 0; step /= 2) {
    Value tooLarge = b.less(magnitude, candidate);
    power = b.select(tooLarge, power, candidate);
    shift = b.select(tooLarge, shift, b.add(shift, step));
    candidate = b.mul(power, std::ldexp(1.0, step / 2));
  }

  Value significand = b.cast(b.mul(b.div(magnitude, power), std::ldexp(1.0, mantissaBits)), b.getI32Type());
  Value ulp = b.mul(power, std::ldexp(1.0, -mantissaBits));
  return {significand, shift, ulp, b.add(b.mul(shift, 1 << mantissaBits), significand)};
}

Value totalOrderKey(Builder &b, Value x) {
  if (!isFloat(x))
    return isBool(x) ? b.cast(x, b.getI32Type()) : x;
  double infinity = std::numeric_limits<double>::infinity();
  if (elementOf(x).isF16()) {
    // f32 has room for the special values around every f16.
    Value wide = b.cast(x, b.getF32Type());
    Value finite = b.binary(ElementwiseKind::MIN, b.binary(ElementwiseKind::MAX, wide, -1e5), 1e5);
    return b.select(b.isNan(wide), 2e5, b.select(b.isNegative(wide), b.sub(finite, 1e-20), finite));
  }
  constexpr int infinityBits = 0x7f800000;
  Value bits = b.select(b.less(b.abs(x), infinity), decompose(b, x).bits, infinityBits);
  return b.select(b.isNan(x), infinityBits + 1, b.select(b.isNegative(x), b.sub(-1, bits), bits));
}

} // namespace mlir::trt
