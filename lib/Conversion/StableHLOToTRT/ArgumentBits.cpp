// See ArgumentBits.h.

#include "ArgumentBits.h"

namespace mlir::trt {
namespace {

bool readsBits(Operation *op) {
  return isa<chlo::TopKOp>(op) || (isa<hlo::BitcastConvertOp>(op) && !isFloat(op->getResult(0)) &&
                                   rankOf(op->getResult(0)) == rankOf(op->getOperand(0)));
}

/// Joins little-endian bytes. The last one has the sign.
Value importBits(Builder &b, Value argument) {
  int64_t last = rankOf(argument), count = typeOf(argument).getElementTypeBitWidth() / 8;
  auto binding = RankedTensorType::get(join({extentsOf(argument), count}), b.getI8Type());
  Value bytes = b.cast(b.create<ReinterpretOp>(binding, argument), b.getI32Type());
  Value bits = b.sliceAxis(bytes, last, count - 1, 1);
  for (int64_t byte = count - 2; byte >= 0; --byte)
    bits = b.add(b.mul(bits, 256), b.mod(b.sliceAxis(bytes, last, byte, 1), 256));
  return b.squeeze(bits, last);
}

Value floatsOf(Builder &b, Value bits, FloatType element) {
  const llvm::fltSemantics &format = element.getFloatSemantics();
  int mantissaBits = static_cast<int>(APFloat::semanticsPrecision(format)) - 1;
  int bias = APFloat::semanticsMaxExponent(format), unit = 1 << mantissaBits, special = 2 * bias + 1;
  auto powers = llvm::map_to_vector(axisRange(0, special + 1), [&](int64_t field) {
    return std::ldexp(1.0F, std::clamp(static_cast<int>(field), 1, special - 1) - bias);
  });
  Value table = b.constant(
      DenseElementsAttr::get(RankedTensorType::get(special + 1, b.getF32Type()), ArrayRef(powers)));
  Value field = b.mod(b.floorDiv(bits, unit), special + 1), mantissa = b.mod(bits, unit);
  Value significand = b.cast(b.select(b.equal(field, 0), mantissa, b.add(mantissa, unit)), b.getF32Type());
  Value finite = b.mul(b.mul(significand, 1.0 / unit), b.take(table, field, 0));
  Value notFinite = b.select(b.equal(mantissa, 0), b.scalar(b.getF32Type(), infinity), std::nan(""));
  Value magnitude = b.select(b.equal(field, special), notFinite, finite);
  return b.cast(b.select(b.less(bits, 0), b.negate(magnitude), magnitude), element);
}

} // namespace

bool needsBits(Value argument) {
  return isFloat(argument) && rankOf(argument) < maxRank && !isEmpty(argument) &&
         llvm::any_of(argument.getUsers(), readsBits);
}

void importWithBits(Lowering &b, Value source, Value argument) {
  Value bits = importBits(b, argument);
  b.bindBits(source, bits);
  b.bind(source, b.conform(floatsOf(b, bits, cast<FloatType>(elementOf(source))), source));
}

} // namespace mlir::trt
