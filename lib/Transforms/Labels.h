// Follows named dimensions backwards through transposes and reshapes, so that a pattern need not
// care about layout.

#pragma once

#include "Rewriting.h"

namespace mlir::trt {

/// A tensor with a label for each dimension. A dimension of 1 has none.
struct Labelled {
  static constexpr int64_t none = -1;

  Labelled() = default;
  Labelled(Value value, ArrayRef<int64_t> names) : value(value), labels(names) {
    for (auto [label, extent] : llvm::zip_equal(labels, extentsOf(value)))
      label = extent == 1 ? none : label;
  }

  bool has(int64_t label) const { return label != none && llvm::is_contained(labels, label); }
  /// An operand of the pointwise op that computes this.
  Labelled operand(Value other) const { return {other, labels}; }

  /// The same elements, before any float casts, transposes, and reshapes of dimensions of 1.
  Labelled peeled() const {
    Value source = stripCasts(value);
    if (auto transpose = source.getDefiningOp<TransposeOp>())
      return Labelled(transpose.getInput(), pick(labels, sortingOrder(transpose.getPermutation()))).peeled();
    auto reshape = source.getDefiningOp<ReshapeOp>();
    std::optional<Axes> kept = reshape ? keptAxes(reshape) : std::nullopt;
    if (!kept)
      return operand(source);
    Axes names(rankOf(reshape.getInput()), none);
    for (auto [axis, label] : llvm::zip_equal(*kept, labels))
      if (axis >= 0)
        names[axis] = label;
    return Labelled(reshape.getInput(), names).peeled();
  }

  /// Lays the tensor out with dimensions in the order of `wanted`, and 1 for a label that it lacks.
  Value arranged(Builder &b, ArrayRef<int64_t> wanted) const {
    Axes units, targets;
    for (auto [axis, label] : llvm::enumerate(labels)) {
      if (label == none)
        units.push_back(static_cast<int64_t>(axis));
      else
        targets.push_back(positionOf(wanted, label));
    }
    return b.place(b.squeeze(value, units), targets, static_cast<int64_t>(wanted.size()));
  }

  Value value;
  Axes labels;
};

/// Whether a boolean mask is true exactly where the position along `key` is at most that along `query`,
/// or with `inverted`, exactly where it is not.
bool isCausalMask(const Labelled &mask, bool inverted, int64_t query, int64_t key);

} // namespace mlir::trt
