// The workarounds that choose the form of a convolution: see Workarounds.h.

#include "Workarounds.h"

namespace mlir::trt {

/// TensorRT-RTX 1.6 gives wrong results for some convolutions of odd channels that it fuses with a cast, and
/// after a change of shape may run one such convolution with the kernel of another.
bool needsAlignment(ConvolutionOp op) {
  if (!needsWorkaround(op, "odd-channels"))
    return false;
  auto groups = static_cast<int64_t>(op.getGroups());
  int64_t inputs = extentsOf(op.getKernel())[1], outputs = extentsOf(op)[1] / groups;
  if (inputs == 1 && outputs == 1 && groups > 1)
    return aligned(groups) != groups;
  return aligned(inputs) != inputs || aligned(outputs) != outputs;
}

Value alignChannels(Builder &b, ConvolutionOp op, function_ref<Value(ConvolutionOp)> rewrite) {
  auto groups = static_cast<int64_t>(op.getGroups());
  bool isDepthwise = groups > 1 && extentsOf(op.getInput())[1] == groups && extentsOf(op)[1] == groups;
  int64_t runs = isDepthwise ? 1 : groups;
  int64_t inputs = extentsOf(op.getInput())[1] / runs, outputs = extentsOf(op)[1] / runs;
  auto resize = [&](Value x, int64_t axis, int64_t parts, int64_t from, int64_t to) {
    Shape flat = b.shape(x), split(flat);
    split[axis] = from;
    if (parts > 1)
      split.insert(split.begin() + axis, parts);
    Shape none(split.size()), extra(none);
    extra[axis + (parts > 1)] = to - from;
    flat[axis] = parts * to;
    return b.reshape(b.pad(b.reshape(x, split), b.scalar(elementOf(x), 0), none, extra), flat);
  };
  auto padOutputs = [&](Value x) { return x ? resize(x, 0, runs, outputs, aligned(outputs)) : x; };
  Value x = resize(op.getInput(), 1, runs, inputs, aligned(inputs));
  Value kernel =
      padOutputs(isDepthwise ? op.getKernel() : resize(op.getKernel(), 1, 1, inputs, aligned(inputs)));
  auto padded =
      b.create<ConvolutionOp>(x, kernel, padOutputs(op.getBias()), op.getStride(), op.getPre(), op.getPost(),
                              op.getDilation(), isDepthwise ? aligned(groups) : groups, op.getPrecision());
  return resize(rewrite(padded), 1, runs, aligned(outputs), outputs);
}

/// TensorRT-RTX 1.6 builds some deconvolutions and then finds no kernel to run, at worst only at some shapes.
bool mayDeconvolve(Operation *source, Value x, Value kernel, ArrayRef<int64_t> stride, int64_t groups) {
  if (!needsWorkaround(source, "deconvolution-kernels"))
    return true;
  ArrayRef<int64_t> extents = extentsOf(kernel);
  bool leavesGaps = !llvm::equal(extents.drop_front(2), stride, std::greater_equal<>());
  if (groups > 1)
    return false;
  if (!typeOf(x).hasStaticShape())
    return rankOf(x) == 4 && !leavesGaps && extents[0] % 8 == 0 && extents[1] % 8 == 0;
  return rankOf(x) == 4 || !(leavesGaps || elementOf(x).isF16());
}

bool mayDeconvolveIn(Operation *source, Type element) {
  return !element.isBF16() || !needsWorkaround(source, "bf16-deconvolutions");
}

} // namespace mlir::trt
