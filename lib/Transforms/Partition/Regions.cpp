// Opens the loops and conditionals that XLA runs, so that engines can run parts of their bodies.

#include "Partition.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "stablehlo-trt/Dialect/StableHLO/StableHLO.h"
#include "stablehlo-trt/Dialect/TRT/TRT.h"

namespace mlir::trt {
namespace {

namespace hlo = stablehlo;

/// A constant or an iota, in any layout and type.
bool isConstant(Value x) {
  Operation *op = x.getDefiningOp();
  while (isa_and_nonnull<hlo::BroadcastInDimOp, hlo::ReshapeOp, hlo::TransposeOp, hlo::ConvertOp>(op))
    op = op->getOperand(0).getDefiningOp();
  return isa_and_nonnull<hlo::ConstantOp, hlo::IotaOp>(op);
}

void eraseIfUnused(Value constant) {
  for (Operation *op = constant.getDefiningOp(); op && op->use_empty();) {
    Operation *source = op->getNumOperands() ? op->getOperand(0).getDefiningOp() : nullptr;
    op->erase();
    op = source;
  }
}

/// JAX carries the weights through a loop. An engine must see them as constants.
Operation *withoutCarriedConstants(hlo::WhileOp loop) {
  Operation *end = loop.getBody().front().getTerminator();
  BitVector dropped(loop.getNumOperands());
  SmallVector<Value> kept, keptResults;
  for (auto [index, init] : llvm::enumerate(loop.getInits())) {
    dropped[index] = end->getOperand(index) == loop.getBody().getArgument(index) && isConstant(init);
    if (!dropped[index]) {
      kept.push_back(init);
      keptResults.push_back(loop.getResult(index));
    }
  }
  if (dropped.none() || dropped.all())
    return loop;

  for (unsigned index : dropped.set_bits())
    for (Value carried : {Value(loop.getCond().getArgument(index)), Value(loop.getBody().getArgument(index)),
                          Value(loop.getResult(index))})
      carried.replaceAllUsesWith(loop.getOperand(index));
  end->eraseOperands(dropped);
  OperationState state(loop.getLoc(), loop->getName(), kept, ValueRange(kept).getTypes(), loop->getAttrs());
  for (Region &region : loop->getRegions()) {
    region.front().eraseArguments(dropped);
    state.addRegion()->takeBody(region);
  }
  Operation *shorter = OpBuilder(loop).create(state);
  for (auto [old, result] : llvm::zip_equal(keptResults, shorter->getResults()))
    old.replaceAllUsesWith(result);
  loop.erase();
  return shorter;
}

void copyConstantsInto(Region &region) {
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(region, captured);
  OpBuilder builder = OpBuilder::atBlockBegin(&region.front());
  for (Value outer : llvm::make_filter_range(captured, isConstant)) {
    SmallVector<Operation *> chain{outer.getDefiningOp()};
    while (chain.back()->getNumOperands())
      chain.push_back(chain.back()->getOperand(0).getDefiningOp());
    IRMapping copies;
    for (Operation *op : llvm::reverse(chain))
      builder.clone(*op, copies);
    replaceAllUsesInRegionWith(outer, copies.lookup(outer), region);
    eraseIfUnused(outer);
  }
}

/// Moves the ops of one block to the end of another that has a terminator.
void moveOps(Block &from, Block &to) {
  to.getOperations().splice(to.getTerminator()->getIterator(), from.getOperations(), from.begin(),
                            from.getTerminator()->getIterator());
}

void inlineXlaSegments(func::FuncOp schedule, SegmentNames &names) {
  for (func::CallOp call : llvm::to_vector(schedule.getOps<func::CallOp>())) {
    auto segment = names.symbols.lookup<func::FuncOp>(call.getCallee());
    if (!segment->hasAttr(xlaAttrName))
      continue;
    Block &body = segment.front();
    for (auto [argument, operand] : llvm::zip_equal(body.getArguments(), call.getOperands()))
      argument.replaceAllUsesWith(operand);
    for (Operation &op : llvm::make_early_inc_range(body.without_terminator()))
      op.moveBefore(call);
    call.replaceAllUsesWith(body.getTerminator()->getOperands());
    call.erase();
    names.symbols.erase(segment);
  }
}

LogicalResult partitionBody(Region &region, SegmentNames &names,
                            function_ref<LogicalResult(func::FuncOp)> partition) {
  copyConstantsInto(region);
  SetVector<Value> inputs(llvm::from_range, region.getArguments());
  getUsedValuesDefinedAbove(region, inputs);
  Operation *end = region.front().getTerminator();
  auto function =
      func::FuncOp::create(region.getLoc(), "body",
                           FunctionType::get(region.getContext(), ValueRange(inputs.getArrayRef()).getTypes(),
                                             end->getOperandTypes()));
  function.setPrivate();
  names.symbols.insert(function);
  Block &body = *function.addEntryBlock();
  OpBuilder::atBlockEnd(&body).create<func::ReturnOp>(end->getLoc(), end->getOperands());
  end->setOperands({});
  moveOps(region.front(), body);
  for (auto [input, argument] : llvm::zip_equal(inputs, body.getArguments())) {
    argument.setLoc(input.getLoc());
    replaceAllUsesInRegionWith(input, argument, function.getBody());
  }

  unsigned xlaCount = names.counts[Xla];
  if (failed(partition(function)))
    return failure();
  inlineXlaSegments(function, names);
  names.counts[Xla] = xlaCount;

  for (auto [input, argument] : llvm::zip_equal(inputs, body.getArguments()))
    argument.replaceAllUsesWith(input);
  moveOps(body, region.front());
  end->setOperands(body.getTerminator()->getOperands());
  names.symbols.erase(function);
  return success();
}

} // namespace

bool canHoldEngines(Operation *op) {
  // XLA gives an engine in a loop buffers of one shape. A loop on integers alone is a generator of random
  // bits.
  auto isStatic = [](Value x) {
    auto type = dyn_cast<RankedTensorType>(x.getType());
    return type && type.hasStaticShape();
  };
  if (!isa<hlo::WhileOp, hlo::IfOp, hlo::CaseOp>(op) || isOnIntegers(op))
    return false;
  return !op->walk([&](Operation *inner) {
              bool fits =
                  llvm::all_of(inner->getOperands(), isStatic) && llvm::all_of(inner->getResults(), isStatic);
              return fits ? WalkResult::advance() : WalkResult::interrupt();
            }).wasInterrupted();
}

void refuseLoopKeeping(func::FuncOp body, Refusals &refusals) {
  DenseSet<Value> carried(body.getArguments().begin(), body.getArguments().end());
  for (Operation &op : body.front().without_terminator()) {
    if (op.getNumOperands() == 0)
      continue;
    if (isa<hlo::DynamicUpdateSliceOp, hlo::ScatterOp>(op) && carried.contains(op.getOperand(0))) {
      refusals.try_emplace(&op, "XLA is faster: it updates the carried tensor in place");
      carried.insert(op.getResult(0));
    } else if (llvm::all_of(inputsOf(&op), isCounter) && llvm::all_of(op.getResults(), isCounter) &&
               !llvm::all_of(op.getResults(), isConstant))
      // XLA waits for the GPU at each iteration unless it can count them.
      refusals.try_emplace(&op);
  }
}

LogicalResult partitionBodies(Operation *op, SegmentNames &names,
                              function_ref<LogicalResult(func::FuncOp)> partition) {
  if (auto loop = dyn_cast<hlo::WhileOp>(op))
    return partitionBody(withoutCarriedConstants(loop)->getRegion(1), names, partition);
  return success(llvm::all_of(
      op->getRegions(), [&](Region &branch) { return succeeded(partitionBody(branch, names, partition)); }));
}

} // namespace mlir::trt
