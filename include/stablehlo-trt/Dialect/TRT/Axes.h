// Lists of dimensions, and permutations of them.

#pragma once

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace mlir::trt {

using Axes = SmallVector<int64_t>;

inline Axes axisRange(int64_t begin, int64_t end) { return llvm::to_vector(llvm::seq(begin, end)); }

/// The axes below `rank` that are not in `excluded`, in order.
inline Axes otherAxes(int64_t rank, ArrayRef<int64_t> excluded) {
  Axes others = axisRange(0, rank);
  llvm::erase_if(others, [&](int64_t axis) { return llvm::is_contained(excluded, axis); });
  return others;
}

inline Axes join(std::initializer_list<ArrayRef<int64_t>> lists) {
  Axes joined;
  for (ArrayRef<int64_t> list : lists)
    llvm::append_range(joined, list);
  return joined;
}

/// `items[axes[0]], items[axes[1]], ...`
template <typename Range> auto pick(const Range &items, ArrayRef<int64_t> axes) {
  return llvm::map_to_vector(axes, [&](int64_t axis) { return items[axis]; });
}

inline int64_t positionOf(ArrayRef<int64_t> axes, int64_t axis) {
  return llvm::find(axes, axis) - axes.begin();
}

/// The permutation that sorts distinct `labels`. For a permutation, that is its inverse.
inline Axes sortingOrder(ArrayRef<int64_t> labels) {
  Axes order = axisRange(0, static_cast<int64_t>(labels.size()));
  llvm::sort(order, [&](int64_t a, int64_t b) { return labels[a] < labels[b]; });
  return order;
}

inline bool isPermutation(ArrayRef<int64_t> axes, int64_t rank) {
  return static_cast<int64_t>(axes.size()) == rank && otherAxes(rank, axes).empty();
}

inline bool allEqual(ArrayRef<int64_t> values, int64_t expected) {
  return llvm::all_of(values, [&](int64_t value) { return value == expected; });
}

} // namespace mlir::trt
