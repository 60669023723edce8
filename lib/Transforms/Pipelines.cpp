// Registers the passes, and the pipelines that the compiler is made of.

#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "stablehlo-trt/Passes.h"

namespace mlir::trt {
namespace {

#define GEN_PASS_REGISTRATION
#include "stablehlo-trt/Passes.h.inc"

struct OptimizeOptions : PassPipelineOptions<OptimizeOptions> {
  Option<bool> highestPrecision{*this, "highest-precision", llvm::cl::desc("Never rounds f32 to TF32")};
};

struct FinalizeOptions : PassPipelineOptions<FinalizeOptions> {
  Option<bool> assumeFinite{*this, "assume-finite", llvm::cl::desc("Adds no NaN guards")};
  Option<bool> f16Accumulation{*this, "f16-accumulation",
                               llvm::cl::desc("Lets f16 products accumulate in f16")};
};

void cleanUp(OpPassManager &passes) {
  passes.addPass(createCanonicalizerPass());
  passes.addPass(createCSEPass());
}

void optimize(OpPassManager &passes, const OptimizeOptions &options) {
  cleanUp(passes);
  passes.addPass(createSinkLayout());
  cleanUp(passes);
  passes.addPass(createRaise({options.highestPrecision}));
  passes.addPass(createFoldIntoWeights());
  passes.addPass(createSinkLayout());
  cleanUp(passes);
}

void finalize(OpPassManager &passes, const FinalizeOptions &options) {
  passes.addPass(createGuardNans({options.assumeFinite}));
  passes.addPass(createRewriteConvolutions({options.f16Accumulation}));
  passes.addPass(createSinkLayout());
  passes.addPass(createSplitProducts());
  cleanUp(passes);
  passes.addPass(createLegalize());
  passes.addPass(createWidenAccumulation({options.f16Accumulation}));
  passes.addPass(createMarkPrecomputed());
}

} // namespace

void registerPasses() {
  registerCorePasses();
  registerCanonicalizerPass();
  registerCSEPass();
  registerSymbolDCEPass();
  PassPipelineRegistration<OptimizeOptions>(
      "trt-optimize",
      "Simplifies layouts, raises whole layers and folds into weights; takes highest-precision", optimize);
  PassPipelineRegistration<FinalizeOptions>(
      "trt-finalize",
      "Adds guards and leaves one op for each layer; takes assume-finite and f16-accumulation", finalize);
}

} // namespace mlir::trt
