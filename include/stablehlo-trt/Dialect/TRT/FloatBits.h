// Takes floats apart with arithmetic alone, since TensorRT has no bitcast.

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

/// Numbers without NaN or -0 that order as `x` does in the total order, taking every NaN as positive.
Value totalOrderKey(Builder &b, Value x);

} // namespace mlir::trt
