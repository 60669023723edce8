// Type inference, verifiers and folders of the ops in Shape.td.

#include "Inference.h"

namespace mlir::trt {
namespace {

int64_t staticVolume(Value value) {
  int64_t volume = 1;
  for (int64_t extent : extentsOf(value))
    volume *= ShapedType::isDynamic(extent) ? 1 : extent;
  return volume;
}

LogicalResult checkVolume(Operation *op, bool dynamicSizesCancel) {
  int64_t from = staticVolume(op->getOperand(0)), to = staticVolume(op->getResult(0));
  if (dynamicSizesCancel && from != to)
    return op->emitOpError() << "cannot regroup " << from << " elements into " << to;
  return success();
}

LogicalResult checkPermutation(MaybeLocation loc, ArrayRef<int64_t> permutation, int64_t rank) {
  if (!isPermutation(permutation, rank))
    return emitOptionalError(loc, "expects a permutation of ", rank, " dimensions, but got ", permutation);
  return success();
}

} // namespace

LogicalResult DimOp::verify() { return checkAxes(getLoc(), getAxisAttr().getInt(), rankOf(getInput())); }

OpFoldResult DimOp::fold(FoldAdaptor) {
  int64_t axis = getAxisAttr().getInt();
  if (!getInput().getType().isDynamicDim(axis))
    return DenseElementsAttr::get(getType(), extentsOf(getInput())[axis]);
  SizeOrigin origin = traceSize(getInput(), axis);
  if (!origin.axis)
    return origin.value;
  if (origin.value == getInput())
    return {};
  getInputMutable().assign(origin.value);
  setAxis(*origin.axis);
  return getResult();
}

LogicalResult ReshapeOp::verify() {
  bool carriesSizes =
      getSizes().empty() && getInput().getType().getNumDynamicDims() == getType().getNumDynamicDims();
  return carriesSizes ? checkVolume(*this, true) : checkSizes(*this, getSizes());
}

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) {
  if (getInput().getType() == getType() && getSizes().empty())
    return getInput();
  if (auto elements = dyn_cast_if_present<DenseElementsAttr>(adaptor.getInput());
      elements && getType().hasStaticShape())
    return elements.size() <= maxFoldedElements ? elements.reshape(getType()) : OpFoldResult();

  auto inner = getInput().getDefiningOp<ReshapeOp>();
  if (!inner)
    return {};
  SmallVector<Value> sizes(getSizes().empty() && !getType().hasStaticShape() ? inner.getSizes() : getSizes());
  if (sizes.empty() && inner.getInput().getType() == getType())
    return inner.getInput();
  getInputMutable().assign(inner.getInput());
  getSizesMutable().assign(sizes);
  return getResult();
}

LogicalResult TransposeOp::inferReturnTypes(MLIRContext *, MaybeLocation loc, Adaptor op, Types &results) {
  if (failed(checkPermutation(loc, op.getPermutation(), rankOf(op.getInput()))))
    return failure();
  return infer(results, pick(extentsOf(op.getInput()), op.getPermutation()), elementOf(op.getInput()));
}

OpFoldResult TransposeOp::fold(FoldAdaptor) {
  auto inner = getInput().getDefiningOp<TransposeOp>();
  Value source = inner ? inner.getInput() : getInput();
  Axes permutation = inner ? pick(inner.getPermutation(), getPermutation()) : Axes(getPermutation());
  if (llvm::is_sorted(permutation))
    return source;
  if (!inner)
    return {};
  getInputMutable().assign(source);
  setPermutation(permutation);
  return getResult();
}

LogicalResult BroadcastOp::verify() {
  if (rankOf(getInput()) != getType().getRank())
    return emitOpError("must keep the rank");
  for (auto [from, to] : llvm::zip(extentsOf(getInput()), getType().getShape()))
    if (from != 1 && from != to)
      return emitOpError("can only change dimensions of 1");
  return checkSizes(*this, getSizes());
}

OpFoldResult BroadcastOp::fold(FoldAdaptor) {
  if (getInput().getType() == getType())
    return getInput();
  auto inner = getInput().getDefiningOp<BroadcastOp>();
  if (!inner)
    return {};
  getInputMutable().assign(inner.getInput());
  return getResult();
}

LogicalResult ShuffleOp::verify() {
  if ((getFirst() && failed(checkPermutation(getLoc(), *getFirst(), rankOf(getInput())))) ||
      (getSecond() && failed(checkPermutation(getLoc(), *getSecond(), getType().getRank()))) ||
      failed(checkSizes(*this, getSizes())))
    return failure();
  return checkVolume(*this, getInput().getType().hasStaticShape() && getType().hasStaticShape());
}

LogicalResult SliceOp::verify() {
  size_t rank = rankOf(getInput());
  if (rank == 0)
    return emitOpError("cannot slice a scalar");
  if (getStart().size() != rank || getStride().size() != rank || getType().getShape().size() != rank)
    return emitOpError() << "expects a start, a stride and a result size for each of " << rank
                         << " dimensions";
  if (static_cast<size_t>(llvm::count(getStart(), ShapedType::kDynamic)) != getDynamicStart().size())
    return emitOpError("expects one operand for each dynamic start");
  if ((getMode() == SliceMode::FILL) != static_cast<bool>(getFill()))
    return emitOpError("expects a fill value in mode 'fill', and in no other");
  if (getFill() && (rankOf(getFill()) != 0 || elementOf(getFill()) != elementOf(getInput())))
    return emitOpError("expects the fill value to be a scalar of the input's type");

  if (getMode() == SliceMode::STRICT_BOUNDS && !isEmpty(getResult()))
    for (auto [extent, start, stride, count] :
         llvm::zip(extentsOf(getInput()), getStart(), getStride(), getType().getShape())) {
      if (ShapedType::isDynamicShape({extent, start, count}))
        continue;
      int64_t last = start + (count - 1) * stride;
      if (std::min(start, last) < 0 || std::max(start, last) >= extent)
        return emitOpError() << "reads from " << start << " to " << last << " in a dimension of " << extent;
    }
  return checkSizes(*this, getSizes());
}

OpFoldResult SliceOp::fold(FoldAdaptor) {
  if (getInput().getType() != getType() || !getType().hasStaticShape() || !allEqual(getStart(), 0))
    return {};
  for (auto [extent, stride] : llvm::zip(getType().getShape(), getStride()))
    if (extent != 1 && stride != 1)
      return {};
  return getInput();
}

LogicalResult ConcatenationOp::inferReturnTypes(MLIRContext *, MaybeLocation loc, Adaptor op,
                                                Types &results) {
  if (op.getInputs().empty())
    return emitOptionalError(loc, "expects at least one input");
  Value first = op.getInputs().front();
  int64_t axis = op.getAxisAttr().getInt();
  if (failed(checkAxes(loc, axis, rankOf(first))))
    return failure();

  Axes extents(extentsOf(first));
  for (Value part : op.getInputs().drop_front()) {
    if (rankOf(part) != rankOf(first) || elementOf(part) != elementOf(first))
      return emitOptionalError(loc, "expects inputs of one rank and element type");
    for (auto [dim, extent] : llvm::enumerate(extentsOf(part))) {
      int64_t &joined = extents[dim];
      if (static_cast<int64_t>(dim) == axis)
        joined = ShapedType::isDynamicShape({joined, extent}) ? ShapedType::kDynamic : joined + extent;
      else if (!mayBeEqual(joined, extent))
        return emitOptionalError(loc, "expects inputs that differ only along axis ", axis);
      else if (ShapedType::isDynamic(joined))
        joined = extent;
    }
  }
  return infer(results, extents, elementOf(first));
}

OpFoldResult ConcatenationOp::fold(FoldAdaptor) {
  return getInputs().size() == 1 ? getInputs().front() : OpFoldResult();
}

LogicalResult ResizeOp::verify() {
  ArrayRef<int64_t> from = extentsOf(getInput()), to = getType().getShape();
  if (from.size() != to.size())
    return emitOpError("must keep the rank");
  for (size_t dim = 0; dim < from.size(); ++dim)
    if (from[dim] != to[dim] &&
        (dim + 3 < from.size() || from[dim] <= 0 || to[dim] <= 0 || to[dim] % from[dim]))
      return emitOpError("can only multiply the last three dimensions, by whole factors");
  return success();
}

} // namespace mlir::trt
