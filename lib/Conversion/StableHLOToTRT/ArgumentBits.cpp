// See ArgumentBits.h.

#include "ArgumentBits.h"
#include "stablehlo-trt/Dialect/TRT/FloatBits.h"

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

} // namespace

bool needsBits(Value argument) {
  return isFloat(argument) && rankOf(argument) < maxRank && !isEmpty(argument) &&
         llvm::any_of(argument.getUsers(), readsBits);
}

void importWithBits(Lowering &b, Value source, Value argument) {
  Value bits = importBits(b, argument);
  b.bindBits(source, bits);
  b.bind(source, b.conform(composeFloats(b, bits, cast<FloatType>(elementOf(source))), source));
}

} // namespace mlir::trt
