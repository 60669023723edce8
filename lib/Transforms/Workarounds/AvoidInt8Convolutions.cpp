// The trt-avoid-int8-convolutions pass.

#include "Workarounds.h"

namespace mlir::trt {

#define GEN_PASS_DEF_AVOIDINT8CONVOLUTIONS
#include "stablehlo-trt/Passes.h.inc"

namespace {

/// Whether a convolution reads `value`, perhaps after ops that TensorRT moves a dequantization past.
bool reachesConvolution(Value value) {
  return llvm::any_of(value.getUsers(), [](Operation *user) {
    bool commutes = isa<ReshapeOp, TransposeOp, SliceOp, ConcatenationOp, ResizeOp, PoolingOp, GatherOp,
                        ActivationOp, CastOp, IdentityOp>(user);
    return isa<ConvolutionOp, DeconvolutionOp>(user) || (commutes && reachesConvolution(user->getResult(0)));
  });
}

struct AvoidInt8Convolutions : impl::AvoidInt8ConvolutionsBase<AvoidInt8Convolutions> {
  /// dequantize(codes, s) -> cast(codes) * s
  void runOnOperation() override {
    if (!needsWorkaround(getOperation(), "int8-convolutions"))
      return;
    getOperation().walk([](DequantizeOp op) {
      if (op.getAxis() || !elementOf(op.getInput()).isInteger(8) || !reachesConvolution(op))
        return;
      Builder b(op.getLoc(), op);
      op.replaceAllUsesWith(b.mul(b.cast(op.getInput(), elementOf(op)), op.getScale()));
      op.erase();
    });
  }
};

} // namespace
} // namespace mlir::trt
