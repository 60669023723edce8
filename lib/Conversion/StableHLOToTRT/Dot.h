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

inline bool hasFloats(Operation *op) {
  return isFloat(op->getResult(0)) || isFloat(op->getOperand(0)) || isFloat(op->getOperand(1));
}

/// How many products of the op's integers sum exactly in f32, even with TF32 operands. 0 if they are wide.
inline int64_t exactTermsOf(Operation *op) {
  auto largest = [&](unsigned operand) {
    Type element = elementOf(op->getOperand(operand));
    return element.getIntOrFloatBitWidth() > 8 ? maxExactSum
                                               : std::max(-limitsOf(element).low, limitsOf(element).high);
  };
  return std::max(largest(0), largest(1)) < maxExactSum ? maxExactSum / (largest(0) * largest(1)) : 0;
}

/// The type in which the op's integers or booleans are summed.
inline Type sumTypeOf(Operation *op) {
  Type element = elementOf(op->getResult(0));
  return element.isInteger(1) ? IntegerType::get(op->getContext(), 32) : carrierOf(element);
}

/// The sum of `part(first, count)` over `length` terms, taken at most `most` at a time.
inline Value sumInParts(Builder &b, int64_t length, int64_t most,
                        function_ref<Value(int64_t, int64_t)> part) {
  Value total = part(0, std::min(most, length));
  for (int64_t first = most; first < length; first += most)
    total = b.add(total, part(first, std::min(most, length - first)));
  return total;
}

/// [..., M, K] times [..., K, N] in wrapping integers, which TensorRT's matrix product lacks.
Value multiplyIntegers(Builder &b, Value lhs, Value rhs);

} // namespace mlir::trt
