// The trt-turn-codes pass.

#include "../Rewriting.h"

namespace mlir::trt {

#define GEN_PASS_DEF_TURNCODES
#include "stablehlo-trt/Passes.h.inc"

namespace {

/// dequantize(x) dequantize(quantize(w)) -> dequantize(x) dequantize(quantize(wᵀ))ᵀ
void turn(MatrixMultiplyOp product) {
  auto weights = product.getRhs().getDefiningOp<DequantizeOp>();
  auto codes = weights ? weights.getInput().getDefiningOp<QuantizeOp>() : nullptr;
  if (!codes || codes->hasAttr("stored") || product.getTransposeRhs() ||
      !dequantizationOf(product.getLhs()) || !isConstantExpression(codes.getInput()) ||
      typeOf(codes).getElementTypeBitWidth() != 8)
    return;
  Builder b(product.getLoc(), product);
  int64_t last = rankOf(product) - 1;
  auto turned = [&](IntegerAttr axis) {
    return axis && axis.getInt() >= last - 1 ? b.getI64IntegerAttr(2 * last - 1 - axis.getInt()) : axis;
  };
  Value matrix = transposeMatrices(b, codes.getInput());
  Value turnedCodes = b.create<QuantizeOp>(typeOf(matrix).clone(elementOf(codes)), matrix, codes.getScale(),
                                           turned(codes.getAxisAttr()));
  product.getRhsMutable().assign(b.create<DequantizeOp>(typeOf(matrix).clone(elementOf(weights)), turnedCodes,
                                                        weights.getScale(), turned(weights.getAxisAttr())));
  product.setTransposeRhs(true);
}

struct TurnCodes : impl::TurnCodesBase<TurnCodes> {
  void runOnOperation() override { getOperation().walk(turn); }
};

} // namespace
} // namespace mlir::trt
