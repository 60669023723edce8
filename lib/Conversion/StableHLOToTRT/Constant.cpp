// Constants, iotas and conversions.

#include "Carriers.h"
#include "mlir/IR/DialectResourceBlobManager.h"

namespace mlir::trt {
namespace {

/// A splat becomes a broadcast scalar, which pointwise ops take as it is.
Value lowerConstant(hlo::ConstantOp op, Lowering &b) {
  RankedTensorType type = carrierOf(typeOf(op));
  Type element = elementOf(op), carrier = type.getElementType();
  if (auto weight = dyn_cast<DenseResourceElementsAttr>(op.getValue())) {
    if (element != carrier)
      refuse("a named weight needs an element type that TensorRT computes in");
    Value x = b.constant(DenseResourceElementsAttr::get(type, weight.getRawHandle()));
    if (Attribute magnitude = op->getAttr(magnitudeAttrName))
      x.getDefiningOp()->setAttr(magnitudeAttrName, magnitude);
    return x;
  }
  auto elements = dyn_cast<DenseElementsAttr>(op.getValue());
  if (!elements)
    refuse("only dense constants are supported");
  if (element != carrier)
    elements = elements.mapValues(carrier, [&](const APInt &bits) {
      unsigned width = carrier.getIntOrFloatBitWidth();
      return element.isUnsignedInteger() ? bits.zext(width) : bits.sext(width);
    });
  if (!elements.isSplat())
    return b.constant(elements.reshape(type));
  return b.broadcast(b.constant(elements.resizeSplat(type.clone(Axes(type.getRank(), 1)))),
                     toSizes(type.getShape()));
}

Value buildIota(Lowering &b, Value result, ArrayRef<Size> shape, int64_t axis) {
  return b.broadcast(convert(b, b.iota(shape[axis], axis, rankOf(result)), elementOf(result)), shape);
}

Value lowerIota(hlo::IotaOp op, Lowering &b) {
  if (!typeOf(op).hasStaticShape())
    refuse("its shape is not known");
  return buildIota(b, op, toSizes(extentsOf(op)), op.getIotaDimensionAttr().getInt());
}

Value lowerDynamicIota(hlo::DynamicIotaOp op, Lowering &b) {
  return buildIota(b, op, b.sizes(op.getOutputShape()), op.getIotaDimensionAttr().getInt());
}

Value lowerConvert(hlo::ConvertOp op, Lowering &b) {
  Value x = b[op.getOperand()];
  return elementOf(op) == elementOf(op.getOperand()) ? x : convert(b, x, elementOf(op));
}

} // namespace

void addConstantRules(Rules &rules) {
  rules.add(lowerConstant).add(lowerIota).add(lowerDynamicIota).pointwise(lowerConvert);
}

} // namespace mlir::trt
