// The workaround for builds that take exponential time: see Workarounds.h.
//
// To fuse a reduction with its neighbours, the builder follows every path through them, one by one. So 30
// rounds of x + sin(x) ahead of a sum take it many minutes, and so can one remainder of floats, or
// ten sums of bytes, each of which wraps around with a division.

#include "Workarounds.h"

namespace mlir::trt {
namespace {

/// The builder follows about a million paths in a second. Storing costs time at every call, so only a
/// function past `mostTolerated` is changed, and is then cut into pieces that each build at once.
constexpr int64_t mostTolerated = 1 << 20, mostInPiece = 1 << 15;

bool isReduction(Operation *op) {
  if (auto product = dyn_cast<MatrixMultiplyOp>(op))
    return !hasPlainWeights(product) && multipliesVector(product);
  return isa<ReduceOp, SoftmaxOp, NormalizationOp, RMSNormalizationOp, TopKOp>(op);
}

/// The builder stops at an op that takes a part of a tensor.
bool isFollowed(Operation *op) {
  if (auto slice = dyn_cast<SliceOp>(op))
    return static_cast<bool>(slice.getFill());
  return !isa<GatherOp, TopKOp>(op) && (isReduction(op) || readsPerElement(op) > 0);
}

/// TensorRT expands some layers into several ops, with this many paths from an operand to the result.
int64_t countPathsThrough(Operation *op) {
  if (auto binary = dyn_cast<ElementwiseOp>(op))
    return binary.getKind() == ElementwiseKind::FLOOR_DIV && !isFloat(binary) ? 6 : 1;
  auto activation = dyn_cast<ActivationOp>(op);
  using Kind = ActivationKind;
  if (!activation ||
      llvm::is_contained({Kind::RELU, Kind::SIGMOID, Kind::TANH, Kind::ELU}, activation.getKind()))
    return 1;
  return activation.getKind() == Kind::GELU_TANH ? 6 : 2;
}

/// How many iterations TensorRT lays out one after the other.
int64_t countUnrolled(ForOp loop) {
  std::optional<int64_t> count = integerOf(loop->getOperand(0));
  return count && *count <= 15 ? *count : 8;
}

/// Counts the paths that lead to each tensor from the inputs of its kernel.
class Paths {
public:
  Paths(func::FuncOp function, int64_t most) : most(most) { follow(function.front()); }

  SetVector<Value> toStore;

private:
  void follow(Block &block) {
    for (Operation &op : block)
      if (auto loop = dyn_cast<ForOp>(op))
        followUnrolled(loop);
      else if (isFollowed(&op))
        followFused(op);
      else
        for (Region &region : op.getRegions())
          follow(region.front());
  }

  int64_t countTo(Value x) const { return toStore.contains(x) ? 1 : counts.lookup_or(x, 1); }

  void followFused(Operation &op) {
    int64_t count = 0;
    for (Value operand : op.getOperands())
      count += operand.getDefiningOp<ConstantOp>() ? 0 : countTo(operand) * countPathsThrough(&op);
    for (Value x : op.getResults()) {
      counts[x] = std::min(count, most + 1);
      if (count > most && canBeStored(x))
        toStore.insert(x);
    }
  }

  void followUnrolled(ForOp loop) {
    Block &body = loop.getBody().front();
    auto countEach = [&](ValueRange values) {
      return llvm::map_to_vector(values.take_front(loop.getInits().size()),
                                 [&](Value x) { return countTo(x); });
    };
    SmallVector<int64_t> carried = countEach(loop.getInits()), last;
    for (int64_t left = countUnrolled(loop); left > 0 && carried != last; --left) {
      for (auto [argument, count] : llvm::zip(body.getArguments(), carried))
        counts[argument] = count;
      follow(body);
      last = std::exchange(carried, countEach(body.getTerminator()->getOperands()));
    }
    for (auto [result, count] : llvm::zip(loop.getResults(), carried))
      counts[result] = count;
  }

  int64_t most;
  DenseMap<Value, int64_t> counts;
};

} // namespace

void limitPaths(func::FuncOp function) {
  auto stopAtReduction = [](Operation *op) {
    return isReduction(op) ? WalkResult::interrupt() : WalkResult::advance();
  };
  if (function.walk(stopAtReduction).wasInterrupted() && !Paths(function, mostTolerated).toStore.empty())
    llvm::for_each(Paths(function, mostInPiece).toStore, store);
}

} // namespace mlir::trt
