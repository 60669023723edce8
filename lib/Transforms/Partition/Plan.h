// Decides which segment each op of a function goes to. Outline.cpp carries the plan out.

#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::trt {

enum Side : uint8_t { Engine, Xla };
/// Why each op is left to XLA. One with an empty reason only goes along with another.
using Refusals = DenseMap<Operation *, std::string>;

/// Whether `op` must run, and in its turn, even if nothing uses its results.
bool hasEffects(Operation *op);
/// Whether `op` is or holds a trt op, which XLA cannot run.
bool holdsLayers(Operation *op);
/// Whether a tensor of static shape is one integer or boolean.
bool isCounter(Value x);
/// The operands of `op`, and what its regions use from outside.
SmallVector<Value> inputsOf(Operation *op);

class Plan {
public:
  struct Segment {
    Side side;
    SmallVector<Operation *> ops;
    /// Which of the function's results it gives.
    SmallVector<unsigned> results;
  };

  /// `isRegion` says that XLA runs the function as the body of a loop or as a branch.
  Plan(func::FuncOp function, const Refusals &refusals, bool isRegion);

  /// Whether a segment on `side` makes its own copy of `value` rather than receiving it.
  bool isCopied(Value value, Side side) const;

  SmallVector<Segment> segments;

private:
  struct Node {
    Side side = Engine;
    bool isCopyable[2] = {false, false}, isNeeded[2] = {false, false}, isPlaced = false;
    /// Segments alternate between the sides, and `level` counts them.
    unsigned level = 0, copyLevel[2] = {0, 0};
  };

  void classify(const Refusals &refusals);
  unsigned earliestLevel(Value value, Side side) const;
  SmallVector<Segment> schedule(Side first);
  void placeResult(OpOperand &result, SmallVector<Segment> &levels) const;

  Block &body;
  bool isRegion;
  DenseMap<Operation *, Node> nodes;
};

} // namespace mlir::trt
