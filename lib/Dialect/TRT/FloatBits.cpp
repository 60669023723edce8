// See FloatBits.h.

#include "stablehlo-trt/Dialect/TRT/FloatBits.h"

namespace mlir::trt {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Below the sign, a float's bits are field * unit + mantissa.
struct BitLayout {
  explicit BitLayout(FloatType element)
      : unit(1 << (element.getFPMantissaWidth() - 1)),
        bias(APFloat::semanticsMaxExponent(element.getFloatSemantics())), special(2 * bias + 1) {}

  Value field(Builder &b, Value bits) const { return b.mod(b.floorDiv(bits, unit), special + 1); }
  Value mantissa(Builder &b, Value bits) const { return b.mod(bits, unit); }

  /// significand / unit * 2^(field - bias), for fields that are known to be from `first` to `last`.
  Value scale(Builder &b, Value significand, Value field, int64_t first, int64_t last) const {
    auto powers = llvm::map_to_vector(axisRange(first, last + 1), [&](int64_t each) {
      return std::ldexp(1.0F, std::clamp(static_cast<int>(each), 1, special - 1) - bias);
    });
    auto type = RankedTensorType::get(last + 1 - first, b.getF32Type());
    Value power = first == last ? b.scalar(b.getF32Type(), double{powers[0]})
                                : b.take(b.constant(DenseElementsAttr::get(type, ArrayRef(powers))),
                                         b.sub(field, first), 0);
    return b.mul(b.mul(b.cast(significand, b.getF32Type()), 1.0 / unit), power);
  }

  /// `special` is the field of the infinities and of NaN.
  int unit, bias, special;
};

/// Among negative floats, a smaller magnitude is the larger number.
Value orderBySign(Builder &b, Value isNegative, Value magnitude) {
  return b.select(isNegative, b.sub(-1, magnitude), magnitude);
}

} // namespace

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

bool spellsNormalFloats(Value bits, FloatType element) {
  BitLayout layout(element);
  Interval range = intervalOf(bits);
  return range.low >= layout.unit && range.high / layout.unit < layout.special;
}

Value composeFloats(Builder &b, Value bits, FloatType element) {
  BitLayout layout(element);
  if (spellsNormalFloats(bits, element)) {
    Interval range = intervalOf(bits);
    bits = b.cast(bits, b.getI32Type());
    Value field = b.floorDiv(bits, layout.unit), significand = b.add(layout.mantissa(b, bits), layout.unit);
    return b.cast(layout.scale(b, significand, field, range.low / layout.unit, range.high / layout.unit),
                  element);
  }
  Value field = layout.field(b, bits), mantissa = layout.mantissa(b, bits);
  Value significand = b.select(b.equal(field, 0), mantissa, b.add(mantissa, layout.unit));
  Value finite = layout.scale(b, significand, field, 0, layout.special);
  Value notFinite = b.select(b.equal(mantissa, 0), b.scalar(b.getF32Type(), infinity), std::nan(""));
  Value magnitude = b.select(b.equal(field, layout.special), notFinite, finite);
  return b.cast(b.select(b.less(bits, 0), b.negate(magnitude), magnitude), element);
}

Value totalOrderKeyOfBits(Builder &b, Value bits, FloatType element) {
  BitLayout layout(element);
  Value magnitude = b.add(b.mul(layout.field(b, bits), layout.unit), layout.mantissa(b, bits));
  return orderBySign(b, b.less(bits, 0), magnitude);
}

Value totalOrderKey(Builder &b, Value x) {
  if (!isFloat(x))
    return isBool(x) ? b.cast(x, b.getI32Type()) : x;
  if (elementOf(x).isF16()) {
    // f32 has room for the special values around every f16.
    Value wide = b.cast(x, b.getF32Type());
    Value finite = b.binary(ElementwiseKind::MIN, b.binary(ElementwiseKind::MAX, wide, -1e5), 1e5);
    return b.select(b.isNan(wide), 2e5, b.select(b.isNegative(wide), b.sub(finite, 1e-20), finite));
  }
  constexpr int infinityBits = 0x7f800000;
  Value bits = b.select(b.less(b.abs(x), infinity), decompose(b, x).bits, infinityBits);
  return b.select(b.isNan(x), infinityBits + 1, orderBySign(b, b.isNegative(x), bits));
}

} // namespace mlir::trt
