// Finds erfc in the polynomials that `jax.export` writes in its place.

#pragma once

#include "mlir/IR/PatternMatch.h"

namespace mlir::trt {

void addErfcPatterns(RewritePatternSet &patterns);

} // namespace mlir::trt
