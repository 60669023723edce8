// The workaround for scatters of dynamic shape: see Workarounds.h.
//
// Such a kernel is launched with a thread for each element of the table, where it needs one for each element
// of the updates. Those past the last thread are lost.

#include "Workarounds.h"

namespace mlir::trt {

void lengthenScatteredTables(func::FuncOp function) {
  function.walk([](ScatterOp op) {
    Value table = op.getInput();
    if (typeOf(table).hasStaticShape() && typeOf(op.getUpdates()).hasStaticShape())
      return;
    Builder b(op.getLoc(), op);
    Size rows = b.size(table, 0), count = b.size(op.getUpdates(), 0);
    Shape none(rankOf(table)), extra(none);
    extra[0] = atLeast(count - rows, 0);
    if (count.is(1) || extra[0].is(0))
      return;
    Value longer = b.pad(table, b.scalar(elementOf(table), 0), none, extra);
    Value written = b.create<ScatterOp>(longer, op.getIndices(), op.getUpdates());
    op.replaceAllUsesWith(b.conform(b.sliceAxis(written, 0, 0, rows), op));
    op.erase();
  });
}

} // namespace mlir::trt
