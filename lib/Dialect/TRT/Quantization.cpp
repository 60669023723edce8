// Verifiers of the ops in Quantization.td.

#include "Inference.h"

namespace mlir::trt {
namespace {

template <typename Op> LogicalResult verifyScaled(Op op) {
  ArrayRef<int64_t> input = extentsOf(op.getInput());
  if (input != op.getType().getShape())
    return op.emitOpError("must keep the shape");
  if (op.getAxis() && failed(checkAxes(op.getLoc(), op.getAxisAttr().getInt(), rankOf(op.getInput()))))
    return failure();
  if (extentsOf(op.getScale()) != (op.getAxis() ? input.slice(*op.getAxis(), 1) : ArrayRef<int64_t>()))
    return op.emitOpError("expects a scalar scale, or with an axis one scale for each position along it");
  return success();
}

} // namespace

LogicalResult QuantizeOp::verify() { return verifyScaled(*this); }
LogicalResult DequantizeOp::verify() { return verifyScaled(*this); }

} // namespace mlir::trt
