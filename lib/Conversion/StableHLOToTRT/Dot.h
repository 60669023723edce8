// What products and convolutions share: the type to compute in, and how exactly.

#pragma once

#include "Carriers.h"

namespace mlir::trt {

/// f32 sums of integers are exact up to here.
constexpr int64_t maxExactSum = 1 << 24;

/// The operands' float type if they and the result agree on one, and otherwise f32.
inline Type computeTypeOf(Operation *op) {
  Type element = elementOf(op->getResult(0));
  bool agree = element == elementOf(op->getOperand(0)) && element == elementOf(op->getOperand(1));
  return agree && isa<FloatType>(element) ? element : Float32Type::get(op->getContext());
}

/// As on XLA, 16-bit floats accumulate in f32, and f32 uses TF32 unless the op asks for more.
inline Precision precisionOf(Operation *op, ArrayAttr config, bool demandsF32 = false) {
  if (!computeTypeOf(op).isF32())
    return Precision::WIDE;
  if (config)
    for (Attribute entry : config)
      if (auto precision = dyn_cast<hlo::PrecisionAttr>(entry))
        demandsF32 |= precision.getValue() != hlo::Precision::DEFAULT;
  bool hasF32 = elementOf(op->getOperand(0)).isF32() || elementOf(op->getOperand(1)).isF32();
  return demandsF32 && hasF32 ? Precision::EXACT : Precision::NATIVE;
}

/// Whether sums of `terms` products of these integers are exact in f32, even with TF32 operands.
inline bool isExactInF32(Operation *op, Size terms) {
  auto largest = [&](unsigned operand) {
    Type element = elementOf(op->getOperand(operand));
    return element.getIntOrFloatBitWidth() > 8 ? maxExactSum
                                               : std::max(-limitsOf(element).low, limitsOf(element).high);
  };
  return terms.isStatic() && std::max(largest(0), largest(1)) < maxExactSum &&
         terms.extent() <= maxExactSum / (largest(0) * largest(1));
}

} // namespace mlir::trt
