// The trt-merge-products pass.

#include "Rewriting.h"

namespace mlir::trt {

#define GEN_PASS_DEF_MERGEPRODUCTS
#include "stablehlo-trt/Passes.h.inc"

namespace {

/// Up to this many rows, launching a product costs more than what follows it gains by being fused in.
constexpr int64_t fewRows = 512;

/// `x weights`, and the sum that adds a constant bias to it, if that is its only use.
struct Dense {
  explicit Dense(MatrixMultiplyOp product) : product(product) {
    auto sum = product->hasOneUse() ? dyn_cast<ElementwiseOp>(*product->user_begin()) : nullptr;
    if (!sum || sum.getKind() != ElementwiseKind::SUM || sum->getBlock() != product->getBlock())
      return;
    Value other = sum->getOperand(sum.getLhs() == product);
    if (isConstantExpression(other) && extentsOf(other).back() == width() &&
        allEqual(extentsOf(other).drop_back(), 1)) {
      bias = other;
      biased = sum;
    }
  }

  int64_t width() const { return extentsOf(product->getResult(0)).back(); }

  MatrixMultiplyOp product;
  ElementwiseOp biased;
  Value bias;
};

bool isMergeable(MatrixMultiplyOp op) {
  Value weights = op.getRhs();
  return isConstantExpression(weights) && !isConstantExpression(op.getLhs()) && !isEmpty(op) &&
         typeOf(weights).hasStaticShape() && allEqual(extentsOf(weights).drop_back(2), 1) &&
         !stripCasts(weights).getDefiningOp<DequantizeOp>();
}

/// Moves the ops that compute `constant` in front of `before`, where they are not already.
void hoist(Value constant, Operation *before) {
  Operation *op = constant.getDefiningOp();
  if (op->getBlock() != before->getBlock() || op->isBeforeInBlock(before))
    return;
  for (Value operand : op->getOperands())
    hoist(operand, before);
  op->moveBefore(before);
}

void merge(ArrayRef<Dense> layers) {
  MatrixMultiplyOp first = layers.front().product;
  bool hasBias = llvm::all_of(layers, [](const Dense &layer) { return static_cast<bool>(layer.bias); });
  SmallVector<Location> places;
  Values weights, biases;
  for (Dense layer : layers) {
    places.push_back(layer.product.getLoc());
    weights.push_back(layer.product.getRhs());
    if (hasBias)
      biases.push_back(layer.bias);
  }
  for (Value constant : llvm::concat<Value>(weights, biases))
    hoist(constant, first);

  Builder b(FusedLoc::get(first.getContext(), places), first);
  int64_t last = rankOf(first) - 1, start = 0;
  Value wide =
      b.create<MatrixMultiplyOp>(first.getLhs(), b.concatenate(weights, last - first.getTransposeRhs()),
                                 first.getTransposeLhs(), first.getTransposeRhs(), first.getPrecision());
  if (hasBias)
    wide = b.add(wide, b.concatenate(biases, last));
  for (Dense layer : layers) {
    Value old = hasBias ? layer.biased.getResult() : layer.product.getResult();
    old.replaceAllUsesWith(b.conform(b.sliceAxis(wide, last, start, layer.width()), old));
    start += layer.width();
  }
}

struct MergeProducts : impl::MergeProductsBase<MergeProducts> {
  void runOnOperation() override {
    llvm::MapVector<std::tuple<Block *, Value, Attribute>, SmallVector<Dense>> groups;
    getOperation().walk([&](MatrixMultiplyOp op) {
      if (isMergeable(op))
        groups[{op->getBlock(), op.getLhs(), op->getAttrDictionary()}].emplace_back(op);
    });
    for (ArrayRef<Dense> layers : llvm::make_second_range(groups)) {
      ArrayRef<int64_t> rows = extentsOf(layers.front().product->getResult(0)).drop_back();
      bool isSmall = !ShapedType::isDynamicShape(rows) && ShapedType::getNumElements(rows) <= fewRows;
      if (layers.size() >= (isSmall ? 2 : 3))
        merge(layers);
    }
  }
};

} // namespace
} // namespace mlir::trt
