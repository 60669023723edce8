// The workaround for kernels that grow exponentially: see Workarounds.h.
//
// A fused kernel holds a copy of all that computes a tensor for each index at which it reads that tensor. So
// three rounds of x / sum(x) on a 4 × 4 matrix are megabytes of CUDA source, and the engine never loads.

#include "Workarounds.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::trt {
namespace {

/// A tensor is stored if a kernel would read it more often than a 3 × 3 window does, and would hold more than
/// `mostOps` for it.
constexpr int64_t mostFreeReads = 9, mostOps = 1024;

bool keepsIndex(Operation *op) {
  return isa<ElementwiseOp, UnaryOp, ActivationOp, SelectOp, CastOp, IdentityOp, ReshapeOp, BroadcastOp>(op);
}

/// The parts of concatenations that a read lies in, which share no code, and the ops that moved its index.
using Way = std::pair<uint32_t, uint32_t>;

/// Where one kernel reads a tensor.
struct Reads {
  Operation *kernel = nullptr;
  llvm::SmallDenseSet<Way> ways;

  /// Of two kernels, only the one that reads more is followed.
  void add(Reads other) {
    if (other.kernel == kernel)
      ways.insert_range(other.ways);
    else if (other.ways.size() > ways.size())
      *this = std::move(other);
  }
};

class Inlining {
public:
  /// Counts, up to a limit, the ops that one read of each tensor puts into a kernel.
  void weigh(Operation *op) {
    int64_t reads = readsPerElement(op), weight = 1;
    if (reads == 0 || isStoredConstant(op->getResult(0)))
      return;
    for (Value operand : op->getOperands())
      weight += std::max<int64_t>(weights.lookup(operand), 1);
    weights[op->getResult(0)] = std::min(reads * weight, mostOps / mostFreeReads);
  }

  /// Must see the users of a tensor before the op that computes it.
  void limit(Operation *op) {
    int64_t count = readsPerElement(op);
    Reads own;
    if (count > 0) {
      Value x = op->getResult(0);
      own = std::move(reads[x]);
      auto copies = static_cast<int64_t>(own.ways.size());
      if (copies > mostFreeReads && copies * weights.lookup(x) > mostOps && canBeStored(x)) {
        toStore.insert(x);
        own = {op, {Way()}};
      }
    }
    for (OpOperand &operand : op->getOpOperands())
      reads[operand.get()].add(count == 0 ? Reads{op, {Way()}} : follow(own, operand, count));
  }

  /// TensorRT unrolls a counted loop up to 15 times, and each iteration multiplies the reads.
  void limitUnrolled(ForOp loop) {
    Block &body = loop.getBody().front();
    for (size_t position = 0; position < loop.getInits().size(); ++position) {
      Value next = body.getTerminator()->getOperand(position);
      bool grows = reads[body.getArgument(position)].ways.size() > 1 && countVaryingAxes(next) > 0;
      if (grows && weights.contains(next) && canBeStored(next))
        toStore.insert(next);
    }
  }

  SetVector<Value> toStore;

private:
  Reads follow(const Reads &own, OpOperand &operand, int64_t count) {
    Operation *op = operand.getOwner();
    if (keepsIndex(op))
      return own;
    bool takesOneElement = isa<SliceOp, GatherOp>(op) && countVaryingAxes(op->getResult(0)) == 0;
    Reads result{own.kernel, {}};
    for (auto [part, index] : own.ways)
      // More than `mostOps` decide nothing.
      for (int64_t term = 0; term < count && result.ways.size() <= mostOps; ++term) {
        auto step = [&](uint32_t from) {
          return numbers.try_emplace({from, &operand, term}, numbers.size() + 1).first->second;
        };
        result.ways.insert(isa<ConcatenationOp>(op) ? Way(step(part), index)
                                                    : Way(part, takesOneElement ? 0 : step(index)));
      }
    return result;
  }

  DenseMap<Value, int64_t> weights;
  DenseMap<Value, Reads> reads;
  /// A number for each way, from that of the way before it and the step taken.
  DenseMap<std::tuple<uint32_t, OpOperand *, int64_t>, uint32_t> numbers;
};

} // namespace

int64_t readsPerElement(Operation *op) {
  auto terms = [](Value x, ArrayRef<int64_t> axes) {
    return hasFewTerms(x, axes, mostUnrolledReduced) ? ShapedType::getNumElements(pick(extentsOf(x), axes))
                                                     : 0;
  };
  // Each term of the second reduction holds all of the first.
  auto twice = [](int64_t count) { return count == 0 ? 0 : (count + 1) * (count + 1); };
  return TypeSwitch<Operation *, int64_t>(op)
      .Case([&](ReduceOp reduce) { return terms(reduce.getInput(), reduce.getAxes()); })
      .Case([&](SoftmaxOp softmax) { return twice(terms(softmax, softmax.getAxisAttr().getInt())); })
      .Case([&](NormalizationOp norm) {
        return twice(terms(norm, axisRange(norm.getAxisAttr().getInt(), rankOf(norm))));
      })
      .Case([](MatrixMultiplyOp product) {
        return isUnrolled(product) ? extentsOf(product.getLhs())[contractedAxesOf(product)[0]] : 0;
      })
      .Case<TransposeOp, SliceOp, GatherOp, ConcatenationOp>([](auto) { return 1; })
      .Default(keepsIndex);
}

void limitInlining(func::FuncOp function) {
  SmallVector<Operation *> ops;
  function.getBody().walk([&](Operation *op) { ops.push_back(op); });
  Inlining inlining;
  for (Operation *op : ops)
    inlining.weigh(op);
  for (Operation *op : llvm::reverse(ops))
    inlining.limit(op);
  function.walk([&](ForOp loop) { inlining.limitUnrolled(loop); });
  llvm::for_each(inlining.toStore, store);
}

} // namespace mlir::trt
