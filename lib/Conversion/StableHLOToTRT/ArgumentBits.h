// TensorRT cannot read the bits of a float, nor so the sign of a NaN. But an argument can be bound as bytes.

#pragma once

#include "Lowering.h"

namespace mlir::trt {

/// Whether an op depends on more of this float argument than its value.
bool needsBits(Value argument);
/// Binds `source` to the floats that the bytes of `argument` spell, and records their bits.
void importWithBits(Lowering &b, Value source, Value argument);

} // namespace mlir::trt
