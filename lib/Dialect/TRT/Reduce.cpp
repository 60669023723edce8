// Type inference and folders of the ops in Reduce.td.

#include "Inference.h"

namespace mlir::trt {
namespace {

LogicalResult inferSameType(MaybeLocation loc, Value input, ArrayRef<int64_t> axes, int64_t minRank,
                            Types &results) {
  if (rankOf(input) < minRank)
    return emitOptionalError(loc, "expects an input of at least ", minRank, " dimensions");
  results.push_back(input.getType());
  return checkAxes(loc, axes, rankOf(input));
}

} // namespace

LogicalResult ReduceOp::inferReturnTypes(MLIRContext *, MaybeLocation loc, Adaptor op, Types &results) {
  if (op.getAxes().empty())
    return emitOptionalError(loc, "expects at least one axis");
  if (failed(checkAxes(loc, op.getAxes(), rankOf(op.getInput()))))
    return failure();
  Axes extents(extentsOf(op.getInput()));
  for (int64_t axis : op.getAxes())
    extents[axis] = 1;
  return infer(results, extents, elementOf(op.getInput()));
}

OpFoldResult ReduceOp::fold(FoldAdaptor) {
  return getInput().getType() == getType() ? getInput() : OpFoldResult();
}

LogicalResult CumulativeOp::inferReturnTypes(MLIRContext *, MaybeLocation loc, Adaptor op, Types &results) {
  return inferSameType(loc, op.getInput(), op.getAxisAttr().getInt(), 1, results);
}

LogicalResult TopKOp::inferReturnTypes(MLIRContext *context, MaybeLocation loc, Adaptor op, Types &results) {
  Axes extents(extentsOf(op.getInput()));
  int64_t k = op.getKAttr().getInt();
  if (extents.size() < 2)
    return emitOptionalError(loc, "expects an input of at least 2 dimensions");
  if (k < 1 || k > maxK || (!ShapedType::isDynamic(extents.back()) && k > extents.back()))
    return emitOptionalError(loc, "expects k from 1 to ", maxK, " and within the last dimension, but got ",
                             k);
  extents.back() = k;
  results.push_back(RankedTensorType::get(extents, elementOf(op.getInput())));
  return infer(results, extents, IntegerType::get(context, 32));
}

LogicalResult SoftmaxOp::inferReturnTypes(MLIRContext *, MaybeLocation loc, Adaptor op, Types &results) {
  return inferSameType(loc, op.getInput(), op.getAxisAttr().getInt(), 2, results);
}

LogicalResult NormalizationOp::inferReturnTypes(MLIRContext *, MaybeLocation loc, Adaptor op,
                                                Types &results) {
  int64_t axis = op.getAxisAttr().getInt();
  if (failed(inferSameType(loc, op.getInput(), axis, 2, results)))
    return failure();
  Axes extents(extentsOf(op.getInput()));
  std::fill_n(extents.begin(), axis, 1);
  if (extentsOf(op.getScale()) != ArrayRef(extents) || extentsOf(op.getBias()) != ArrayRef(extents))
    return emitOptionalError(loc, "expects a scale and a bias that span exactly the normalized dimensions");
  return success();
}

LogicalResult RMSNormalizationOp::inferReturnTypes(MLIRContext *, MaybeLocation loc, Adaptor op,
                                                   Types &results) {
  return inferSameType(loc, op.getInput(), op.getAxes(), 1, results);
}

} // namespace mlir::trt
