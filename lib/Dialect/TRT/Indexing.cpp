// Type inference and verifiers of the ops in Indexing.td.

#include "Inference.h"

namespace mlir::trt {

LogicalResult GatherOp::inferReturnTypes(MLIRContext *, MaybeLocation loc, Adaptor op, Types &results) {
  ArrayRef<int64_t> input = extentsOf(op.getInput()), indices = extentsOf(op.getIndices());
  int64_t axis = op.getAxisAttr().getInt();
  if (failed(checkAxes(loc, axis, rankOf(op.getInput()))))
    return failure();
  if (input[axis] == 0 && !isEmpty(op.getIndices()))
    return emitOptionalError(loc, "cannot read from an empty dimension");
  if (!op.getElements())
    return infer(results, join({input.take_front(axis), indices, input.drop_front(axis + 1)}),
                 elementOf(op.getInput()));
  if (input.size() != indices.size())
    return emitOptionalError(loc, "expects indices of the input's rank");
  return infer(results, indices, elementOf(op.getInput()));
}

LogicalResult GridSampleOp::inferReturnTypes(MLIRContext *, MaybeLocation loc, Adaptor op, Types &results) {
  ArrayRef<int64_t> input = extentsOf(op.getInput()), grid = extentsOf(op.getGrid());
  if (input.size() != 4 || grid.size() != 4 ||
      llvm::any_of(join({input, grid}), [](int64_t extent) { return extent < 1; }) || grid[0] != input[0] ||
      grid[3] != 2)
    return emitOptionalError(loc, "expects static images that are not empty, and points in pairs for each");
  return infer(results, {input[0], input[1], grid[1], grid[2]}, elementOf(op.getInput()));
}

LogicalResult ScatterOp::inferReturnTypes(MLIRContext *, MaybeLocation, Adaptor op, Types &results) {
  results.push_back(op.getInput().getType());
  return success();
}

LogicalResult ScatterOp::verify() {
  ArrayRef<int64_t> input = extentsOf(getInput()), indices = extentsOf(getIndices());
  if (input.empty() || indices.size() != 2 || indices[1] != 1)
    return emitOpError("expects an input with rows, and a column of indices");
  if (failed(verifyCompatibleShape(extentsOf(getUpdates()), join({indices[0], input.drop_front()}))))
    return emitOpError("expects one row of updates for each index");
  return success();
}

LogicalResult CacheUpdateOp::inferReturnTypes(MLIRContext *, MaybeLocation loc, Adaptor op, Types &results) {
  results.push_back(op.getCache().getType());
  return checkAxes(loc, op.getAxisAttr().getInt(), rankOf(op.getCache()));
}

LogicalResult CacheUpdateOp::verify() {
  ArrayRef<int64_t> cache = extentsOf(getCache()), rows = extentsOf(getRows());
  int64_t axis = getAxisAttr().getInt(), rank = rankOf(getCache());
  if (failed(checkAxes(getLoc(), axis, rank)))
    return failure();
  if (ShapedType::isDynamicShape(cache) || isEmpty(getCache()) || extentsOf(getStart())[0] != 1)
    return emitOpError("expects a static cache that is not empty, and one start");
  Axes others = otherAxes(rank, axis);
  if (rankOf(getRows()) != rank || pick(rows, others) != pick(cache, others) || rows[axis] < 1 ||
      rows[axis] > cache[axis])
    return emitOpError("expects rows of the cache's shape, from one to as many as it has");
  return success();
}

} // namespace mlir::trt
