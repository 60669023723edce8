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

/// TensorRT updates a carried value in the buffer that it starts from, even if a reshape of that buffer is
/// still to be read. It also counts on the host where it can, and may give the loop a stale count as result.
template <typename Op> void protectLoop(Op loop) {
  Operation *yield = loop.getBody().front().getTerminator();
  for (auto [position, init] : llvm::enumerate(loop.getInitsMutable())) {
    Value x = init.get();
    if (!isConstantExpression(x) || !typeOf(x).hasStaticShape())
      copyOpaquely(init);
    if (!isFloat(x) && countVaryingAxes(x) == 0 && !loop.getResult(position).use_empty())
      copyOpaquely(yield->getOpOperand(position));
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

bool mayEndInPointwiseOp(Value x) {
  while (isa_and_nonnull<CastOp, ReshapeOp, TransposeOp, ReinterpretOp>(x.getDefiningOp()))
    x = x.getDefiningOp()->getOperand(0);
  if (Operation *producer = x.getDefiningOp())
    return !isa<DequantizeOp>(producer) && !isProduct(producer) && !isConstantExpression(x);
  return !isa<func::FuncOp>(x.getParentBlock()->getParentOp());
}

/// TensorRT pads an odd number of terms with a zero, but does so ahead of the pointwise ops that compute the
/// operands: exp(x) exp(y) gains a term of 1. Padding of our own stays where it is.
void padTerms(MatrixMultiplyOp op) {
  int64_t last = rankOf(op) - 1;
  std::array axes{last - op.getTransposeLhs(), last - !op.getTransposeRhs()};
  int64_t extent = std::max(extentsOf(op.getLhs())[axes[0]], extentsOf(op.getRhs())[axes[1]]);
  bool isEven = llvm::all_of(llvm::zip_equal(op->getOperands(), axes), [](auto pair) {
    auto [operand, axis] = pair;
    return !typeOf(operand).isDynamicDim(axis) && extentsOf(operand)[axis] % 2 == 0;
  });
  if (isEven || extent == 1 || isEmpty(op) || llvm::none_of(op->getOperands(), mayEndInPointwiseOp))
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
        .Case([](MatrixMultiplyOp product) { padTerms(product); })
        .Case([](ElementwiseOp binary) {
          if (isFloat(binary))
            separateFromConvolution(binary);
          else if (binary.getKind() == ElementwiseKind::SUB)
            avoidDifferenceWithLowest(binary);
        });
  });
}

} // namespace mlir::trt
