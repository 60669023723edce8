// Outlines the segments of a Plan into functions, and makes @main call them in order.

#include "../Locations.h"
#include "Plan.h"
#include "mlir/IR/IRMapping.h"
#include "stablehlo-trt/Conversion/StableHLOToTRT.h"
#include "stablehlo-trt/Dialect/TRT/TRT.h"
#include "stablehlo-trt/Passes.h"

namespace mlir::trt {

#define GEN_PASS_DEF_PARTITION
#include "stablehlo-trt/Passes.h.inc"

namespace {

class Outliner {
public:
  Outliner(func::FuncOp main, const Plan &plan, const Refusals &refusals)
      : main(main), plan(plan), refusals(refusals), returned(main.front().getTerminator()->getOperands()) {}

  LogicalResult run() {
    SmallVector<Contents> all =
        llvm::map_to_vector(plan.segments, [&](const Plan::Segment &segment) { return gather(segment); });
    for (const Contents &contents : all)
      for (Value input : contents.inputs) {
        if (!isa<RankedTensorType>(input.getType()))
          return emitError(input.getLoc()) << "a value of type " << input.getType()
                                           << " would have to pass between segments, as only tensors can";
        crossing.insert(input);
      }

    Operation *terminator = main.front().getTerminator();
    SmallVector<Operation *> sources =
        llvm::to_vector(llvm::make_pointer_range(main.front().without_terminator()));
    for (auto [segment, contents] : llvm::zip_equal(plan.segments, all))
      outline(segment, contents, terminator);
    for (Operation *op : llvm::reverse(sources))
      op->erase();
    main->setAttr(scheduleAttrName, UnitAttr::get(main.getContext()));
    return success();
  }

private:
  struct Contents {
    SmallVector<Operation *> ops;
    SetVector<Value> inputs, tokens;
  };

  /// A segment's ops with the copies that they need, in order, and what it must receive.
  Contents gather(const Plan::Segment &segment) const {
    SetVector<Operation *> ops(llvm::from_range, segment.ops);
    Contents contents;
    auto need = [&](Value value) {
      if (plan.isCopied(value, segment.side))
        ops.insert(value.getDefiningOp());
      else if (!ops.contains(value.getDefiningOp()))
        (isa<OpaqueType>(value.getType()) ? contents.tokens : contents.inputs).insert(value);
    };
    for (unsigned position : segment.results)
      need(returned[position]);
    for (size_t next = 0; next < ops.size(); ++next)
      llvm::for_each(inputsOf(ops[next]), need);
    contents.ops = llvm::to_vector(ops);
    llvm::sort(contents.ops, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
    return contents;
  }

  void outline(const Plan::Segment &segment, const Contents &contents, Operation *terminator) {
    SmallVector<Value> outputs =
        llvm::map_to_vector(segment.results, [&](unsigned position) { return returned[position]; });
    DenseSet<Value> given(outputs.begin(), outputs.end());
    for (Operation *op : segment.ops)
      for (Value result : op->getResults())
        if (crossing.contains(result) && !given.contains(result))
          outputs.push_back(result);

    OpBuilder builder(main.getContext());
    ValueRange inputs = contents.inputs.getArrayRef();
    std::string name = (segment.side == Engine ? "engine_" : "xla_") + std::to_string(counts[segment.side]++);
    auto function = func::FuncOp::create(
        main.getLoc(), name, builder.getFunctionType(inputs.getTypes(), ValueRange(outputs).getTypes()));
    function.setPrivate();
    function->setAttr(segment.side == Engine ? engineAttrName : xlaAttrName, builder.getUnitAttr());
    symbols.insert(function);
    fill(function, segment.side, contents, outputs);

    builder.setInsertionPoint(terminator);
    auto call = builder.create<func::CallOp>(
        main.getLoc(), function,
        llvm::map_to_vector(inputs, [&](Value input) { return passed.lookupOrDefault(input); }));
    for (auto [output, result] : llvm::zip_equal(outputs, call.getResults()))
      if (isa<OpResult>(output))
        passed.map(output, result);
    for (auto [position, result] : llvm::zip(segment.results, call.getResults()))
      terminator->setOperand(position, result);
  }

  void fill(func::FuncOp function, Side side, const Contents &contents, ArrayRef<Value> outputs) {
    OpBuilder builder = OpBuilder::atBlockEnd(function.addEntryBlock());
    IRMapping copies;
    for (auto [input, argument] : llvm::zip_equal(contents.inputs, function.getArguments())) {
      copies.map(input, argument);
      argument.setLoc(input.getLoc());
      if (auto outer = dyn_cast<BlockArgument>(input);
          outer && main.getArgAttr(outer.getArgNumber(), shapeInputAttrName))
        function.setArgAttr(argument.getArgNumber(), shapeInputAttrName, builder.getUnitAttr());
    }
    // Segments run in order, which is all that a token from an earlier one says.
    for (Value token : contents.tokens)
      copies.map(
          token,
          builder.create(token.getLoc(), builder.getStringAttr("stablehlo.after_all"), {}, token.getType())
              ->getResult(0));

    bool isExplained = side == Engine;
    for (Operation *op : contents.ops) {
      Operation *copy = builder.clone(*op, copies);
      if (auto refusal = refusals.find(op); refusal != refusals.end()) {
        if (!refusal->second.empty())
          copy->setAttr(fallbackAttrName, builder.getStringAttr(refusal->second));
        isExplained = true;
      }
    }
    auto end = builder.create<func::ReturnOp>(
        main.front().back().getLoc(),
        llvm::map_to_vector(outputs, [&](Value output) { return copies.lookup(output); }));
    for (Value output : outputs)
      if (std::optional<std::string> reason = isExplained ? std::nullopt : whyUnsupported(output.getType()))
        end->setAttr(fallbackAttrName, builder.getStringAttr(*reason));
  }

  func::FuncOp main;
  const Plan &plan;
  const Refusals &refusals;
  SmallVector<Value> returned;
  SymbolTable symbols{main->getParentOp()};
  DenseSet<Value> crossing;
  IRMapping passed;
  unsigned counts[2] = {0, 0};
};

struct Partition : impl::PartitionBase<Partition> {
  using Base::Base;
  void getDependentDialects(DialectRegistry &registry) const override { registry.insert<TRTDialect>(); }

  /// Refuses each op that is or holds one that `matches`, and says whether there was any.
  static bool force(func::FuncOp main, Refusals &refusals, const Twine &what,
                    function_ref<bool(Operation *)> matches) {
    bool found = false;
    for (Operation &op : main.front().without_terminator())
      op.walk([&](Operation *inner) {
        if (!matches(inner))
          return;
        refusals.try_emplace(&op, ("the options leave " + what + " to XLA").str());
        found = true;
      });
    return found;
  }

  Refusals forcedOps(func::FuncOp main) {
    Refusals refusals;
    for (StringRef name : xlaOps)
      if (!force(main, refusals, name, [&](Operation *op) {
            return name == op->getName().getStringRef() || name == op->getName().stripDialect();
          }))
        emitWarning(main.getLoc()) << "no op is named '" << name << "', so that leaves nothing to XLA";
    for (StringRef place : xlaLocations)
      if (!force(main, refusals, "the ops at " + place,
                 [&](Operation *op) { return isAt(op->getLoc(), place); }))
        emitWarning(main.getLoc()) << "no op is at '" << place << "', so that leaves nothing to XLA";
    return refusals;
  }

  /// Refuses the ops of small engines, and says whether there were any.
  bool dissolveSmallEngines(const Plan &plan, Refusals &refusals) {
    size_t before = refusals.size();
    for (const Plan::Segment &segment : plan.segments)
      if (segment.side == Engine && plan.segments.size() > 1 && segment.ops.size() < minSegmentSize &&
          llvm::none_of(segment.ops, holdsLayers))
        for (Operation *op : segment.ops)
          refusals[op] = "its engine would have fewer ops than the minimum segment size of " +
                         std::to_string(minSegmentSize);
    return refusals.size() > before;
  }

  LogicalResult partition(func::FuncOp main) {
    for (Type type : llvm::concat<const Type>(main.getArgumentTypes(), main.getResultTypes()))
      if (!isa<RankedTensorType>(type))
        return emitError(main.getLoc()) << "@main must take and return ranked tensors, but has a " << type;
    for (Operation &op : llvm::make_early_inc_range(llvm::drop_begin(llvm::reverse(main.front()))))
      if (op.use_empty() && !hasEffects(&op))
        op.erase();

    Refusals refusals = findRefusals(main, forcedOps(main));
    for (Operation &op : main.front())
      if (refusals.contains(&op) && holdsLayers(&op))
        return emitError(op.getLoc())
               << "'" << op.getName() << "' holds trt ops, so XLA cannot run it, but " << refusals[&op];
    if (!slowBuilds)
      refuseSlowBuilds(main, refusals);
    while (true) {
      Plan plan(main, refusals);
      if (!dissolveSmallEngines(plan, refusals))
        return Outliner(main, plan, refusals).run();
    }
  }

  void runOnOperation() override {
    auto main = getOperation().lookupSymbol<func::FuncOp>("main");
    if (!main || !main.getBody().hasOneBlock()) {
      emitError(getOperation().getLoc(),
                "the program has no entry function: expected a @main with a body of one block");
      return signalPassFailure();
    }
    if (!main->hasAttr(scheduleAttrName) && failed(partition(main)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::trt
