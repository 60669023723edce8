// What gather and scatter share: both number the addressed rows of their operand.

#pragma once

#include "Lowering.h"

namespace mlir::trt {

/// The index tensor of a gather or a scatter: a batch of vectors along `vectorDim`.
class IndexVectors {
public:
  IndexVectors(Builder &b, Value indices, int64_t vectorDim);

  const Shape &batch() const { return batchShape; }
  /// One element of every vector, in the shape of the batch.
  Value component(int64_t position) const;
  /// Which dimension of the batch a dimension of the index tensor is.
  int64_t batchAxis(int64_t dim) const { return dim - (dim > vectorDim); }
  /// Each vector's position along a dimension of the index tensor.
  Value positionAlong(int64_t dim) const;

private:
  Builder &b;
  Value indices;
  int64_t vectorDim;
  Shape batchShape;
};

/// Numbers the rows that some dimensions of an operand form, one dimension at a time.
class RowNumbers {
public:
  RowNumbers(Builder &b, int64_t batchRank) : b(b), numbers(b.scalar(b.getI32Type(), 0, batchRank)) {}

  /// Addresses dimension `axis`, of `extent`, at `start`. A `window` adds a dimension to the numbers.
  void address(int64_t axis, Size extent, Value start, std::optional<Size> window = std::nullopt);

  Builder &b;
  /// In i32, broadcastable to the batch followed by the windows.
  Value numbers;
  Axes axes, windowAxes;
};

/// Moves `start` into [0, last], and to i32.
inline Value clampIndex(Builder &b, Value start, Size last) {
  return b.cast(b.clamp(start, 0, last), b.getI32Type());
}

} // namespace mlir::trt
