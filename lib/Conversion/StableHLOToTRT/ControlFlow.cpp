// Loops and conditionals.

#include "Carriers.h"
#include "stablehlo-trt/Conversion/StableHLOToTRT.h"

namespace mlir::trt {
namespace {

/// Builds a `trt.if` with the results of `source`, or only one side if the condition is known.
Values branch(Lowering &b, Operation *source, Value condition, function_ref<Values()> onTrue,
              function_ref<Values()> onFalse) {
  if (std::optional<int64_t> truth = integerOf(condition))
    return *truth ? onTrue() : onFalse();
  auto types = llvm::map_to_vector(source->getResults(),
                                   [](Value result) -> Type { return carrierOf(typeOf(result)); });
  auto op = b.create<IfOp>(types, condition);
  OpBuilder::InsertionGuard guard(b);
  for (auto [region, build] : {std::pair(&op.getOnTrue(), onTrue), {&op.getOnFalse(), onFalse}}) {
    b.createBlock(region);
    Values results = build();
    for (auto [result, like] : llvm::zip_equal(results, op.getResults()))
      result = b.conform(result, like);
    b.create<YieldOp>(results);
  }
  // Only then can it become a select, which TensorRT needs.
  if (!b.hasSymbolicShapes() && !branchesAgreeInSize(op))
    refuse("its branches may give results of different dynamic sizes");
  return op.getResults();
}

Values lowerIf(hlo::IfOp op, Lowering &b) {
  return branch(
      b, op, b[op.getPred()], [&] { return b.inlineRegion(op.getTrueBranch(), {}); },
      [&] { return b.inlineRegion(op.getFalseBranch(), {}); });
}

/// A chain of conditionals, whose end takes every index out of range.
Values buildCases(hlo::CaseOp op, Lowering &b, int64_t first) {
  auto chosen = [&] { return b.inlineRegion(op.getBranches()[first], {}); };
  if (first + 1 == op.getNumRegions())
    return chosen();
  return branch(b, op, b.equal(b[op.getIndex()], first), chosen,
                [&] { return buildCases(op, b, first + 1); });
}

Values lowerCase(hlo::CaseOp op, Lowering &b) { return buildCases(op, b, 0); }

/// Lowers one `while`. Values that never change are not carried, so that weights stay constants.
class Loop {
public:
  Loop(hlo::WhileOp op, Lowering &b) : op(op), b(b), body(op.getBody().front()), inits(b.all(op.getInits())) {
    for (int64_t i : axisRange(0, op.getNumOperands()))
      if (next(i) != body.getArgument(i) && !isEmpty(inits[i]))
        carried.push_back(i);
  }

  Values lower() {
    if (carried.empty())
      return inits;
    if (std::optional<Size> count = findTripCount())
      return count->is(0) ? inits : lowerCounted(*count);
    return withCarried(b.loop(
        pick(inits, carried),
        [&](ValueRange current) { return b.inlineRegion(op.getCond(), withCarried(current))[0]; },
        [&](ValueRange current) {
          return Values(pick(b.inlineRegion(op.getBody(), withCarried(current)), carried));
        }));
  }

private:
  Value next(int64_t position) { return body.back().getOperand(position); }

  Values withCarried(ValueRange current) {
    Values all(inits);
    for (auto [position, value] : llvm::zip(carried, current))
      all[position] = value;
    return all;
  }

  /// The lowered value of something in a region that is the same in every iteration, or null.
  Value invariant(Value source) {
    if (!op->isAncestor(source.getParentBlock()->getParentOp()))
      return b[source];
    if (auto argument = dyn_cast<BlockArgument>(source))
      return llvm::is_contained(carried, argument.getArgNumber()) ? Value() : inits[argument.getArgNumber()];
    Operation *producer = source.getDefiningOp();
    return isa<hlo::ConstantOp>(producer) && !whyUnsupported(source.getType())
               ? Rules::find(producer)->lower(producer, b)[0]
               : Value();
  }

  /// Recognizes `for (i = first; i < limit; ++i)`, where both ends follow from shapes.
  std::optional<Size> findTripCount() {
    auto test = op.getCond().front().back().getOperand(0).getDefiningOp<hlo::CompareOp>();
    auto tested = test ? dyn_cast<BlockArgument>(test.getLhs()) : nullptr;
    if (!tested || tested.getParentRegion() != &op.getCond() ||
        test.getComparisonDirection() != hlo::ComparisonDirection::LT || isFloat(tested) || isBool(tested) ||
        llvm::any_of(op.getCond().front(),
                     [](Operation &inner) { return !Rules::find(&inner) && !isa<hlo::ReturnOp>(inner); }))
      return std::nullopt;
    counter = body.getArgument(tested.getArgNumber());
    auto increment = next(tested.getArgNumber()).getDefiningOp<hlo::AddOp>();
    Value step = increment && increment.getLhs() == counter ? invariant(increment.getRhs()) : Value();
    Value first = inits[tested.getArgNumber()], limit = invariant(test.getRhs());
    if (!step || integerOf(step) != 1 || !limit || !isKnownFromShapes(first) || !isKnownFromShapes(limit))
      return std::nullopt;
    countsFromZero = integerOf(first) == 0;
    return atLeast(Size(b, limit) - Size(b, first), 0);
  }

  /// Whether `row`, at `start`, is the counter's row of `tensor`, which has one row for each iteration.
  bool isCurrentRow(Value tensor, Value row, ValueRange start, Size count) {
    return countsFromZero && !start.empty() && start[0] == counter && rankOf(row) <= maxRank &&
           b.size(tensor, 0).is(count) && typeOf(row).hasStaticShape() && extentsOf(row)[0] == 1 &&
           extentsOf(row).drop_front() == extentsOf(tensor).drop_front();
  }

  /// Rows read at the counter come from iterators, and rows written there are stacked: updating a
  /// carried tensor instead would copy all of it in every iteration.
  Values lowerCounted(Size count) {
    SmallVector<Operation *> reads, writes;
    Values sequences;
    for (auto read : body.getOps<hlo::DynamicSliceOp>())
      if (Value tensor = invariant(read.getOperand());
          tensor && isCurrentRow(tensor, read, read.getStartIndices(), count)) {
        reads.push_back(read);
        sequences.push_back(tensor);
      }
    Axes stacked;
    for (int64_t i : carried)
      if (auto write = next(i).getDefiningOp<hlo::DynamicUpdateSliceOp>();
          write && write->hasOneUse() && write.getOperand() == body.getArgument(i) &&
          body.getArgument(i).hasOneUse() && op.getCond().getArgument(i).use_empty() &&
          isCurrentRow(inits[i], write.getUpdate(), write.getStartIndices(), count)) {
        writes.push_back(write);
        stacked.push_back(i);
      }
    llvm::erase_if(carried, [&](int64_t i) { return llvm::is_contained(stacked, i); });

    Axes outputs = join({carried, stacked});
    Values carriedInits = pick(inits, carried), like = pick(inits, outputs);
    auto loop = b.create<ForOp>(ValueRange(like).getTypes(), b.scalar(b.getI64Type(), count), carriedInits,
                                sequences);
    OpBuilder::InsertionGuard guard(b);
    Block *block = b.createBlock(&loop.getBody());
    for (Value init : carriedInits)
      block->addArgument(init.getType(), b.getLoc());
    Values current = withCarried(block->getArguments());
    for (auto [read, sequence] : llvm::zip_equal(reads, sequences))
      b.bind(
          read->getResults(),
          b.unsqueeze(
              block->addArgument(typeOf(sequence).clone(extentsOf(sequence).drop_front()), b.getLoc()), 0));

    Values results = b.inlineRegion(op.getBody(), current, [&](Operation *inner) {
      if (llvm::is_contained(writes, inner))
        b.bind(inner->getResults(), b.squeeze(b[inner->getOperand(1)], 0));
      return llvm::is_contained(writes, inner) || llvm::is_contained(reads, inner);
    });
    for (int64_t i : carried)
      results[i] = b.conform(results[i], inits[i]);
    b.create<YieldOp>(pick(results, outputs));
    carried = outputs;
    return withCarried(loop.getResults());
  }

  hlo::WhileOp op;
  Lowering &b;
  Block &body;
  Values inits;
  Axes carried;
  Value counter;
  bool countsFromZero = false;
};

Values lowerWhile(hlo::WhileOp op, Lowering &b) { return Loop(op, b).lower(); }

} // namespace

void addControlFlowRules(Rules &rules) { rules.add(lowerIf).add(lowerCase).add(lowerWhile); }

} // namespace mlir::trt
