// Writes out a scan over stacked layers. In a loop, each trip copies its weights out of the stack, and
// TensorRT can neither lay them out nor fold into them.

#include "Partition.h"
#include "mlir/IR/IRMapping.h"
#include "stablehlo-trt/Dialect/StableHLO/StableHLO.h"

namespace mlir::trt {
namespace {

namespace hlo = stablehlo;

/// The time to build grows with these. It is about 40 layers of a transformer.
constexpr int64_t mostOps = 4096;

class Scan {
public:
  explicit Scan(hlo::WhileOp loop) : loop(loop), body(loop.getBody().front()) {}

  /// The number of trips, if the loop counts up by 1 from 0 to a constant.
  std::optional<int64_t> countTrips() {
    auto test = loop.getCond().front().getTerminator()->getOperand(0).getDefiningOp<hlo::CompareOp>();
    auto counter = test ? dyn_cast<BlockArgument>(test.getLhs()) : nullptr;
    if (!counter || counter.getOwner()->getParentOp() != loop ||
        test.getComparisonDirection() != hlo::ComparisonDirection::LT)
      return std::nullopt;
    unsigned index = counter.getArgNumber();
    auto step = body.getTerminator()->getOperand(index).getDefiningOp<hlo::AddOp>();
    if (!step || step.getLhs() != body.getArgument(index) || numberOf(step.getRhs()) != 1 ||
        numberOf(loop.getOperand(index)) != 0)
      return std::nullopt;
    return numberOf(test.getRhs());
  }

  /// Whether it multiplies by slices of large constants, and stacks nothing: each update would be a whole
  /// copy.
  bool runsLayers() {
    bool slicesWeights = llvm::any_of(body.getOps<hlo::DynamicSliceOp>(), [&](hlo::DynamicSliceOp slice) {
      return outside(slice.getOperand()).getDefiningOp<hlo::ConstantOp>() &&
             cast<RankedTensorType>(slice.getType()).getRank() > 2 && isLarge(slice);
    });
    return slicesWeights && isHeavy(loop) && !hasEffects(loop) &&
           llvm::none_of(body, llvm::IsaPred<hlo::DynamicUpdateSliceOp, hlo::ScatterOp, hlo::WhileOp>);
  }

  void unroll(int64_t trips) {
    OpBuilder builder(loop);
    SmallVector<Value> carried(loop.getInits());
    for (int64_t trip = 0; trip < trips; ++trip) {
      IRMapping copies;
      copies.map(body.getArguments(), carried);
      for (Operation &op : body.without_terminator())
        builder.clone(op, copies);
      carried = llvm::map_to_vector(body.getTerminator()->getOperands(),
                                    [&](Value x) { return copies.lookupOrDefault(x); });
    }
    loop->replaceAllUsesWith(carried);
    loop.erase();
  }

private:
  /// For a value that the loop carries unchanged, the one that it starts from.
  Value outside(Value x) {
    auto argument = dyn_cast<BlockArgument>(x);
    if (!argument || argument.getOwner()->getParentOp() != loop)
      return x;
    unsigned index = argument.getArgNumber();
    return body.getTerminator()->getOperand(index) == body.getArgument(index) ? loop.getOperand(index) : x;
  }

  std::optional<int64_t> numberOf(Value x) {
    auto constant = outside(x).getDefiningOp<hlo::ConstantOp>();
    auto elements = constant ? dyn_cast<DenseIntElementsAttr>(constant.getValue()) : nullptr;
    return elements && elements.isSplat() ? elements.getSplatValue<APInt>().trySExtValue() : std::nullopt;
  }

  hlo::WhileOp loop;
  Block &body;
};

} // namespace

void unrollIfLayers(Operation *op) {
  auto loop = dyn_cast<hlo::WhileOp>(op);
  if (!loop)
    return;
  Scan scan(loop);
  int64_t trips = scan.countTrips().value_or(0), ops = 0;
  loop.getBody().walk([&](Operation *) { ++ops; });
  if (trips > 0 && trips <= mostOps / ops && scan.runsLayers())
    scan.unroll(trips);
}

} // namespace mlir::trt
