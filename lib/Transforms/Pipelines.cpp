// Registers the passes, and the pipelines that the compiler is made of.

#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "stablehlo-trt/Forms.h"
#include "stablehlo-trt/Passes.h"

namespace mlir::trt {

#define GEN_PASS_DEF_OPTIMIZE
#define GEN_PASS_DEF_FINALIZE
#include "stablehlo-trt/Passes.h.inc"

namespace {

#define GEN_PASS_REGISTRATION
#include "stablehlo-trt/Passes.h.inc"

void cleanUp(OpPassManager &passes) {
  passes.addPass(createCanonicalizerPass());
  passes.addPass(createCSEPass());
}

void optimize(OpPassManager &passes, const OptimizeOptions &options) {
  cleanUp(passes);
  passes.addPass(createSinkLayout());
  cleanUp(passes);
  passes.addPass(createRaise({options.highestPrecision}));
  passes.addPass(createFoldIntoWeights({options.forF16}));
  passes.addPass(createSinkLayout());
  cleanUp(passes);
}

void finalize(OpPassManager &passes, const FinalizeOptions &options) {
  // The casts that a change of precision leaves between ops would hide the patterns.
  cleanUp(passes);
  passes.addPass(createRewriteConvolutions({options.f16Accumulation}));
  passes.addPass(createStackRows());
  passes.addPass(createRewriteGroupNorms());
  passes.addPass(createSinkLayout());
  passes.addPass(createFeedAttention());
  cleanUp(passes);
  passes.addPass(createMergeProducts());
  passes.addPass(createJoinProducts());
  passes.addPass(createTieEmbeddings());
  passes.addPass(createFuseInt8Weights());
  passes.addPass(createTurnCodes());
  passes.addPass(createTurnReductions());
  passes.addPass(createExpandActivations());
  passes.addPass(createGuardNans({options.assumeFinite}));
  passes.addPass(createSplitProducts());
  cleanUp(passes);
  passes.addPass(createSeparateNorms());
  passes.addPass(createNameDimensions());
  passes.addPass(createLegalize());
  passes.addPass(createWidenAccumulation({options.f16Accumulation}));
  passes.addPass(createMarkPrecomputed());
}

struct Optimize : impl::OptimizeBase<Optimize> {
  using Base::Base;

  void runOnOperation() override {
    OpPassManager passes(ModuleOp::getOperationName());
    optimize(passes, {highestPrecision, forF16});
    if (failed(runPipeline(passes, getOperation())))
      signalPassFailure();
  }
};

struct Finalize : impl::FinalizeBase<Finalize> {
  using Base::Base;

  void runOnOperation() override {
    OpPassManager passes(ModuleOp::getOperationName());
    finalize(passes, {assumeFinite, f16Accumulation});
    if (failed(verifyForms(getOperation())) || failed(runPipeline(passes, getOperation())))
      signalPassFailure();
  }
};

} // namespace

void registerPasses() {
  registerCorePasses();
  registerCanonicalizerPass();
  registerCSEPass();
  registerSymbolDCEPass();
}

} // namespace mlir::trt
