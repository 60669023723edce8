// Whether a scale or a bias can move without taking a number out of f16's range.

#pragma once

#include "Rewriting.h"

namespace mlir::trt {

/// Adding more than this in f16 would round away the other operand, and multiplying by more could overflow.
constexpr double moderateLimit = 16;
/// A bias up to this can move, since the sum without it overflows only where the sum with it nearly does.
constexpr double movableBiasLimit = 1024;

/// Whether each element that `op` gives is one of its first operand's, or a fill.
inline bool movesData(Operation *op) {
  return isa<ReshapeOp, TransposeOp, BroadcastOp, ShuffleOp, SliceOp, ConcatenationOp, ResizeOp, GatherOp,
             ScatterOp, IdentityOp>(op);
}

/// The largest finite magnitude in a constant expression. One that nobody has measured counts as 1.
double magnitudeOf(Value constant);

/// A constant, and the axis of its channels.
struct Channelled {
  Value constant;
  int64_t axis = 0;
};

/// Judges folds into layers that run in f16, or that will with `convertsF32`. A fold that depends on a
/// constant which is not measured is refused, and with `asks` that constant is marked.
struct HalfRange {
  /// Whether `op`, which adjusts the result of `layer` by `amount`, can become part of the layer's `weights`
  /// and `bias`. Either may be null, if it is absent or does not change.
  bool allowsFold(ElementwiseOp op, Value layer, Channelled amount, Channelled weights,
                  Channelled bias) const;

  bool convertsF32, asks;
};

} // namespace mlir::trt
