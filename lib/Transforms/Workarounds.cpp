// See Workarounds.h. docs/architecture.md lists the faults.

#include "Workarounds.h"

#include "Labels.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::trt {
namespace {

/// Gives an operand a copy of its value, spelled so that TensorRT cannot see through it.
void copyOpaquely(OpOperand &operand) {
  Builder b(operand.getOwner()->getLoc(), operand.getOwner());
  Value x = operand.get();
  if (!isEmpty(x) && !elementOf(x).isInteger(8))
    operand.set(isBool(x) ? b.equal(b.cast(x, b.getI32Type()), 1) : b.select(b.equal(x, 1), 1, x));
}

int64_t countVaryingAxes(Value x) { return rankOf(x) - llvm::count(extentsOf(x), 1); }

/// Whether `next` is computed from `last` element by element, by ops whose results are also read elsewhere.
/// An update of a few elements does not count, since doing it twice does no harm.
bool mayBeComputedTwice(Value last, Value next, bool isTested) {
  SetVector<Value> derived;
  derived.insert(last);
  for (size_t i = 0; i < derived.size(); ++i)
    for (Operation *user : derived[i].getUsers())
      if (isa<ElementwiseOp, UnaryOp, ActivationOp, SelectOp, CastOp, ReshapeOp, TransposeOp, SoftmaxOp,
              NormalizationOp>(user))
        derived.insert(user->getResult(0));
  auto update = next.getDefiningOp<SelectOp>();
  if (!derived.remove(next) || next == last ||
      (update && update.getOnFalse() == last && !derived.contains(update.getCondition()) &&
       !derived.contains(update.getOnTrue())))
    return false;
  SetVector<Value> chain;
  chain.insert(next);
  for (size_t i = 0; i < chain.size(); ++i)
    for (Value operand : chain[i].getDefiningOp()->getOperands())
      if (operand != last && derived.contains(operand))
        chain.insert(operand);
  auto leavesChain = [&](Operation *user) {
    return user->getNumResults() != 1 || !chain.contains(user->getResult(0));
  };
  return isTested || !next.hasOneUse() || llvm::any_of(llvm::drop_begin(chain), [&](Value link) {
           return llvm::any_of(link.getUsers(), leavesChain);
         });
}

/// Makes every element of `next` read the first of `last`, so that it cannot be written over `last`.
void forbidUpdateInPlace(OpOperand &next, Value last) {
  Builder b(next.getOwner()->getLoc(), next.getOwner());
  auto numeric = [&](Value x) { return isBool(x) ? b.cast(x, b.getI32Type()) : x; };
  Value flat = b.reshape(numeric(last), {product(b.shape(last))}), x = numeric(next.get());
  Value first = b.reshape(b.take(flat, b.integers(b.getI32Type(), {0}), 0), {});
  Value same = b.select(b.both(b.equal(first, 1), b.equal(x, 1)), 1, x);
  next.set(isBool(last) ? b.equal(same, 1) : same);
}

/// TensorRT updates a carried value in the buffer that it starts from, even if a reshape of that buffer is
/// still to be read, or the same kernel goes on to compute the update again for another result. It also
/// counts on the host where it can, and may then give a stale count as the loop's result.
template <typename Op> void protectLoop(Op loop) {
  Block &body = loop.getBody().front();
  auto tested = dyn_cast<WhileOp>(loop.getOperation());
  for (auto [position, init] : llvm::enumerate(loop.getInitsMutable())) {
    Value x = init.get(), last = body.getArgument(position);
    OpOperand &next = body.getTerminator()->getOpOperand(position);
    if (!isConstantExpression(x) || !typeOf(x).hasStaticShape())
      copyOpaquely(init);
    bool isCount = !isFloat(x) && countVaryingAxes(x) == 0;
    bool isTested = tested && !tested.getCondition().getArgument(position).use_empty();
    if (!isCount && !isEmpty(x) && !elementOf(x).isInteger(8) &&
        mayBeComputedTwice(last, next.get(), isTested))
      forbidUpdateInPlace(next, last);
    if (isCount && !loop.getResult(position).use_empty())
      copyOpaquely(next);
  }
}

/// TensorRT turns a difference with a constant into a sum, which for the lowest integer always overflows.
void avoidDifferenceWithLowest(ElementwiseOp op) {
  int64_t lowest = llvm::minIntN(op.getType().getElementTypeBitWidth()), highest = -(lowest + 1);
  if (integerOf(op.getRhs()) != lowest || op.getLhs().getType() != op.getType())
    return;
  Builder b(op.getLoc(), op);
  Value x = op.getLhs(), isNegative = b.less(x, 0);
  auto bySign = [&](int64_t step) { return b.select(isNegative, b.scalar(elementOf(x), step), -step); };
  Value first = b.add(x, bySign(highest));
  op.replaceAllUsesWith(b.add(first, bySign(1)));
}

/// Whether `tensor` is linear in the result of a convolution whose channels do not have the label 0.
bool followsConvolution(const Labelled &tensor, int depth = 8) {
  Labelled source = tensor.peeled();
  Operation *op = depth > 0 ? source.value.getDefiningOp() : nullptr;
  if (isa_and_nonnull<ConvolutionOp, DeconvolutionOp>(op))
    return source.labels[1] != 0;
  if (auto reshape = dyn_cast_if_present<ReshapeOp>(op))
    return followsConvolution({reshape.getInput(), Axes(rankOf(reshape.getInput()), Labelled::none)},
                              depth - 1);
  auto binary = dyn_cast_if_present<ElementwiseOp>(op);
  using Kind = ElementwiseKind;
  return binary && llvm::is_contained({Kind::SUM, Kind::SUB, Kind::PROD, Kind::DIV}, binary.getKind()) &&
         llvm::any_of(binary->getOperands(),
                      [&](Value operand) { return followsConvolution(source.operand(operand), depth - 1); });
}

/// TensorRT takes one number for each image, added to a convolution, as its bias for each channel. And its
/// builder crashes as it folds a division by one number, with the ops that follow, into a convolution.
void separateFromConvolution(ElementwiseOp op) {
  bool adds = op.getKind() == ElementwiseKind::SUM || op.getKind() == ElementwiseKind::SUB;
  for (OpOperand &operand : op->getOpOperands()) {
    Value other = op->getOperand(1 - operand.getOperandNumber());
    bool divides = op.getKind() == ElementwiseKind::DIV && operand.getOperandNumber() == 0;
    int64_t varying = countVaryingAxes(other);
    Axes labels = llvm::map_to_vector(extentsOf(other),
                                      [](int64_t extent) { return extent == 1 ? Labelled::none : 0; });
    if (((adds && varying == 1) || (divides && varying == 0)) && followsConvolution({operand.get(), labels}))
      copyOpaquely(operand);
  }
}

bool followsProduct(Value x, int depth = 8) {
  Operation *op = depth > 0 && isFloat(x) ? x.getDefiningOp() : nullptr;
  if (!isa_and_nonnull<ElementwiseOp, UnaryOp, ActivationOp, CastOp, ReshapeOp, TransposeOp>(op))
    return op && isProduct(op);
  return llvm::any_of(op->getOperands(), [&](Value operand) { return followsProduct(operand, depth - 1); });
}

/// Integer arithmetic that TensorRT fuses into a product is done in f32.
void separateFromProduct(CastOp op) {
  if (!isFloat(op) && !isBool(op) && followsProduct(op.getInput()))
    copyOpaquely(op.getInputMutable());
}

bool mayEndInPointwiseOp(Value x) {
  while (isa_and_nonnull<CastOp, ReshapeOp, TransposeOp, ReinterpretOp>(x.getDefiningOp()))
    x = x.getDefiningOp()->getOperand(0);
  if (Operation *producer = x.getDefiningOp())
    return !isa<DequantizeOp>(producer) && !isProduct(producer) && !isConstantExpression(x);
  return !isa<func::FuncOp>(x.getParentBlock()->getParentOp());
}

/// TensorRT takes a product of one term with a constant 0 for 0, even if the other factor is NaN.
bool multiplyOneTerm(MatrixMultiplyOp op) {
  if (extentsOf(op.getLhs())[contractedAxesOf(op)[0]] != 1 ||
      llvm::none_of(op->getOperands(), isConstantExpression))
    return false;
  Builder b(op.getLoc(), op);
  Axes turned = join({axisRange(0, rankOf(op) - 2), rankOf(op) - 1, rankOf(op) - 2});
  Value column = op.getTransposeLhs() ? b.transpose(op.getLhs(), turned) : op.getLhs();
  Value row = op.getTransposeRhs() ? b.transpose(op.getRhs(), turned) : op.getRhs();
  op.replaceAllUsesWith(b.conform(b.mul(column, row), op));
  return true;
}

/// TensorRT pads an odd number of terms with a zero, but does so ahead of the pointwise ops that compute the
/// operands: exp(x) exp(y) gains a term of 1. Padding of our own stays where it is.
void padTerms(MatrixMultiplyOp op) {
  int64_t last = rankOf(op) - 1;
  std::array axes = contractedAxesOf(op);
  int64_t extent = std::max(extentsOf(op.getLhs())[axes[0]], extentsOf(op.getRhs())[axes[1]]);
  bool isEven = llvm::all_of(llvm::zip_equal(op->getOperands(), axes), [](auto pair) {
    auto [operand, axis] = pair;
    return !typeOf(operand).isDynamicDim(axis) && extentsOf(operand)[axis] % 2 == 0;
  });
  if (op->use_empty() || isEven || extent == 1 || isEmpty(op) ||
      llvm::none_of(op->getOperands(), mayEndInPointwiseOp))
    return;
  // Padding would split an attention's kernel. TensorRT's own stops at a softmax, and at a change of layout.
  if (stripCasts(op.getLhs()).getDefiningOp<SoftmaxOp>() &&
      isa_and_nonnull<ReshapeOp, TransposeOp>(stripCasts(op.getRhs()).getDefiningOp()))
    return;
  Builder b(op.getLoc(), op);
  Size terms = ShapedType::isDynamic(extent) ? b.size(op.getLhs(), axes[0]) : extent,
       padded = (terms + 1) / 2 * 2;
  for (auto [operand, axis] : llvm::zip_equal(op->getOpOperands(), axes)) {
    Value x = operand.get();
    Shape shape = b.shape(x);
    shape[axis] = padded;
    operand.set(
        b.slice(x, Shape(last + 1), shape, Axes(last + 1, 1), SliceMode::FILL, b.scalar(elementOf(x), 0)));
  }
}

} // namespace

void avoidMiscompiles(func::FuncOp function) {
  function.walk([](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<WhileOp, ForOp>([](auto loop) { protectLoop(loop); })
        .Case([](MatrixMultiplyOp product) {
          if (!multiplyOneTerm(product))
            padTerms(product);
        })
        .Case([](CastOp cast) { separateFromProduct(cast); })
        .Case([](ElementwiseOp binary) {
          if (isFloat(binary))
            separateFromConvolution(binary);
          else if (binary.getKind() == ElementwiseKind::SUB)
            avoidDifferenceWithLowest(binary);
        });
  });
}

} // namespace mlir::trt
