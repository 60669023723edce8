// Lowers one op at a time: finds its rule, checks its types, and verifies what was built.

#include "Carriers.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Support/DebugStringHelper.h"
#include "stablehlo-trt/Conversion/StableHLOToTRT.h"
#include "stablehlo-trt/Target.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::trt {
namespace {

/// The verifiers know the dialect's limits, and a target may have lower ones.
void refuseBeyond(const Target &target, Operation *built) {
  built->walk([&](Operation *op) {
    if (auto top = dyn_cast<TopKOp>(op); top && top.getKAttr().getInt() > target.maxTopK)
      refuse("the target finds at most the top " + Twine(target.maxTopK));
    for (Value result : op->getResults()) {
      if (rankOf(result) > target.maxRank)
        refuse("the target takes at most " + Twine(target.maxRank) + " dimensions");
      if (!target.has(elementOf(result)))
        refuse("the target has no type for " + debugString(elementOf(result)));
    }
  });
}

} // namespace

const Rules::Rule *Rules::find(Operation *op) {
  static const Rules all = [] {
    Rules rules;
    for (auto add :
         {addBatchNormRules, addBitwiseRules, addCallRules, addCompareRules, addConstantRules,
          addControlFlowRules, addConvolutionRules, addDotRules, addElementwiseRules, addIndexingRules,
          addMathRules, addReduceRules, addScatterRules, addShapeRules, addSortRules, addWindowRules})
      add(rules);
    return rules;
  }();
  auto found = all.rules.find(op->getName().getTypeID());
  return found == all.rules.end() ? nullptr : &found->second;
}

Lowering::Lowering(Operation *function)
    : Builder(function->getLoc(), function->getContext()), module(function->getParentOp()) {}

Values Lowering::all(ValueRange sources) const {
  return llvm::map_to_vector(sources, [&](Value source) { return (*this)[source]; });
}

Shape Lowering::sizes(Value source) {
  Value tensor = (*this)[source];
  if (!typeOf(tensor).hasStaticShape() || !isKnownFromShapes(tensor))
    refuse("a size depends on the values in a tensor; give that argument a ValueRange");
  return sizesIn(tensor);
}

Axes Lowering::constants(Value source, StringRef what) {
  return llvm::map_to_vector(sizes(source), [&](Size size) {
    if (!size.isStatic())
      refuse(what + " must be constant");
    return size.extent();
  });
}

Region &Lowering::bodyOf(Attribute functionName) {
  auto name = dyn_cast_if_present<SymbolRefAttr>(functionName);
  auto function = name ? symbols.lookupSymbolIn<func::FuncOp>(module, name) : nullptr;
  if (!function || function.isExternal())
    refuse("the function that it calls has no body");
  return function.getBody();
}

bool Lowering::hasSymbolicShapes() const { return trt::hasSymbolicShapes(module); }

std::optional<std::string> Lowering::attempt(Operation *op) {
  Block *block = getInsertionBlock();
  Operation *previous = block->empty() ? nullptr : &block->back();
  std::optional<std::string> reason;
  ScopedDiagnosticHandler handler(getContext(), [&](Diagnostic &diagnostic) {
    reason = reason.value_or("TensorRT cannot express it: " + diagnostic.str());
  });
  try {
    lower(op);
    Target target = Target::of(module);
    for (auto built = previous ? ++previous->getIterator() : block->begin(); built != block->end(); ++built) {
      if (failed(mlir::verify(&*built)))
        break;
      if (!isa<ReinterpretOp>(*built))
        refuseBeyond(target, &*built);
    }
  } catch (const std::runtime_error &refusal) {
    reason = reason.value_or(refusal.what());
    activeRegions.clear();
  }
  if (reason) {
    setInsertionPointToEnd(block);
    while (!block->empty() && &block->back() != previous)
      block->back().erase();
  }
  return reason;
}

void Lowering::lower(Operation *op) {
  setLoc(op->getLoc());
  Values results = dispatch(op);
  if (!isMapping)
    for (auto [value, source] : llvm::zip_equal(results, op->getResults()))
      if (typeOf(source).getRank() <= maxRank && extentsOf(value) != extentsOf(source)) {
        // The source may know sizes that the lowering does not.
        Shape known = shape(value);
        for (auto [size, extent] : llvm::zip_equal(known, extentsOf(source)))
          size = ShapedType::isDynamic(extent) ? size : extent;
        value = reshape(value, known);
      }
  bind(op->getResults(), results);
}

Values Lowering::dispatch(Operation *op) {
  if (isa_and_nonnull<TRTDialect>(op->getDialect())) {
    IRMapping operands = op->getNumRegions() ? lowered : IRMapping();
    for (Value operand : op->getOperands())
      operands.map(operand, conform((*this)[operand], operand));
    return clone(*op, operands)->getResults();
  }

  const Rules::Rule *rule = Rules::find(op);
  if (!rule)
    refuse("TensorRT has no layer for it");
  bool isHighRank = false;
  for (Value value : llvm::concat<Value>(Values(op->getOperands()), Values(op->getResults()))) {
    if (std::optional<std::string> reason = whyUnsupported(value.getType()))
      refuse(*reason);
    isHighRank |= rankOf(value) > maxRank;
  }

  if (isMapping && !rule->isPointwise) {
    if (!isa<hlo::ReshapeOp, hlo::BroadcastInDimOp, hlo::ConstantOp, func::CallOp, hlo::CompositeOp>(op) ||
        llvm::any_of(op->getResults(), rankOf))
      refuse("only pointwise ops on scalars can be applied to whole tensors");
    if (isa<hlo::ReshapeOp, hlo::BroadcastInDimOp>(op))
      return all(op->getOperands());
  }
  auto isNothing = [](Value result) { return isEmpty(result) && typeOf(result).hasStaticShape(); };
  if (op->getNumResults() && !op->getNumRegions() && llvm::all_of(op->getResults(), isNothing))
    return llvm::map_to_vector(op->getResults(), [&](Value result) {
      return constant(DenseElementsAttr::get(carrierOf(typeOf(result)), ArrayRef<Attribute>()));
    });
  if (isHighRank && !rule->isPointwise &&
      !isa<hlo::ConstantOp, hlo::WhileOp, hlo::IfOp, hlo::CaseOp, hlo::CompositeOp, func::CallOp,
           hlo::OptimizationBarrierOp>(op))
    return lowerHighRank(op, *this);
  return rule->lower(op, *this);
}

Values Lowering::inlineRegion(Region &region, ValueRange arguments,
                              function_ref<bool(Operation *)> shortcut) {
  if (llvm::is_contained(activeRegions, &region))
    refuse("the function calls itself");
  if (!region.hasOneBlock() || region.getNumArguments() != arguments.size())
    refuse("its region does not take the expected arguments");
  activeRegions.push_back(&region);
  Location outer = getLoc();
  bind(region.getArguments(), arguments);
  for (Operation &op : region.front().without_terminator()) {
    try {
      if (!shortcut || !shortcut(&op))
        lower(&op);
    } catch (const std::runtime_error &refusal) {
      refuse("it contains " + op.getName().getStringRef() + ": " + refusal.what());
    }
  }
  setLoc(outer);
  activeRegions.pop_back();
  return all(region.front().back().getOperands());
}

Values Lowering::mapRegion(Region &region, ValueRange arguments) {
  Values results = [&] {
    llvm::SaveAndRestore mapping(isMapping, true);
    return inlineRegion(region, arguments);
  }();
  int64_t rank = 0;
  for (Value argument : arguments)
    rank = std::max(rank, rankOf(argument));
  Shape common(rank, 1);
  for (Value argument : arguments)
    for (auto [joint, size] :
         llvm::zip(llvm::reverse(common), llvm::to_vector(llvm::reverse(shape(argument)))))
      joint = joint.is(1) ? size : joint;
  return llvm::map_to_vector(results, [&](Value result) { return broadcast(result, common); });
}

} // namespace mlir::trt
