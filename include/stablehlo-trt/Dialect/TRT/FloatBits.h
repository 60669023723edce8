// Takes floats apart and puts them together with arithmetic alone, since TensorRT has no bitcast.

#pragma once

#include "stablehlo-trt/Dialect/TRT/Builder.h"

namespace mlir::trt {

/// For a finite `x`: |x| = significand * ulp, and ulp is the format's smallest step times 2^shift.
struct FloatParts {
  Value significand, shift; // i32
  Value ulp;                // f32
  /// The bits of |x| in its format, as an i32.
  Value bits;
};
FloatParts decompose(Builder &b, Value x);

/// Whether all that the integers `bits` can spell are normal and positive floats, as in a uniform sample.
bool spellsNormalFloats(Value bits, FloatType element);
/// The floats that `bits` spell. Their own sign is the float's.
Value composeFloats(Builder &b, Value bits, FloatType element);
/// Integers that order as those floats do in the total order.
Value totalOrderKeyOfBits(Builder &b, Value bits, FloatType element);

/// Numbers without NaN or -0 that order as `x` does in the total order, taking every NaN as positive.
Value totalOrderKey(Builder &b, Value x);

} // namespace mlir::trt
