// Converts whole functions, for real or as a trial.

#include "ArgumentBits.h"
#include "Carriers.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/RegionUtils.h"
#include "stablehlo-trt/Conversion/StableHLOToTRT.h"
#include "stablehlo-trt/Passes.h"

namespace mlir::trt {

#define GEN_PASS_DEF_CONVERTSTABLEHLOTOTRT
#include "stablehlo-trt/Passes.h.inc"

namespace {

/// Lowers the ops of `source` into a new block of `target`, and reports those that are refused.
void lowerBody(func::FuncOp source, func::FuncOp target, Lowering &b,
               function_ref<void(Operation *, const std::string &)> onRefusal,
               const DenseMap<Operation *, std::string> &excluded = DenseMap<Operation *, std::string>()) {
  auto standIn = [&](Value value) {
    if (!whyUnsupported(value.getType()))
      b.bind(value,
             b.create<UnrealizedConversionCastOp>(carrierOf(typeOf(value)), ValueRange()).getResults());
  };
  b.setInsertionPointToEnd(target.addEntryBlock());
  for (auto [argument, copy] : llvm::zip_equal(source.getArguments(), target.getArguments())) {
    copy.setLoc(argument.getLoc());
    if (whyUnsupported(argument.getType()))
      continue;
    if (needsBits(argument))
      importWithBits(b, argument, copy);
    else
      b.bind(argument, importArgument(b, copy));
  }
  for (Operation &op : source.front().without_terminator())
    if (std::optional<std::string> reason = excluded.contains(&op) ? excluded.at(&op) : b.attempt(&op)) {
      onRefusal(&op, *reason);
      llvm::for_each(op.getResults(), standIn);
    }
}

LogicalResult convertFunction(func::FuncOp function) {
  OwningOpRef<func::FuncOp> converted = function.cloneWithoutRegions();
  Lowering b(function);
  bool isWhole = true;
  lowerBody(function, *converted, b, [&](Operation *op, const std::string &reason) {
    emitError(op->getLoc()) << "cannot lower '" << op->getName() << "' to TensorRT: " << reason;
    isWhole = false;
  });
  if (!isWhole)
    return failure();
  for (TypeRange types : {TypeRange(function.getArgumentTypes()), TypeRange(function.getResultTypes())})
    for (Type type : types)
      if (std::optional<std::string> reason = whyUnsupported(type))
        return emitError(function.getLoc())
               << "cannot lower the signature of @" << function.getName() << ": " << *reason;

  Operation *terminator = function.front().getTerminator();
  b.setLoc(terminator->getLoc());
  b.create<func::ReturnOp>(llvm::map_to_vector(terminator->getOperands(), [&](Value result) {
    return exportResult(b, b.conform(b[result], result), typeOf(result));
  }));
  function.getBody().takeBody(converted->getBody());
  IRRewriter rewriter(function.getContext());
  (void)runRegionDCE(rewriter, function.getBody());
  return success();
}

bool isLowered(func::FuncOp function) {
  auto isLayer = [](Operation &op) { return isa_and_nonnull<TRTDialect>(op.getDialect()); };
  auto ops = function.front().without_terminator();
  return !ops.empty() && llvm::all_of(ops, isLayer);
}

struct ConvertStableHLOToTRT : impl::ConvertStableHLOToTRTBase<ConvertStableHLOToTRT> {
  void getDependentDialects(DialectRegistry &registry) const override { registry.insert<TRTDialect>(); }

  /// The names of the functions that some op refers to.
  DenseSet<Attribute> findCallees() {
    DenseSet<Attribute> callees;
    getOperation().walk([&](Operation *op) {
      op->getAttrDictionary().walk([&](SymbolRefAttr name) { callees.insert(name.getRootReference()); });
    });
    return callees;
  }

  void runOnOperation() override {
    auto functions = llvm::to_vector(getOperation().getOps<func::FuncOp>());
    bool isPartitioned =
        llvm::any_of(functions, [](func::FuncOp function) { return function->hasAttr(scheduleAttrName); });
    DenseSet<Attribute> callees = findCallees();
    for (func::FuncOp function : functions) {
      bool isChosen =
          isPartitioned ? function->hasAttr(engineAttrName) : !callees.contains(function.getNameAttr());
      if (isChosen && function.getBody().hasOneBlock() && !isLowered(function) &&
          failed(convertFunction(function)))
        signalPassFailure();
    }

    // Drop the callees that were inlined, and then those that only they called.
    for (size_t before = 0; before != functions.size();) {
      before = functions.size();
      DenseSet<Attribute> remaining = findCallees();
      llvm::erase_if(functions, [&](func::FuncOp function) {
        bool isInlined =
            callees.contains(function.getNameAttr()) && !remaining.contains(function.getNameAttr());
        if (isInlined)
          function.erase();
        return isInlined;
      });
    }
  }
};

} // namespace

DenseMap<Operation *, std::string> findRefusals(func::FuncOp function,
                                                const DenseMap<Operation *, std::string> &excluded) {
  OwningOpRef<func::FuncOp> trial = function.cloneWithoutRegions();
  Lowering b(function);
  DenseMap<Operation *, std::string> refusals;
  lowerBody(
      function, *trial, b, [&](Operation *op, const std::string &reason) { refusals[op] = reason; },
      excluded);
  return refusals;
}

} // namespace mlir::trt
