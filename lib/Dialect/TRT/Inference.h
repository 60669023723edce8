// What the type inference and the verifiers of several op families share.

#pragma once

#include "stablehlo-trt/Dialect/TRT/Facts.h"

namespace mlir::trt {

using MaybeLocation = std::optional<Location>;
using Types = SmallVectorImpl<Type>;

inline LogicalResult infer(Types &results, ArrayRef<int64_t> extents, Type element) {
  results.push_back(RankedTensorType::get(extents, element));
  return success();
}

inline bool mayBeEqual(int64_t a, int64_t b) {
  return a == b || ShapedType::isDynamic(a) || ShapedType::isDynamic(b);
}

inline LogicalResult checkAxes(MaybeLocation loc, ArrayRef<int64_t> axes, int64_t rank) {
  if (otherAxes(rank, axes).size() + axes.size() != static_cast<size_t>(rank))
    return emitOptionalError(loc, "expects distinct axes below the rank of ", rank, ", but got ", axes);
  return success();
}

/// Broadcasts `extents` with `other`, in place.
inline LogicalResult broadcastWith(MaybeLocation loc, Axes &extents, ArrayRef<int64_t> other) {
  if (extents.size() != other.size())
    return emitOptionalError(loc, "expects operands of one rank");
  for (auto [mine, theirs] : llvm::zip(extents, other)) {
    if (theirs == 1)
      continue;
    if (mine != 1 && !mayBeEqual(mine, theirs))
      return emitOptionalError(loc, "cannot broadcast a dimension of ", mine, " with one of ", theirs);
    if (mine == 1 || ShapedType::isDynamic(mine))
      mine = theirs;
  }
  return success();
}

inline LogicalResult checkSizes(Operation *op, ValueRange sizes) {
  size_t needed = typeOf(op->getResult(0)).getNumDynamicDims();
  if (sizes.size() != needed)
    return op->emitOpError() << "expects one size for each of the result's " << needed
                             << " dynamic dimensions, but got " << sizes.size();
  return success();
}

/// Folders compute on constants up to this many elements, and leave larger ones to the translator.
constexpr int64_t maxFoldedElements = 64;

} // namespace mlir::trt
