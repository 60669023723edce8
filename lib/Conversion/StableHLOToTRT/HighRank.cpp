// Ops on tensors of more than 8 dimensions. Those are carried flat, and seen as
// [before, axis, after] while one axis at a time is worked on.

#include "Carriers.h"
#include "Combiner.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::trt {
namespace {

/// A tensor of any rank, whose value may have any shape of the same volume.
class FlatTensor {
public:
  FlatTensor(Builder &b, Value x, ArrayRef<int64_t> extents) : b(b), x(x), extents(extents) {}

  Value around(int64_t axis) const {
    return b.reshape(x, {volume(0, axis), extents[axis], volume(axis + 1, rank())});
  }

  /// `function` changes the middle one of three dimensions.
  void change(int64_t axis, function_ref<Value(Value)> function) {
    x = function(around(axis));
    extents[axis] = extentsOf(x)[1];
  }

  /// Brings each axis to its place in turn, in front of those not yet placed.
  void transpose(ArrayRef<int64_t> permutation) {
    Axes current = axisRange(0, rank());
    for (int64_t to = 0; to < rank(); ++to) {
      int64_t from = positionOf(current, permutation[to]);
      Shape parts{volume(0, to), volume(to, from), extents[from], volume(from + 1, rank())};
      if (from != to)
        x = b.transpose(b.reshape(x, parts), {0, 2, 1, 3});
      for (Axes *list : {&current, &extents})
        std::rotate(list->begin() + to, list->begin() + from, list->begin() + from + 1);
    }
  }

  /// Puts dimension `i` at `axes[i]`, and repeats along the rest of `target`.
  void broadcast(ArrayRef<int64_t> axes, ArrayRef<int64_t> target) {
    Axes placed(target.size(), 1);
    for (auto [axis, extent] : llvm::zip_equal(axes, extents))
      placed[axis] = extent;
    transpose(sortingOrder(axes));
    extents = placed;
    for (int64_t axis = 0; axis < rank(); ++axis)
      change(axis,
             [&](Value part) { return b.broadcast(part, {b.size(part, 0), target[axis], b.size(part, 2)}); });
  }

  int64_t volume(int64_t begin, int64_t end) const {
    return ShapedType::getNumElements(ArrayRef(extents).slice(begin, end - begin));
  }
  int64_t rank() const { return static_cast<int64_t>(extents.size()); }

  Builder &b;
  Value x;
  Axes extents;
};

Values reduceFlat(hlo::ReduceOp op, Lowering &b) {
  size_t count = op.getNumResults();
  Value source = op.getTensors()[0];
  Axes kept = otherAxes(rankOf(source), op.getDimensions());
  Values matrices = mapEach(promote(b, op.getTensors().take_front(count), op.getBody()), [&](Value x) {
    FlatTensor tensor(b, x, extentsOf(source));
    tensor.transpose(join({kept, otherAxes(tensor.rank(), kept)}));
    auto split = static_cast<int64_t>(kept.size());
    return b.reshape(tensor.x, {tensor.volume(0, split), tensor.volume(split, tensor.rank())});
  });
  return buildReduce(b, matrices, promote(b, op.getTensors().drop_front(count), op.getBody()), 1,
                     Combiner(b, op.getBody()));
}

Value iotaFlat(hlo::IotaOp op, Lowering &b) {
  int64_t axis = op.getIotaDimensionAttr().getInt(), count = extentsOf(op)[axis];
  FlatTensor tensor(b, convert(b, b.iota(count), elementOf(op)), count);
  tensor.broadcast(axis, extentsOf(op));
  return tensor.x;
}

Value concatenateFlat(hlo::ConcatenateOp op, Lowering &b) {
  auto around = [&](Value part) {
    return FlatTensor(b, b[part], extentsOf(part)).around(op.getDimensionAttr().getInt());
  };
  return b.concatenate(mapEach(op.getInputs(), around), 1);
}

Value moveFlat(Operation *op, Lowering &b) {
  FlatTensor tensor(b, b[op->getOperand(0)], extentsOf(op->getOperand(0)));
  ArrayRef<int64_t> target = extentsOf(op->getResult(0));
  TypeSwitch<Operation *>(op)
      .Case([](hlo::ReshapeOp) {})
      .Case([&](hlo::TransposeOp transpose) { tensor.transpose(transpose.getPermutation()); })
      .Case([&](hlo::BroadcastInDimOp broadcast) {
        tensor.broadcast(broadcast.getBroadcastDimensions(), target);
      })
      .Case([&](hlo::ReverseOp reverse) {
        for (int64_t axis : reverse.getDimensions())
          tensor.change(axis, [&](Value part) { return b.reverse(part, 1); });
      })
      .Case([&](hlo::SliceOp slice) {
        for (int64_t axis = 0; axis < tensor.rank(); ++axis)
          tensor.change(axis, [&](Value part) {
            return b.sliceAxis(part, 1, slice.getStartIndices()[axis], target[axis],
                               slice.getStrides()[axis]);
          });
      })
      .Case([&](hlo::PadOp pad) {
        for (int64_t axis = 0; axis < tensor.rank(); ++axis)
          tensor.change(axis, [&](Value part) {
            auto middle = [&](ArrayRef<int64_t> amounts) { return Shape{0, amounts[axis], 0}; };
            return b.pad(part, b[pad.getPaddingValue()], middle(pad.getEdgePaddingLow()),
                         middle(pad.getEdgePaddingHigh()), middle(pad.getInteriorPadding()));
          });
      })
      .Default(
          [](Operation *) { refuse("it has more than 8 dimensions, which cannot be merged for this op"); });
  return tensor.x;
}

} // namespace

Values lowerHighRank(Operation *op, Lowering &b) {
  auto isStatic = [](Value value) { return typeOf(value).hasStaticShape(); };
  if (!op->getNumResults() || !llvm::all_of(op->getOperands(), isStatic) ||
      !llvm::all_of(op->getResults(), isStatic))
    refuse("it has more than 8 dimensions, and a dynamic shape");
  Values results =
      TypeSwitch<Operation *, Values>(op)
          .Case([&](hlo::ReduceOp reduce) { return reduceFlat(reduce, b); })
          .Case([&](hlo::IotaOp iota) { return Values{iotaFlat(iota, b)}; })
          .Case([&](hlo::ConcatenateOp concatenate) { return Values{concatenateFlat(concatenate, b)}; })
          .Default([&](Operation *) { return Values{moveFlat(op, b)}; });
  Shape shape = toSizes(carrierOf(typeOf(op->getResult(0))).getShape());
  return mapEach(results, [&](Value x) { return b.reshape(x, shape); });
}

} // namespace mlir::trt
