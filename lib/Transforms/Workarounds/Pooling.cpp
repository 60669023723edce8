// The workaround for wide pooling windows: see Workarounds.h.
//
// A pooling in two dimensions reads out of bounds if its window is more than 256 wide. Its height has no such
// limit, so a wide window is pooled over the transposed image.

#include "Workarounds.h"

namespace mlir::trt {
namespace {

constexpr int64_t maxWidth = 256;

/// Pools the height of `image` as `op` pools its dimension `axis`.
Value poolHeight(Builder &b, PoolingOp op, Value image, int64_t axis) {
  Axes window{op.getWindow()[axis], 1}, stride{op.getStride()[axis], 1};
  if (allEqual(window, 1) && allEqual(stride, 1))
    return image;
  return b.create<PoolingOp>(op.getKind(), image, window, stride, Axes{op.getPre()[axis], 0},
                             Axes{op.getPost()[axis], 0}, op.getKeepNan());
}

} // namespace

void turnWidePoolings(func::FuncOp function) {
  function.walk([](PoolingOp op) {
    if (op.getWindow().size() != 2 || op.getWindow()[1] <= maxWidth)
      return;
    Builder b(op.getLoc(), op);
    Axes turn{0, 1, 3, 2};
    Value turned = b.transpose(poolHeight(b, op, op.getInput(), 0), turn);
    op.replaceAllUsesWith(b.conform(b.transpose(poolHeight(b, op, turned, 1), turn), op));
    op.erase();
  });
}

} // namespace mlir::trt
