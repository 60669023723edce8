// Outlines the segments of a Plan into functions, and calls them in order.

#include "Partition.h"
#include "mlir/IR/IRMapping.h"
#include "stablehlo-trt/Conversion/StableHLOToTRT.h"
#include "stablehlo-trt/Dialect/TRT/TRT.h"

namespace mlir::trt {
namespace {

class Outliner {
public:
  Outliner(func::FuncOp main, const Plan &plan, const Refusals &refusals, SegmentNames &names)
      : main(main), plan(plan), refusals(refusals), names(names),
        returned(main.front().getTerminator()->getOperands()) {}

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
    std::string name =
        (segment.side == Engine ? "engine_" : "xla_") + std::to_string(names.counts[segment.side]++);
    auto function = func::FuncOp::create(
        main.getLoc(), name, builder.getFunctionType(inputs.getTypes(), ValueRange(outputs).getTypes()));
    function.setPrivate();
    function->setAttr(segment.side == Engine ? engineAttrName : xlaAttrName, builder.getUnitAttr());
    names.symbols.insert(function);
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
  SegmentNames &names;
  SmallVector<Value> returned;
  DenseSet<Value> crossing;
  IRMapping passed;
};

} // namespace

LogicalResult outline(func::FuncOp function, const Plan &plan, const Refusals &refusals,
                      SegmentNames &names) {
  return Outliner(function, plan, refusals, names).run();
}

} // namespace mlir::trt
