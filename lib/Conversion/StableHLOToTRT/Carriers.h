// Integer types that TensorRT lacks are carried in wider ones, always holding their exact value.

#pragma once

#include "Lowering.h"

namespace mlir::trt {

Type carrierOf(Type element);
RankedTensorType carrierOf(RankedTensorType type);

/// The lowest and highest value of an integer type.
Interval limitsOf(Type element);

/// Brings a carried integer back into the range of `element`, as two's complement would.
Value wrap(Builder &b, Value x, Type element);
/// StableHLO's `convert`, on carried values.
Value convert(Builder &b, Value x, Type to);
/// The lowered `sources`, converted to the types of a region's first arguments, which may be wider.
Values promote(Lowering &b, ValueRange sources, Region &region);

/// From an argument to its carrier, and from a carrier to a result of `type`.
Value importArgument(Builder &b, Value argument);
Value exportResult(Builder &b, Value x, RankedTensorType type);

} // namespace mlir::trt
