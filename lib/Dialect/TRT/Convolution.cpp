// Type inference and verifiers of the ops in Convolution.td.

#include "Inference.h"

namespace mlir::trt {
namespace {

template <typename Adaptor>
LogicalResult checkWindow(MaybeLocation loc, Adaptor op, ArrayRef<int64_t> window) {
  size_t spatial = rankOf(op.getInput()) - 2;
  if (spatial != 2 && spatial != 3)
    return emitOptionalError(loc, "expects an input with 2 or 3 spatial dimensions");
  for (ArrayRef<int64_t> list : {window, op.getStride(), op.getPre(), op.getPost()})
    if (list.size() != spatial)
      return emitOptionalError(loc, "expects a window, stride and padding of ", spatial, " dimensions");
  if (*llvm::min_element(join({window, op.getStride()})) < 1 ||
      *llvm::min_element(join({op.getPre(), op.getPost()})) < 0)
    return emitOptionalError(loc, "expects a positive, static window and stride, and no negative padding");
  return success();
}

/// The result of sliding windows that span `spans` over the padded input.
template <typename Adaptor>
LogicalResult inferSliding(MaybeLocation loc, Adaptor op, int64_t channels, ArrayRef<int64_t> spans,
                           Types &results) {
  ArrayRef<int64_t> input = extentsOf(op.getInput());
  Axes extents{input[0], channels};
  for (auto [extent, span, stride, pre, post] :
       llvm::zip(input.drop_front(2), spans, op.getStride(), op.getPre(), op.getPost())) {
    if (!ShapedType::isDynamic(extent) && extent + pre + post < span)
      return emitOptionalError(loc, "expects a window no larger than the padded input");
    extents.push_back(ShapedType::isDynamic(extent) ? extent : (extent + pre + post - span) / stride + 1);
  }
  return infer(results, extents, elementOf(op.getInput()));
}

template <typename Adaptor> LogicalResult checkKernel(MaybeLocation loc, Adaptor op, bool transposed) {
  ArrayRef<int64_t> kernel = extentsOf(op.getKernel());
  if (kernel.size() < 2 || ShapedType::isDynamicShape(kernel))
    return emitOptionalError(loc, "expects a kernel of static shape, with two channel dimensions");
  if (failed(checkWindow(loc, op, kernel.drop_front(2))))
    return failure();
  int64_t groups = op.getGroupsAttr().getInt();
  if (groups < 1 || kernel[0] % groups ||
      extentsOf(op.getInput())[1] != (transposed ? kernel[0] : kernel[1] * groups))
    return emitOptionalError(loc, "expects a static number of channels that fits the kernel and ", groups,
                             " groups");
  return success();
}

} // namespace

LogicalResult ConvolutionOp::inferReturnTypes(MLIRContext *, MaybeLocation loc, Adaptor op, Types &results) {
  if (failed(checkKernel(loc, op, /*transposed=*/false)))
    return failure();
  ArrayRef<int64_t> kernel = extentsOf(op.getKernel());
  if (op.getDilation().size() != kernel.size() - 2 || *llvm::min_element(op.getDilation()) < 1)
    return emitOptionalError(loc, "expects a positive dilation for each spatial dimension");
  Axes spans;
  for (auto [extent, dilation] : llvm::zip(kernel.drop_front(2), op.getDilation()))
    spans.push_back((extent - 1) * dilation + 1);
  return inferSliding(loc, op, kernel[0], spans, results);
}

LogicalResult ConvolutionOp::verify() {
  if (getBias() && (elementOf(getBias()) != elementOf(getInput()) ||
                    extentsOf(getBias()) != extentsOf(getKernel()).take_front()))
    return emitOpError("expects a bias of the input's type, with one element for each output channel");
  return success();
}

LogicalResult DeconvolutionOp::inferReturnTypes(MLIRContext *, MaybeLocation loc, Adaptor op,
                                                Types &results) {
  if (failed(checkKernel(loc, op, /*transposed=*/true)))
    return failure();
  ArrayRef<int64_t> input = extentsOf(op.getInput()), kernel = extentsOf(op.getKernel());
  Axes extents{input[0], kernel[1] * op.getGroupsAttr().getInt()};
  for (auto [extent, span, stride, pre, post] :
       llvm::zip(input.drop_front(2), kernel.drop_front(2), op.getStride(), op.getPre(), op.getPost())) {
    extents.push_back(ShapedType::isDynamic(extent) ? extent : (extent - 1) * stride + span - pre - post);
    if (!ShapedType::isDynamic(extent) && extents.back() < 1)
      return emitOptionalError(loc, "crops the whole result away");
  }
  return infer(results, extents, elementOf(op.getInput()));
}

LogicalResult PoolingOp::inferReturnTypes(MLIRContext *, MaybeLocation loc, Adaptor op, Types &results) {
  if (failed(checkWindow(loc, op, op.getWindow())))
    return failure();
  return inferSliding(loc, op, extentsOf(op.getInput())[1], op.getWindow(), results);
}

LogicalResult PoolingOp::verify() {
  for (auto [window, pre, post] : llvm::zip(getWindow(), getPre(), getPost()))
    if (std::max(pre, post) >= window)
      return emitOpError("expects padding smaller than the window");
  if (ShapedType::getNumElements(getWindow()) >= maxWindowElements)
    return emitOpError() << "expects a window of fewer than " << maxWindowElements << " elements";
  return success();
}

} // namespace mlir::trt
