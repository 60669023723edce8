// See Plan.h.

#include "Plan.h"
#include "mlir/Transforms/RegionUtils.h"
#include "stablehlo-trt/Conversion/StableHLOToTRT.h"
#include "stablehlo-trt/Dialect/StableHLO/StableHLO.h"
#include "stablehlo-trt/Dialect/TRT/TRT.h"

namespace mlir::trt {
namespace {

/// Any op on constants or sizes is copied if its results have at most this many elements.
constexpr int64_t maxCopiedElements = 1024;

/// Whether copying `op`, given copies of its operands, costs less than passing its results.
bool isCheap(Operation *op) {
  using namespace stablehlo;
  if (isa<stablehlo::ConstantOp, IotaOp, DynamicIotaOp, BroadcastInDimOp, DynamicBroadcastInDimOp,
          stablehlo::ReshapeOp, stablehlo::TransposeOp, ConvertOp, DynamicSliceOp>(op))
    return true;
  return op->isRegistered() && isa<StableHLODialect>(op->getDialect()) && !isa<CustomCallOp>(op) &&
         !op->getNumRegions() && llvm::all_of(op->getResultTypes(), [](Type type) {
           auto tensor = dyn_cast<RankedTensorType>(type);
           return tensor && tensor.hasStaticShape() && tensor.getNumElements() <= maxCopiedElements;
         });
}

bool isShapeInput(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  return argument && cast<func::FuncOp>(argument.getOwner()->getParentOp())
                         .getArgAttr(argument.getArgNumber(), shapeInputAttrName);
}

std::pair<size_t, size_t> costOf(ArrayRef<Plan::Segment> segments) {
  return {segments.size(),
          llvm::count_if(segments, [](const Plan::Segment &segment) { return segment.side == Engine; })};
}

} // namespace

bool hasEffects(Operation *op) {
  auto isToken = [](Type type) { return isa<OpaqueType>(type); };
  return op
      ->walk([&](Operation *inner) {
        auto call = dyn_cast<stablehlo::CustomCallOp>(inner);
        bool isEffect = (call && call.getHasSideEffect().value_or(false) && !isShapeAssertion(call)) ||
                        !inner->getDialect() || inner->getName().getStringRef() == "stablehlo.rng" ||
                        llvm::any_of(inner->getResultTypes(), isToken);
        return isEffect ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

bool holdsLayers(Operation *op) {
  return op
      ->walk([](Operation *inner) {
        return isa_and_nonnull<TRTDialect>(inner->getDialect()) ? WalkResult::interrupt()
                                                                : WalkResult::advance();
      })
      .wasInterrupted();
}

bool isCounter(Value x) {
  auto type = cast<RankedTensorType>(x.getType());
  return isa<IntegerType>(type.getElementType()) && type.getNumElements() <= 1;
}

SmallVector<Value> inputsOf(Operation *op) {
  SmallVector<Value> inputs(op->getOperands());
  visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *use) { inputs.push_back(use->get()); });
  return inputs;
}

Plan::Plan(func::FuncOp function, const Refusals &refusals, bool isRegion)
    : body(function.front()), isRegion(isRegion) {
  classify(refusals);
  segments = schedule(Engine);
  if (SmallVector<Segment> other = schedule(Xla); costOf(other) < costOf(segments))
    segments = std::move(other);
}

bool Plan::isCopied(Value value, Side side) const {
  Operation *producer = value.getDefiningOp();
  return producer && nodes.at(producer).isCopyable[side];
}

void Plan::classify(const Refusals &refusals) {
  for (Operation &op : body.without_terminator()) {
    Node node;
    node.side = refusals.contains(&op) ? Xla : Engine;
    // Each engine of a loop makes its own mask from the position.
    bool isMask = isRegion && isa<stablehlo::CompareOp>(op);
    for (Side side : {Engine, Xla}) {
      auto isAvailable = [&](Value operand) {
        return isCopied(operand, side) || isShapeInput(operand) || (isRegion && isCounter(operand));
      };
      // A size is read where it is used, and a tuple cannot cross.
      bool takesAnything =
          isa<stablehlo::GetDimensionSizeOp>(op) || op.getName().getStringRef() == "stablehlo.tuple";
      node.isCopyable[side] =
          (side == Xla || node.side == Engine) &&
          (takesAnything || ((isCheap(&op) || isMask) && llvm::all_of(op.getOperands(), isAvailable)));
    }
    nodes[&op] = node;
  }

  // An op that every user can copy needs no place of its own.
  for (Operation &op : llvm::reverse(body.without_terminator())) {
    Node &node = nodes[&op];
    node.isPlaced = !node.isCopyable[Xla] || (node.isNeeded[Engine] && !node.isCopyable[Engine]);
    for (Side side : {Engine, Xla})
      if ((node.isPlaced && node.side == side) || (node.isNeeded[side] && node.isCopyable[side]))
        for (Value input : inputsOf(&op))
          if (Operation *producer = input.getDefiningOp())
            nodes[producer].isNeeded[side] = true;
  }
}

unsigned Plan::earliestLevel(Value value, Side side) const {
  if (isa<BlockArgument>(value))
    return 0;
  const Node &node = nodes.at(value.getDefiningOp());
  return node.isCopyable[side] ? node.copyLevel[side] : node.level;
}

SmallVector<Plan::Segment> Plan::schedule(Side first) {
  SmallVector<Segment> levels;
  auto sideOf = [&](unsigned level) { return static_cast<Side>((first + level) % 2); };
  unsigned lastEffect = 0;
  for (Operation &op : body.without_terminator()) {
    Node &node = nodes[&op];
    node.copyLevel[Engine] = node.copyLevel[Xla] = 0;
    for (Value input : inputsOf(&op))
      for (Side side : {Engine, Xla})
        node.copyLevel[side] = std::max(node.copyLevel[side], earliestLevel(input, side));
    if (!node.isPlaced)
      continue;
    bool isEffect = hasEffects(&op);
    node.level = std::max(node.copyLevel[node.side], isEffect ? lastEffect : 0);
    node.level += sideOf(node.level) != node.side;
    if (isEffect)
      lastEffect = node.level;
    while (levels.size() <= node.level)
      levels.push_back({sideOf(levels.size()), {}, {}});
    levels[node.level].ops.push_back(&op);
  }
  for (OpOperand &result : body.getTerminator()->getOpOperands())
    placeResult(result, levels);
  llvm::erase_if(levels,
                 [](const Segment &segment) { return segment.ops.empty() && segment.results.empty(); });
  return levels;
}

/// An argument or a copied value that is returned joins the last segment that can give it.
void Plan::placeResult(OpOperand &result, SmallVector<Segment> &levels) const {
  Value value = result.get();
  Operation *producer = value.getDefiningOp();
  if (producer && nodes.at(producer).isPlaced)
    return levels[nodes.at(producer).level].results.push_back(result.getOperandNumber());
  // An engine would copy what a loop only passes on.
  bool fitsEngine = !isRegion && (producer ? isCopied(value, Engine) : !whyUnsupported(value.getType()));
  for (size_t level = levels.size(); level-- > 0;) {
    Segment &segment = levels[level];
    bool exists = !segment.ops.empty() || !segment.results.empty();
    if (exists && (segment.side == Xla || fitsEngine) && level >= earliestLevel(value, segment.side))
      return segment.results.push_back(result.getOperandNumber());
  }
  levels.push_back({fitsEngine ? Engine : Xla, {}, {result.getOperandNumber()}});
}

} // namespace mlir::trt
