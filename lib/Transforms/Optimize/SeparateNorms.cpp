// The trt-separate-norms pass.

#include "../Rewriting.h"
#include "../Workarounds/Workarounds.h"

namespace mlir::trt {

#define GEN_PASS_DEF_SEPARATENORMS
#include "stablehlo-trt/Passes.h.inc"

namespace {

/// A smaller tensor is not worth two more kernels.
constexpr int64_t leastStoredElements = 1 << 18;

/// normalization(reshape(transpose(concatenation))) -> the same, with the concatenation stored
void separateFromJoin(NormalizationOp op) {
  auto grouping = stripCasts(op.getInput()).getDefiningOp<ReshapeOp>();
  auto transpose = grouping ? grouping.getInput().getDefiningOp<TransposeOp>() : TransposeOp();
  auto joined = transpose ? transpose.getInput().getDefiningOp<ConcatenationOp>() : ConcatenationOp();
  if (!joined || !typeOf(joined).hasStaticShape() || typeOf(joined).getNumElements() < leastStoredElements)
    return;
  int64_t last = rankOf(joined) - 1;
  if (joined.getAxisAttr().getInt() == last && transpose.getPermutation().back() != last)
    store(joined);
}

struct SeparateNorms : impl::SeparateNormsBase<SeparateNorms> {
  void runOnOperation() override { getOperation().walk(separateFromJoin); }
};

} // namespace
} // namespace mlir::trt
