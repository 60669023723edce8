// The workarounds for matrix products and convolutions: see Workarounds.h.

#include "../Labels.h"
#include "Workarounds.h"

namespace mlir::trt {
namespace {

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
    bool isExposed = (adds && varying == 1 && needsWorkaround(op, "image-bias")) ||
                     (divides && varying == 0 && needsWorkaround(op, "divided-convolutions"));
    if (isExposed && followsConvolution({operand.get(), labels}))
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

/// TensorRT merges the batch dimensions of a transposed operand without a copy, also where the product before
/// it has merged them otherwise.
void separateProducts(MatrixMultiplyOp op) {
  ArrayRef<int64_t> batch = extentsOf(op.getLhs()).drop_back(2);
  if (op.getTransposeLhs() && batch.size() - llvm::count(batch, 1) > 1 && followsProduct(op.getLhs()))
    copyOpaquely(op.getLhsMutable());
}

bool mayEndInPointwiseOp(Value x) {
  while (isa_and_nonnull<CastOp, ReshapeOp, TransposeOp, ReinterpretOp>(x.getDefiningOp()))
    x = x.getDefiningOp()->getOperand(0);
  if (Operation *producer = x.getDefiningOp())
    return !isa<DequantizeOp>(producer) && !isProduct(producer) && !isStoredConstant(x);
  return !isa<func::FuncOp>(x.getParentBlock()->getParentOp());
}

/// TensorRT takes a product of one term with a constant 0 for 0, even if the other factor is NaN.
bool multiplyOneTerm(MatrixMultiplyOp op) {
  if (extentsOf(op.getLhs())[contractedAxesOf(op)[0]] != 1 ||
      llvm::none_of(op->getOperands(), isConstantExpression))
    return false;
  Builder b(op.getLoc(), op);
  Value column = op.getTransposeLhs() ? transposeMatrices(b, op.getLhs()) : op.getLhs();
  Value row = op.getTransposeRhs() ? transposeMatrices(b, op.getRhs()) : op.getRhs();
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

void protectProducts(func::FuncOp function) {
  function.walk([](MatrixMultiplyOp product) {
    if (needsWorkaround(product, "one-term-products") && multiplyOneTerm(product))
      return;
    if (needsWorkaround(product, "transposed-batches"))
      separateProducts(product);
    if (needsWorkaround(product, "odd-terms"))
      padTerms(product);
  });
  if (needsWorkaround(function, "integers-after-products"))
    function.walk(separateFromProduct);
  function.walk([](ElementwiseOp binary) {
    if (isFloat(binary))
      separateFromConvolution(binary);
  });
}

} // namespace mlir::trt
