// The region of a reduction or a scatter, and the scans and sorts that are built from regions.

#pragma once

#include "Lowering.h"

namespace mlir::trt {

/// Combines earlier values with later ones, for whole tensors at once.
using Combine = function_ref<Values(ValueRange earlier, ValueRange later)>;

class Combiner {
public:
  Combiner(Lowering &b, Region &region);

  Values operator()(ValueRange earlier, ValueRange later) const;

  /// The TensorRT reduction that the region spells, if it spells one.
  std::optional<ReduceKind> kind() const { return reduction; }
  /// The scalar that `kind` leaves any value unchanged by.
  Value identity() const;
  /// Whether the region gives its later arguments.
  bool overwrites() const;
  /// Whether the grouping of several combinations is known not to matter, rounding aside.
  bool isAssociative() const;
  /// Combines the initial values into `values`, unless they are identities.
  Values withInit(ValueRange inits, ValueRange values) const;
  /// The source type of the first value.
  Type element() const { return elementOf(region.getArgument(0)); }

private:
  Lowering &b;
  Region &region;
  Operation *onlyOp = nullptr;
  std::optional<ReduceKind> reduction;
};

inline Values mapEach(ValueRange values, function_ref<Value(Value)> function) {
  return llvm::map_to_vector(values, function);
}

/// Running combinations along `axis`, in a logarithmic number of steps. With `segments`, a vector of
/// labels in runs, the combination starts over with each run.
Values scan(Builder &b, ValueRange values, int64_t axis, Combine combine, Value segments = {});

/// The running sum along `axis`, in time proportional to its length.
Value buildRunningSum(Builder &b, Value x, int64_t axis, bool isReverse);

/// Reduces `axes` to dimensions of 1, from `inits`.
Values buildReduce(Lowering &b, Values values, ValueRange inits, ArrayRef<int64_t> axes,
                   const Combiner &combiner);

/// The stable order of each row of the matrices in `keys`: result[r, p] is the column that sorts to p.
Value sortedOrder(Builder &b, ValueRange keys, function_ref<Value(ValueRange, ValueRange)> precedes);

/// The `k` largest values of the last dimension, and their positions.
Values buildTopK(Builder &b, Value x, Size k);

/// JAX's `@stablehlo.dynamic_reduce_window`.
Values lowerDynamicReduceWindow(hlo::CustomCallOp op, Lowering &b);

} // namespace mlir::trt
