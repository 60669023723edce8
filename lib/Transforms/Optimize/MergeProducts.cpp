// The trt-merge-products pass.

#include "../Rewriting.h"
#include "stablehlo-trt/Forms.h"

namespace mlir::trt {

#define GEN_PASS_DEF_MERGEPRODUCTS
#include "stablehlo-trt/Passes.h.inc"

namespace {

/// `x weights`, split into heads, with a constant bias before or after the split, or with none.
struct Projection {
  explicit Projection(MatrixMultiplyOp product) : product(product), result(product) {
    takeBias(1);
    split = onlyUserOf<ReshapeOp>(result);
    if (!split || rankOf(split) < 2)
      return;
    result = split;
    ArrayRef<int64_t> heads = extentsOf(split).take_back(2);
    if (!ShapedType::isDynamicShape(heads) && heads[0] * heads[1] == width())
      headWidth = heads[1];
    if (headWidth && !bias)
      takeBias(2);
  }

  /// Takes in the sum with a constant that has one number for each column, in its last `rank` dimensions.
  void takeBias(size_t rank) {
    auto sum = onlyUserOf<ElementwiseOp>(result);
    Value other = sum ? sum->getOperand(sum.getLhs() == result) : Value();
    if (sum && sum.getKind() == ElementwiseKind::SUM && isConstantExpression(other) &&
        extentsOf(other).take_back(rank) == extentsOf(result).take_back(rank) &&
        allEqual(extentsOf(other).drop_back(rank), 1)) {
      bias = other;
      biased = sum;
      result = sum;
    }
  }

  int64_t width() const { return extentsOf(product->getResult(0)).back(); }

  MatrixMultiplyOp product;
  ReshapeOp split;
  ElementwiseOp biased;
  Value bias, result;
  /// 0 if the product is not split into heads.
  int64_t headWidth = 0;
};

/// Moves the ops that compute `constant` in front of `before`, where they are not already.
void hoist(Value constant, Operation *before) {
  Operation *op = constant.getDefiningOp();
  if (op->getBlock() != before->getBlock() || op->isBeforeInBlock(before))
    return;
  for (Value operand : op->getOperands())
    hoist(operand, before);
  op->moveBefore(before);
}

/// The slices come after the split: TensorRT would take slices of the columns back into separate products.
void merge(ArrayRef<Projection> layers) {
  MatrixMultiplyOp first = layers.front().product;
  bool hasBias = llvm::all_of(layers, [](const Projection &layer) { return static_cast<bool>(layer.bias); });
  int64_t last = rankOf(first) - 1, headWidth = layers.front().headWidth, start = 0;
  Builder b(
      FusedLoc::get(first.getContext(),
                    llvm::map_to_vector(layers, [](Projection layer) { return layer.product.getLoc(); })),
      first);
  Values weights, biases;
  for (Projection layer : layers) {
    weights.push_back(layer.product.getRhs());
    hoist(weights.back(), first);
    if (hasBias) {
      hoist(layer.bias, first);
      biases.push_back(b.reshape(layer.bias, {layer.width()}));
    }
  }
  Value wide =
      b.create<MatrixMultiplyOp>(first.getLhs(), b.concatenate(weights, last - first.getTransposeRhs()),
                                 first.getTransposeLhs(), first.getTransposeRhs(), first.getPrecision());
  Shape shape = b.shape(wide);
  shape.back() = shape.back() / headWidth;
  shape.push_back(headWidth);
  Value heads = b.reshape(hasBias ? b.add(wide, b.concatenate(biases, 0)) : wide, shape);

  for (Projection layer : layers) {
    Value part = b.sliceAxis(heads, last, start, layer.width() / headWidth);
    start += layer.width() / headWidth;
    if (hasBias)
      layer.biased.replaceAllUsesWith(layer.biased->getOperand(layer.biased.getLhs() == layer.bias));
    Shape columns(shape.begin(), shape.end() - 1);
    columns.back() = layer.width();
    // `canonicalize` joins this reshape with the split.
    layer.product.replaceAllUsesWith(b.conform(b.reshape(part, columns), layer.product));
  }
}

struct MergeProducts : impl::MergeProductsBase<MergeProducts> {
  void runOnOperation() override {
    llvm::MapVector<std::tuple<Block *, Value, Attribute, int64_t>, SmallVector<Projection>> groups;
    getOperation().walk([&](MatrixMultiplyOp op) {
      if (!hasPlainWeights(op) || op->hasAttr(apartAttrName) ||
          !llvm::is_contained({"", "merged"}, formOf(op, "projections")))
        return;
      if (Projection layer(op); layer.headWidth > 1)
        groups[{op->getBlock(), op.getLhs(), op->getAttrDictionary(), layer.headWidth}].push_back(layer);
    });
    // A vector that only gains dimensions, to be added to an image, looks like one head. As a slice, it would
    // draw the image's transpose into the kernel of the next norm.
    auto hasHeads = [](const Projection &layer) { return layer.width() > layer.headWidth; };
    for (ArrayRef<Projection> layers : llvm::make_second_range(groups))
      if (layers.size() > 1 && llvm::any_of(layers, hasHeads))
        merge(layers);
  }
};

} // namespace
} // namespace mlir::trt
