// The TensorRT that a module is compiled for.

#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "stablehlo-trt/Dialect/TRT/TRT.h"
#include "llvm/Support/VersionTuple.h"

namespace mlir::trt {

/// On a module: a dictionary with `edition` ("rtx" or "full"), `version`, `max_rank`, `max_top_k`, `types`
/// and `disabled_workarounds`. What it leaves out is as for TensorRT-RTX 1.6.
constexpr StringLiteral targetAttrName = "trt.target";

struct Target {
  /// That of the module around `op`.
  static Target of(Operation *op);

  bool has(Type element) const { return !types || llvm::is_contained(types, TypeAttr::get(element)); }
  bool disables(StringRef workaround) const;

  bool isRtx = true;
  llvm::VersionTuple version{1, 6};
  /// A target can only lower the dialect's own limits.
  int64_t maxRank = trt::maxRank, maxTopK = TopKOp::maxK;
  ArrayAttr types, disabledWorkarounds;
};

/// Reports an entry of the module's target that is unknown or malformed.
LogicalResult verifyTarget(ModuleOp module);

} // namespace mlir::trt
