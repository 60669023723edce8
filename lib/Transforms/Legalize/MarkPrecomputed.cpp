// The trt-mark-precomputed pass.

#include "../Rewriting.h"

namespace mlir::trt {

#define GEN_PASS_DEF_MARKPRECOMPUTED
#include "stablehlo-trt/Passes.h.inc"

namespace {

/// A value of this many bytes may be stored, however small the constants that it comes from.
constexpr int64_t freelyStoredBytes = 1 << 16;
/// One of this many may be computed on the way to a stored one.
constexpr int64_t freelyComputedBytes = 1 << 24;

int64_t bytesOf(Value value) {
  return typeOf(value).getNumElements() *
         static_cast<int64_t>(llvm::divideCeil(typeOf(value).getElementTypeBitWidth(), 8));
}

struct MarkPrecomputed : impl::MarkPrecomputedBase<MarkPrecomputed> {
  void runOnOperation() override {
    // For each op that can be evaluated, the size of the largest constant behind it.
    llvm::MapVector<Operation *, int64_t> sources;
    getOperation().walk([&](Operation *op) {
      // TensorRT has no 8-bit constants, and must see quantization to fuse it.
      if (!isa_and_nonnull<TRTDialect>(op->getDialect()) || op->getNumRegions() || op->getNumResults() == 0 ||
          isa<ReinterpretOp, IdentityOp>(op))
        return;
      Value result = op->getResult(0);
      if (!typeOf(result).hasStaticShape() || typeOf(result).getElementTypeBitWidth() == 8)
        return;
      int64_t largest = isa<ConstantOp>(op) ? bytesOf(result) : 0;
      for (Value operand : op->getOperands()) {
        if (!sources.contains(operand.getDefiningOp()))
          return;
        int64_t bytes = sources[operand.getDefiningOp()];
        largest = isa<ConcatenationOp>(op) ? largest + bytes : std::max(largest, bytes);
      }
      if (bytesOf(result) <= std::max(2 * largest, freelyComputedBytes))
        sources[op] = largest;
    });

    auto mark = StringAttr::get(&getContext(), "precompute");
    for (auto [op, largest] : llvm::reverse(sources)) {
      Value result = op->getResult(0);
      // The cast in front of a product is how TensorRT knows that its weights are f16.
      bool widens = isa<CastOp>(op) && elementOf(op->getOperand(0)).isF16() && elementOf(result).isF32() &&
                    rankOf(result) > 1;
      bool isWorthStoring = !widens && bytesOf(result) <= std::max(largest, freelyStoredBytes);
      bool isNeeded = llvm::any_of(op->getUsers(), [&](Operation *user) { return user->hasAttr(mark); });
      if (!isa<ConstantOp>(op) && (isWorthStoring || isNeeded))
        op->setAttr(mark, UnitAttr::get(&getContext()));
    }
  }
};

} // namespace
} // namespace mlir::trt
