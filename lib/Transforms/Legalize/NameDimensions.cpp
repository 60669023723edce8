// The trt-name-dimensions pass.

#include "../Rewriting.h"
#include "llvm/ADT/IntEqClasses.h"

namespace mlir::trt {

#define GEN_PASS_DEF_NAMEDIMENSIONS
#include "stablehlo-trt/Passes.h.inc"

namespace {

/// The dimension of an argument that a dynamic size is, numbered `maxRank` to an argument.
std::optional<unsigned> argumentDimensionOf(Value tensor, int64_t axis) {
  SizeOrigin origin = traceSize(tensor, axis);
  if (!origin.axis) {
    Value size = origin.value;
    while (isa_and_nonnull<CastOp, ReshapeOp, ShuffleOp>(size.getDefiningOp()) && !isFloat(size))
      size = size.getDefiningOp()->getOperand(0);
    auto dim = size.getDefiningOp<DimOp>();
    return dim && typeOf(dim.getInput()).isDynamicDim(dim.getAxis())
               ? argumentDimensionOf(dim.getInput(), dim.getAxisAttr().getInt())
               : std::nullopt;
  }
  auto binding = origin.value.getDefiningOp<ReinterpretOp>();
  auto argument = dyn_cast<BlockArgument>(binding ? binding.getInput() : origin.value);
  if (!argument || !isa<func::FuncOp>(argument.getOwner()->getParentOp()))
    return std::nullopt;
  return argument.getArgNumber() * maxRank + *origin.axis;
}

void nameDimensions(func::FuncOp function) {
  llvm::IntEqClasses equal(function.getNumArguments() * maxRank);
  auto meet = [&](ArrayRef<std::pair<Value, int64_t>> dimensions) {
    std::optional<unsigned> first;
    for (auto [tensor, axis] : dimensions)
      if (auto own = typeOf(tensor).isDynamicDim(axis) ? argumentDimensionOf(tensor, axis) : std::nullopt)
        first = equal.join(first.value_or(*own), *own);
  };
  function.walk([&](Operation *op) {
    for (int64_t axis = 0; isa<ElementwiseOp, SelectOp>(op) && axis < rankOf(op->getResult(0)); ++axis)
      meet(llvm::map_to_vector(op->getOperands(), [&](Value operand) { return std::pair(operand, axis); }));
    if (auto attention = dyn_cast<AttentionOp>(op); attention && attention.getMask()) {
      Value mask = attention.getMask();
      meet({{mask, 0}, {attention.getQuery(), 0}});
      meet({{mask, 2}, {attention.getQuery(), 2}});
      meet({{mask, 3}, {attention.getKey(), 2}});
    }
  });
  for (BlockArgument argument : function.getArguments()) {
    auto type = dyn_cast<RankedTensorType>(argument.getType());
    if (!type || type.hasStaticShape() || type.getRank() > maxRank)
      continue;
    Axes names;
    for (int64_t axis = 0; axis < rankOf(argument); ++axis)
      names.push_back(equal.findLeader(argument.getArgNumber() * maxRank + axis));
    function.setArgAttr(argument.getArgNumber(), "trt.dimensions",
                        DenseI64ArrayAttr::get(function.getContext(), names));
  }
}

struct NameDimensions : impl::NameDimensionsBase<NameDimensions> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!function.isExternal() && !function->hasAttr(xlaAttrName) && !function->hasAttr(scheduleAttrName))
        nameDimensions(function);
  }
};

} // namespace
} // namespace mlir::trt
