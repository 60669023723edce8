// What avoids the faults of TensorRT. lib/Transforms/Workarounds/Table.cpp lists it all.

#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/PatternMatch.h"
#include "stablehlo-trt/Target.h"

namespace mlir::trt {

/// For each edition, the first version that does without a workaround, if one is known.
struct Versions {
  std::optional<llvm::VersionTuple> rtxBefore, fullBefore;

  bool contains(const Target &target) const {
    const std::optional<llvm::VersionTuple> &end = target.isRtx ? rtxBefore : fullBefore;
    return !end || target.version < *end;
  }
};

/// The passes that apply workarounds from the table: `trt-legalize` and `trt-spell-layers`.
enum class Stage : uint8_t { Legalize, SpellLayers };

struct Workaround {
  StringLiteral name;
  Versions versions;
  StringLiteral fault, remedy;
  /// Neighbours that share a function get one call, in which it asks `needsWorkaround` for each. So does the
  /// code that applies a workaround without a function.
  void (*apply)(func::FuncOp) = nullptr;
  Stage stage = Stage::Legalize;

  bool isNeeded(const Target &target) const { return versions.contains(target) && !target.disables(name); }
};

ArrayRef<Workaround> allWorkarounds();
/// Null if there is none of this name.
const Workaround *findWorkaround(StringRef name);
/// Whether the target of the module around `op` has this fault, and the workaround is not switched off.
bool needsWorkaround(Operation *op, StringRef name);
/// Nothing that simplifies may run afterwards, since it would undo them.
void applyWorkarounds(func::FuncOp function, Stage stage);

/// Those that are part of the dialect's canonical form.
void addConditionalWorkarounds(RewritePatternSet &patterns);

/// Whether the convolution `source` may become a deconvolution of `x` by `kernel`, which is [out, in,
/// window...].
bool mayDeconvolve(Operation *source, Value x, Value kernel, ArrayRef<int64_t> stride, int64_t groups);
/// Whether `source` may become a deconvolution of this type.
bool mayDeconvolveIn(Operation *source, Type element);

} // namespace mlir::trt
