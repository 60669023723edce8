// The trt-rewrite-convolutions pass.

#include "../Workarounds/Workarounds.h"
#include "ConvolutionForms.h"
#include "stablehlo-trt/Forms.h"

namespace mlir::trt {

#define GEN_PASS_DEF_REWRITECONVOLUTIONS
#include "stablehlo-trt/Passes.h.inc"

namespace {

/// Bounds on the copy of the input that a product needs. Below the first, it is faster than even an f16
/// convolution. Past the second it leaves the GPU's cache, which few outputs do not make up for.
constexpr int64_t smallPatchElements = 1 << 22, cachedPatchElements = 1 << 24, maxPatchElements = 1 << 27;
constexpr int64_t fewOutputs = 64;
/// From this size of the input on, a sum of taps beats the layer with its two changes of layout, if it reads
/// no element more often than that.
constexpr int64_t leastSummedElements = 1 << 20, mostReads = 9;
/// The positions of what is gathered are in the plan, and must fit an i32 when several are added.
constexpr int64_t mostGatheredPositions = 1 << 21, mostGatheredFrom = 1 << 28;

bool isDepthwise(ConvolutionOp op) {
  auto groups = static_cast<int64_t>(op.getGroups());
  return groups > 1 && extentsOf(op.getInput())[1] == groups && extentsOf(op)[1] == groups;
}

StringRef formOfConvolution(ConvolutionOp op) {
  return formOf(op, isDepthwise(op) ? "depthwise" : "convolutions");
}

bool isStatic(ConvolutionOp op) {
  return op.getType().hasStaticShape() && typeOf(op.getInput()).hasStaticShape();
}

bool mustBeLayer(ConvolutionOp op) {
  return elementOf(op).isF32() || formOfConvolution(op).ends_with("layers");
}

int64_t countPatchElements(ConvolutionOp op, const Window &window) {
  return op.getType().getNumElements() / extentsOf(op)[1] * window.numTaps() * extentsOf(op.getInput())[1];
}

bool mayCopyPatches(ConvolutionOp op, const Window &window) {
  return !mustBeLayer(op) && isStatic(op) && countPatchElements(op, window) <= maxPatchElements;
}

/// `perTap` positions are needed for each tap at each place.
bool mayGather(ConvolutionOp op, const Window &window, int64_t perTap) {
  return mayCopyPatches(op, window) && typeOf(op.getInput()).getNumElements() <= mostGatheredFrom &&
         perTap * window.numTaps() * ShapedType::getNumElements(window.places) <= mostGatheredPositions;
}

struct RewriteConvolutions : impl::RewriteConvolutionsBase<RewriteConvolutions> {
  using Base::Base;

  bool wouldUseTF32(ConvolutionOp op) {
    return elementOf(op).isF16() && op.getPrecision() != Precision::NATIVE && !f16Accumulation;
  }

  bool isFasterAsProduct(ConvolutionOp op, const Window &window) {
    if (mustBeLayer(op))
      return false;
    if (window.numTaps() == 1 && allEqual(op.getStride(), 1) &&
        allEqual(join({op.getPre(), op.getPost()}), 0))
      return true;
    if (ShapedType::isDynamicShape(window.places) || window.numTaps() > mostSlicedTaps)
      return false;
    if (window.numTaps() == 1 || !op.getType().hasStaticShape())
      return window.numTaps() == 1;
    int64_t most = formOfConvolution(op) == "products" ? 2 * maxPatchElements
                   : !wouldUseTF32(op)                 ? smallPatchElements
                   : extentsOf(op)[1] <= fewOutputs    ? cachedPatchElements
                                                       : maxPatchElements;
    return countPatchElements(op, window) <= most;
  }

  /// TensorRT has fast kernels for small windows over groups of 16 or 32 channels.
  bool isFasterAsProducts(ConvolutionOp op, const Window &window) {
    if (!wouldUseTF32(op) || window.numTaps() == 1)
      return false;
    return window.numTaps() > mostSlicedTaps
               ? mayGather(op, window, 1)
               : mayCopyPatches(op, window) && !llvm::is_contained({16, 32}, extentsOf(op.getKernel())[1]);
  }

  static bool isFasterAsTaps(ConvolutionOp op, const Window &window) {
    StringRef form = formOfConvolution(op);
    if (!form.empty())
      return form == "taps" && window.numTaps() <= 49;
    return isStatic(op) &&
           window.numTaps() <=
               std::min(mostSlicedTaps, mostReads * ShapedType::getNumElements(window.stride)) &&
           typeOf(op.getInput()).getNumElements() >= leastSummedElements;
  }

  /// The result in its new form, or as it is.
  Value rewrite(ConvolutionOp op, bool mayStack = true) {
    auto isQuantized = [](Value x) { return stripCasts(x).getDefiningOp<DequantizeOp>(); };
    int64_t channels = extentsOf(op.getInput())[1];
    bool isGrouped = op.getGroups() != 1;
    if (isEmpty(op) || isEmpty(op.getInput()) || channels < 0 ||
        (llvm::any_of(op.getOperands(), isQuantized) && (!isGrouped || op.getType().hasStaticShape())))
      return op;
    Builder b(op.getLoc(), op);
    Window window{1,
                  extentsOf(op.getKernel()).drop_front(2),
                  op.getStride(),
                  op.getDilation(),
                  op.getPre(),
                  extentsOf(op).drop_front(2)};
    bool hasRows =
        window.extents.back() > 1 && window.places.back() > 0 && extentsOf(op.getInput()).back() > 0;
    // With few outputs as well, the convolution is too small for its copy to pay. What follows the first
    // convolution is mostly a pooling, which would cut a stack of images again.
    if (!isGrouped && channels <= channelAlignment / 2 && hasRows && extentsOf(op)[1] >= 2 * channelAlignment)
      return mayGather(op, window, channels) ? multiplyGatheredPatches(b, op, window)
                                             : rewrite(foldRowIntoChannels(b, op), /*mayStack=*/false);
    if (needsAlignment(op))
      return alignChannels(b, op, [&](ConvolutionOp padded) { return rewrite(padded, mayStack); });
    bool hasTaps =
        !elementOf(op).isF32() && !ShapedType::isDynamicShape(window.places) && window.numTaps() > 1;
    if (isDepthwise(op))
      return hasTaps && isFasterAsTaps(op, window) ? sumTaps(b, op, window) : op.getResult();
    if (isGrouped)
      return isFasterAsProducts(op, window) ? multiplyPatchesOfGroups(b, op, window) : op.getResult();
    if (hasTaps && formOfConvolution(op) == "shifted-sums" && window.numTaps() <= mostSlicedTaps &&
        allEqual(op.getStride(), 1) && 2 * extentsOf(op)[1] <= channels)
      return sumShiftedProducts(b, op, window);
    return isFasterAsProduct(op, window) ? multiplyPatches(b, op, window, mayStack) : op.getResult();
  }

  void runOnOperation() override {
    getOperation().walk([&](ConvolutionOp op) {
      if (op.getPrecision() == Precision::WIDE && formOfConvolution(op).starts_with("f16"))
        op.setPrecision(Precision::NATIVE);
      if (Value replacement = rewrite(op); replacement != op.getResult()) {
        op.replaceAllUsesWith(Builder(op.getLoc(), op).conform(replacement, op));
        op.erase();
      }
    });
  }
};

} // namespace
} // namespace mlir::trt
