// The trt-feed-attention pass.

#include "../Labels.h"
#include "../Views.h"
#include "stablehlo-trt/Forms.h"

namespace mlir::trt {

#define GEN_PASS_DEF_FEEDATTENTION
#include "stablehlo-trt/Passes.h.inc"

namespace {

enum Label : uint8_t { batchLabel, headLabel, sequenceLabel, widthLabel };
constexpr std::array<int64_t, 4> attentionLayout{batchLabel, headLabel, sequenceLabel, widthLabel};

/// For `value` = y + a constant with one number for each of the last `columns` elements: y, and the constant.
std::pair<Value, Value> splitBias(Value value) {
  auto sum = value.getDefiningOp<ElementwiseOp>();
  for (unsigned side = 0; sum && sum.getKind() == ElementwiseKind::SUM && side < 2; ++side) {
    Value bias = sum->getOperand(side), rest = sum->getOperand(1 - side);
    ArrayRef<int64_t> extents = extentsOf(bias).drop_while([](int64_t extent) { return extent == 1; });
    if (isConstantExpression(bias) && extentsOf(rest) == extentsOf(sum) &&
        extents == extentsOf(sum).take_back(extents.size()))
      return {rest, bias};
  }
  return {value, nullptr};
}

/// An operand of an attention that is some columns of a product, split into heads.
class Heads {
public:
  bool match(Value operand) {
    shape = Axes(extentsOf(operand));
    Labelled current = Labelled(operand, attentionLayout).peeled();
    while (std::optional<unsigned> side = adjustedOperand(current.value)) {
      adjustments.push_back({current, *side});
      current = current.operand(current.value.getDefiningOp()->getOperand(*side)).peeled();
    }
    std::optional<View> view = View::of(current.value);
    if (!view || !typeOf(operand).hasStaticShape() || isEmpty(operand))
      return false;
    Value source;
    std::tie(source, bias) = splitBias(view->source);
    if (auto split = source.getDefiningOp<ReshapeOp>(); split && bias)
      source = split.getInput();
    product = source.getDefiningOp<MatrixMultiplyOp>();
    if (!product || !hasPlainWeights(product) || product.getTransposeLhs() ||
        elementOf(product) != elementOf(operand))
      return false;

    int64_t columns = extentsOf(product).back();
    auto steps = [&](Label label, int64_t stride) {
      return !current.has(label) || view->strides[positionOf(current.labels, label)] == stride;
    };
    first = view->offset;
    isBatchFirst = steps(sequenceLabel, columns) && steps(batchLabel, shape[sequenceLabel] * columns);
    return (isBatchFirst ||
            (steps(batchLabel, columns) && steps(sequenceLabel, shape[batchLabel] * columns))) &&
           steps(widthLabel, 1) && steps(headLabel, shape[widthLabel]) && first + width() <= columns &&
           product.getType().getNumElements() == shape[batchLabel] * shape[sequenceLabel] * columns &&
           (!bias || typeOf(bias).getNumElements() == columns);
  }

  /// What the ops between the product and the attention read besides.
  void addLeaves(Values &leaves) {
    llvm::append_range(leaves, product.getOperands());
    if (bias)
      leaves.push_back(bias);
  }

  /// `[1, heads, 1, width]`, or null.
  Value ownBias(Builder &b) const {
    Value own =
        bias ? b.sliceAxis(b.reshape(bias, {typeOf(bias).getNumElements()}), 0, first, width()) : Value();
    return own ? b.reshape(own, {1, shape[headLabel], 1, shape[widthLabel]}) : own;
  }

  /// The heads, plus `addend` if there is one.
  Value build(Builder &b, Value addend) {
    Axes order = isBatchFirst ? Axes{batchLabel, sequenceLabel, headLabel, widthLabel}
                              : Axes{sequenceLabel, batchLabel, headLabel, widthLabel};
    bool isTurned = product.getTransposeRhs();
    Value rows =
        b.reshape(product.getLhs(), {shape[order[0]], shape[order[1]], extentsOf(product.getLhs()).back()});
    Value weights = b.reshape(product.getRhs(), toSizes(join({1, extentsOf(product.getRhs()).take_back(2)})));
    auto own = b.create<MatrixMultiplyOp>(rows, b.sliceAxis(weights, 2 - isTurned, first, width()), false,
                                          isTurned, product.getPrecision());
    own->setAttr(apartAttrName, b.getUnitAttr());
    Value heads = b.transpose(b.reshape(own, toSizes(pick(shape, order))), sortingOrder(order));
    heads = addend ? b.add(heads, addend) : heads;
    for (auto &[result, side] : llvm::reverse(adjustments)) {
      Operation *op = result.value.getDefiningOp();
      Values operands;
      for (Value operand : op->getOperands())
        operands.push_back(operands.size() == side ? b.cast(heads, elementOf(operand))
                                                   : result.operand(operand).arranged(b, attentionLayout));
      heads = b.remake(op, operands);
    }
    return b.cast(heads, elementOf(product));
  }

  bool isAdjusted() const { return !adjustments.empty(); }

private:
  /// Which operand `value` is made from, if by a scale or by a choice of a number in some places.
  static std::optional<unsigned> adjustedOperand(Value value) {
    Operation *op = value.getDefiningOp();
    auto binary = dyn_cast_if_present<ElementwiseOp>(op);
    if (!isa_and_nonnull<SelectOp>(op) && !(binary && binary.getKind() == ElementwiseKind::PROD))
      return std::nullopt;
    unsigned side = op->getNumOperands() - 2;
    bool isAdjustment =
        splatOf(op->getOperand(side + 1)) && extentsOf(op->getOperand(side)) == extentsOf(value);
    return isAdjustment ? std::optional(side) : std::nullopt;
  }

  int64_t width() const { return shape[headLabel] * shape[widthLabel]; }

  Axes shape;
  SmallVector<std::pair<Labelled, unsigned>> adjustments;
  MatrixMultiplyOp product;
  Value bias;
  int64_t first = 0;
  bool isBatchFirst = true;
};

/// The product with constant weights that alone reads the heads of an attention, side by side. On the way, a
/// select may clear the rows that see no key.
class Sequel {
public:
  explicit Sequel(AttentionOp op) : clearing(onlyUserOf<SelectOp>(op)) {
    if (clearing && (numberOf(clearing.getOnFalse()) != 0 || extentsOf(clearing) != extentsOf(op) ||
                     !allEqual(pick(extentsOf(clearing.getCondition()), {headLabel, widthLabel}), 1)))
      return;
    turned = onlyUserOf<TransposeOp>(clearing ? clearing.getResult() : op.getResult());
    auto joined = turned ? onlyUserOf<ReshapeOp>(turned) : nullptr;
    auto next = joined ? onlyUserOf<MatrixMultiplyOp>(joined) : nullptr;
    if (next && hasPlainWeights(next) && !next.getTransposeLhs() &&
        turned.getPermutation().take_back(2) == ArrayRef<int64_t>{headLabel, widthLabel} &&
        extentsOf(joined).back() == extentsOf(op)[headLabel] * extentsOf(op)[widthLabel])
      product = next;
  }

  explicit operator bool() const { return product != nullptr; }

  /// select(sees, attended + bias, 0) w + c -> select(sees, attended w + (bias w + c), c)
  void takeOver(Value bias) {
    auto sum = onlyUserOf<ElementwiseOp>(product);
    Value own = sum ? splitBias(sum).second : Value();
    Operation *last = own ? sum.getOperation() : product.getOperation();
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(last->getUses()));
    Builder b(product.getLoc(), product);
    b.setInsertionPointAfter(last);
    auto wide = [&](Value x) { return b.cast(x, b.getF32Type()); };
    Value result = last->getResult(0);
    if (bias) {
      Value row = b.expandToRank(b.reshape(bias, {typeOf(bias).getNumElements()}), rankOf(product));
      Value moved = b.create<MatrixMultiplyOp>(wide(row), wide(product.getRhs()), false,
                                               product.getTransposeRhs(), Precision::NATIVE);
      result = b.add(product.getResult(), b.cast(own ? b.add(moved, wide(own)) : moved, elementOf(product)));
    }
    if (clearing) {
      Axes rows = join({extentsOf(turned).drop_back(2), 1, 1});
      Value sees = b.broadcast(b.transpose(clearing.getCondition(), turned.getPermutation()), toSizes(rows));
      sees = b.reshape(sees, toSizes(join({extentsOf(product).drop_back(), 1})));
      result = b.select(sees, result, own ? Operand(own) : 0);
      clearing.replaceAllUsesWith(clearing.getOnTrue());
    }
    for (OpOperand *use : uses)
      use->set(result);
  }

private:
  SelectOp clearing;
  TransposeOp turned;
  MatrixMultiplyOp product;
};

/// With fewer queries, one wide product is worth more than the copies cost.
constexpr int64_t leastQueries = 2048;

bool wantsFeeding(AttentionOp op) {
  StringRef form = formOf(op, "projections");
  if (!form.empty() || !op.getType().hasStaticShape())
    return form == "direct";
  return extentsOf(op)[batchLabel] * extentsOf(op)[sequenceLabel] >= leastQueries;
}

void feed(AttentionOp op) {
  Heads query, key, value;
  if (elementOf(op).isF32() || !wantsFeeding(op) || !query.match(op.getQuery()) || !key.match(op.getKey()) ||
      !value.match(op.getValue()) || value.isAdjusted() ||
      extentsOf(op.getKey())[headLabel] != extentsOf(op)[headLabel])
    return;
  Values leaves(op->getOperands().drop_front(3));
  for (Heads *each : {&query, &key, &value})
    each->addLeaves(leaves);
  if (!isSelfContained(op, llvm::map_to_vector(leaves, stripCasts)))
    return;

  Builder b(op.getLoc(), op);
  Value queryBias = query.ownBias(b), keyBias = key.ownBias(b), valueBias = value.ownBias(b);
  // The key's bias adds one number to all the scores of a query, which changes nothing unless it is not
  // finite.
  if (keyBias && queryBias && !key.isAdjusted()) {
    Value isFinite = b.less(b.abs(keyBias), std::numeric_limits<double>::infinity());
    queryBias = b.select(isFinite, queryBias, std::nan(""));
    keyBias = nullptr;
  }
  Sequel next(op);
  op.getQueryMutable().assign(query.build(b, queryBias));
  op.getKeyMutable().assign(key.build(b, keyBias));
  op.getValueMutable().assign(value.build(b, next ? Value() : valueBias));
  // The shares of a query sum to 1.
  if (next)
    next.takeOver(valueBias);
}

struct FeedAttention : impl::FeedAttentionBase<FeedAttention> {
  void runOnOperation() override {
    SmallVector<AttentionOp> ops;
    getOperation().walk([&](AttentionOp op) { ops.push_back(op); });
    llvm::for_each(ops, feed);
  }
};

} // namespace
} // namespace mlir::trt
