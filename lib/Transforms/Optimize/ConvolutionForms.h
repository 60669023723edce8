// Other ways to compute a convolution. `trt-rewrite-convolutions` chooses among them.

#pragma once

#include "../Windows.h"

namespace mlir::trt {

/// A convolution of few channels -> one whose channels are the pixels of a row of the window.
ConvolutionOp foldRowIntoChannels(Builder &b, ConvolutionOp op);

/// convolution(x, k) -> the windows of x, each as a row, times k
Value multiplyPatches(Builder &b, ConvolutionOp op, const Window &window, bool mayStack);

/// The same for few channels and a static shape, with the windows gathered element by element.
Value multiplyGatheredPatches(Builder &b, ConvolutionOp op, const Window &window);

/// The same for groups and a static shape, with a product for each group.
Value multiplyPatchesOfGroups(Builder &b, ConvolutionOp op, const Window &window);

/// convolution(x, k) -> the sum over the taps t of shift(x k[t], t), which copies outputs instead of inputs.
/// A tap outside the image sees 0, so this is the same for a finite kernel. Each tap is rounded to 16 bits,
/// since TensorRT computes any product with a result in f32 as TF32.
Value sumShiftedProducts(Builder &b, ConvolutionOp op, const Window &window);

/// A depthwise convolution -> the sum of its taps, each times a vector, which is one pointwise kernel.
Value sumTaps(Builder &b, ConvolutionOp op, const Window &window);

/// Past this, a slice for each tap makes too large a kernel.
constexpr int64_t mostSlicedTaps = 27;

} // namespace mlir::trt
