// Ops that move elements to positions that attributes or shapes decide.

#include "Lowering.h"

namespace mlir::trt {
namespace {

Value lowerGetDimensionSize(hlo::GetDimensionSizeOp op, Lowering &b) {
  return b.scalar(b.getI32Type(), b.size(b[op.getOperand()], op.getDimensionAttr().getInt()));
}

Shape staticShapeOf(Value result) {
  if (!typeOf(result).hasStaticShape())
    refuse("its shape is not known");
  return toSizes(extentsOf(result));
}

/// The sizes in `source`, or the result's own where those are static.
Shape shapeOf(Value result, Value source, Lowering &b) {
  if (typeOf(result).hasStaticShape())
    return staticShapeOf(result);
  Shape shape = b.sizes(source);
  for (auto [size, extent] : llvm::zip_equal(shape, extentsOf(result)))
    size = ShapedType::isDynamic(extent) ? size : extent;
  return shape;
}

/// A tile arrives as [1, n] broadcast to [repeats, n] and reshaped to [repeats * n], for each dimension.
/// That is one slice that wraps around.
Value buildTile(Lowering &b, Value x, ArrayRef<Size> shape) {
  auto broadcast = x.getDefiningOp<BroadcastOp>();
  if (!broadcast || splatOf(x))
    return {};
  Shape small = b.shape(broadcast.getInput()), large = b.shape(x), source;
  size_t next = 0;
  for (Size size : shape) {
    Size covered = 1, period = 1;
    for (; !covered.is(size); ++next) {
      if (next == large.size() || (!period.is(1) && !small[next].is(large[next])))
        return {};
      covered = covered * large[next];
      period = period * small[next];
    }
    source.push_back(period);
  }
  if (!product(ArrayRef(large).drop_front(next)).is(1) ||
      llvm::equal(source, shape, [](Size period, Size size) { return period.is(1) || period.is(size); }))
    return {};
  return b.slice(b.reshape(broadcast.getInput(), source), Shape(shape.size()), shape, Axes(shape.size(), 1),
                 SliceMode::WRAP);
}

Value buildReshape(Lowering &b, Value x, ArrayRef<Size> shape) {
  Value tiled = buildTile(b, x, shape);
  return tiled ? tiled : b.reshape(x, shape);
}

Value lowerReshape(hlo::ReshapeOp op, Lowering &b) {
  return buildReshape(b, b[op.getOperand()], staticShapeOf(op));
}

Value lowerDynamicReshape(hlo::DynamicReshapeOp op, Lowering &b) {
  return buildReshape(b, b[op.getOperand()], shapeOf(op, op.getOutputShape(), b));
}

Value lowerTranspose(hlo::TransposeOp op, Lowering &b) {
  return b.transpose(b[op.getOperand()], op.getPermutation());
}

Value lowerBroadcastInDim(hlo::BroadcastInDimOp op, Lowering &b) {
  return b.broadcast(b.place(b[op.getOperand()], op.getBroadcastDimensions(), rankOf(op)), staticShapeOf(op));
}

/// A dynamic dimension may turn out to be 1. A wrapping slice serves whether it does or not.
Value lowerDynamicBroadcastInDim(hlo::DynamicBroadcastInDimOp op, Lowering &b) {
  Shape shape = shapeOf(op, op.getOutputDimensions(), b);
  Value x = b.place(b[op.getOperand()], op.getBroadcastDimensions(), rankOf(op));
  Shape wrapped = b.shape(x);
  ArrayRef<int64_t> fixed = op.getKnownNonexpandingDimensions().value_or(ArrayRef<int64_t>());
  for (auto [source, axis] : llvm::enumerate(op.getBroadcastDimensions()))
    if (!wrapped[axis].isStatic() && !b.hasSymbolicShapes() &&
        !llvm::is_contained(fixed, static_cast<int64_t>(source)))
      wrapped[axis] = shape[axis];
  return b.broadcast(b.slice(x, Shape(shape.size()), wrapped, Axes(shape.size(), 1), SliceMode::WRAP), shape);
}

Value lowerSlice(hlo::SliceOp op, Lowering &b) {
  return b.slice(b[op.getOperand()], toSizes(op.getStartIndices()), staticShapeOf(op), op.getStrides());
}

Value lowerReverse(hlo::ReverseOp op, Lowering &b) {
  return b.reverse(b[op.getOperand()], op.getDimensions());
}

Value lowerConcatenate(hlo::ConcatenateOp op, Lowering &b) {
  return b.concatenate(b.all(op.getInputs()), op.getDimensionAttr().getInt());
}

Value lowerPad(hlo::PadOp op, Lowering &b) {
  return b.pad(b[op.getOperand()], b[op.getPaddingValue()], toSizes(op.getEdgePaddingLow()),
               toSizes(op.getEdgePaddingHigh()), toSizes(op.getInteriorPadding()));
}

Value lowerDynamicPad(hlo::DynamicPadOp op, Lowering &b) {
  Shape low = b.sizes(op.getEdgePaddingLow()), high = b.sizes(op.getEdgePaddingHigh());
  return b.pad(b[op.getOperand()], b[op.getPaddingValue()], low, high, b.sizes(op.getInteriorPadding()));
}

} // namespace

void addShapeRules(Rules &rules) {
  rules.add(lowerGetDimensionSize)
      .add(lowerReshape)
      .add(lowerDynamicReshape)
      .add(lowerTranspose)
      .add(lowerBroadcastInDim)
      .add(lowerDynamicBroadcastInDim)
      .add(lowerSlice)
      .add(lowerReverse)
      .add(lowerConcatenate)
      .add(lowerPad)
      .add(lowerDynamicPad);
}

} // namespace mlir::trt
