// Lets users keep ops out of the passes that lower precision.

#pragma once

#include "../Locations.h"
#include "mlir/IR/Operation.h"

namespace mlir::trt {

/// Whether one of `pins` is the name of `op` or says where it comes from.
inline bool isPinned(Operation *op, ArrayRef<std::string> pins) {
  return llvm::any_of(
      pins, [&](StringRef pin) { return op->getName().getStringRef() == pin || isAt(op->getLoc(), pin); });
}

} // namespace mlir::trt
