// Convolutions, brought into TensorRT's layout: [batch, channels, spatial...] and [out, in, spatial...].

#include "Dot.h"

namespace mlir::trt {
namespace {

struct Geometry {
  Axes stride, inputDilation, dilation;
  Padding padding;
  int64_t groups;
  Precision precision;
};

/// Takes the static, non-negative part out of `sizes`, for the layer's own padding.
Axes takeNative(Shape &sizes) {
  return llvm::map_to_vector(
      sizes, [](Size &size) { return size.extent() > 0 ? std::exchange(size, 0).extent() : 0; });
}

Value padSpatially(Builder &b, Value x, Shape low, Shape high, Shape interior) {
  for (Shape *list : {&low, &high, &interior})
    list->insert(list->begin(), 2, 0);
  return b.pad(x, b.scalar(elementOf(x), 0), low, high, interior);
}

Value convolve(Builder &b, Value x, Value kernel, Geometry geometry) {
  Axes pre = takeNative(geometry.padding.low), post = takeNative(geometry.padding.high);
  Shape interior =
      llvm::map_to_vector(geometry.inputDilation, [](int64_t dilation) { return Size(dilation - 1); });
  // Cropping one side must come after padding the other, which it may reach into.
  auto isZero = [](Size size) { return size.is(0); };
  if (!llvm::all_of(geometry.padding.low, isZero) || !llvm::all_of(geometry.padding.high, isZero))
    for (size_t dim = 0; dim < pre.size(); ++dim) {
      geometry.padding.low[dim] = geometry.padding.low[dim] + std::exchange(pre[dim], 0);
      geometry.padding.high[dim] = geometry.padding.high[dim] + std::exchange(post[dim], 0);
    }
  x = padSpatially(b, x, geometry.padding.low, geometry.padding.high, interior);
  return b.create<ConvolutionOp>(x, kernel, Value(), geometry.stride, pre, post, geometry.dilation,
                                 geometry.groups, geometry.precision);
}

/// A convolution over a dilated input is a deconvolution with the kernel mirrored, whose uncropped
/// result has `size - 1` of padding on each side. That saves multiplying by the holes.
Value deconvolve(Builder &b, Value x, Value kernel, const Geometry &geometry) {
  ArrayRef<int64_t> extents = extentsOf(kernel);
  Axes spatial = axisRange(2, rankOf(kernel));
  Shape cropLow, cropHigh;
  for (auto [size, low, high] :
       llvm::zip_equal(extents.drop_front(2), geometry.padding.low, geometry.padding.high)) {
    cropLow.push_back(size - 1 - low);
    cropHigh.push_back(size - 1 - high);
  }
  Axes pre = takeNative(cropLow), post = takeNative(cropHigh);

  Shape grouped = toSizes(join({{geometry.groups, extents[0] / geometry.groups}, extents.drop_front()}));
  kernel = b.reshape(b.reverse(kernel, spatial), grouped);
  SmallVector<Axes> swapped{{0, 2}, {1}};
  for (int64_t axis : spatial)
    swapped.push_back({axis + 1});
  // TensorRT cannot build a deconvolution of bf16.
  Type element = elementOf(x), compute = element.isBF16() ? b.getF32Type() : element;
  x = b.cast(x, compute);
  Value result =
      b.create<DeconvolutionOp>(x, b.cast(b.group(kernel, swapped), compute), geometry.inputDilation, pre,
                                post, geometry.groups, geometry.precision);
  auto negated = [](ArrayRef<Size> sizes) {
    return llvm::map_to_vector(sizes, [](Size size) { return 0 - size; });
  };
  return padSpatially(b, b.cast(result, element), negated(cropLow), negated(cropHigh), Shape(spatial.size()));
}

Value convolveFloats(Builder &b, Value x, Value kernel, const Geometry &geometry) {
  auto isPlain = [](Size size) { return size.extent() >= 0; };
  bool isTransposed = !allEqual(geometry.inputDilation, 1) && allEqual(geometry.stride, 1) &&
                      allEqual(geometry.dilation, 1) && llvm::all_of(geometry.padding.low, isPlain) &&
                      llvm::all_of(geometry.padding.high, isPlain);
  return isTransposed ? deconvolve(b, x, kernel, geometry) : convolve(b, x, kernel, geometry);
}

/// TensorRT convolves floats only. Integers are split into bytes, whose sums f32 holds exactly.
Value convolveIntegers(Builder &b, Operation *op, Value x, Value kernel, const Geometry &geometry) {
  int64_t terms = ShapedType::getNumElements(extentsOf(kernel).drop_front());
  Type element = elementOf(op->getResult(0)),
       sums = element.isInteger(1) ? b.getI32Type() : carrierOf(element);
  auto inFloats = [&](Value p, Value q) {
    return b.cast(convolveFloats(b, b.cast(p, b.getF32Type()), b.cast(q, b.getF32Type()), geometry), sums);
  };
  if (isExactInF32(op, terms))
    return inFloats(x, kernel);
  constexpr int64_t maxTerms = maxExactSum / (int64_t{255} * 255);
  if (terms > maxTerms || element.isInteger(1))
    refuse("an integer convolution is exact only up to " + Twine(maxTerms) +
           " terms in each sum, and this has " + Twine(terms));

  auto byteOf = [&](Value value, unsigned byte) {
    return b.mod(b.floorDiv(b.cast(value, sums), int64_t{1} << (8 * byte)), 256);
  };
  unsigned bytes = element.getIntOrFloatBitWidth() / 8;
  Value total = b.scalar(sums, 0);
  for (unsigned i = 0; i < bytes; ++i)
    for (unsigned j = 0; i + j < bytes; ++j)
      total = b.add(total, b.mul(inFloats(byteOf(x, i), byteOf(kernel, j)), int64_t{1} << (8 * (i + j))));
  return total;
}

template <typename Op> Value buildConvolution(Op op, Lowering &b, const Padding &padding) {
  hlo::ConvDimsAttr dims = op.getDimensionNumbers();
  Value x = b.transpose(b[op.getLhs()], dims.getInput()),
        kernel = b.transpose(b[op.getRhs()], dims.getKernel());
  int64_t spatial = rankOf(x) - 2;
  if (spatial > 3)
    refuse("TensorRT convolves over at most 3 dimensions, and this has " + Twine(spatial));
  if (!typeOf(kernel).hasStaticShape())
    refuse("the kernel needs a static shape");
  if (isEmpty(x) || isEmpty(kernel)) {
    if (!typeOf(op).hasStaticShape())
      refuse("an empty operand needs a result of static shape");
    return b.full(carrierOf(elementOf(op)), toSizes(extentsOf(op)), 0);
  }
  Geometry geometry{
      orFilled(op.getWindowStrides(), spatial, 1), orFilled(op.getLhsDilation(), spatial, 1),
      orFilled(op.getRhsDilation(), spatial, 1),   padding,
      op.getFeatureGroupCountAttr().getInt(),      precisionOf(op, op.getPrecisionConfigAttr())};
  for (auto [dim, isReversed] : llvm::enumerate(op.getWindowReversal().value_or(ArrayRef<bool>())))
    if (isReversed)
      kernel = b.reverse(kernel, static_cast<int64_t>(dim) + 2);

  // Each batch group becomes a feature group.
  Shape shape = b.shape(x);
  if (int64_t batchGroups = op.getBatchGroupCountAttr().getInt(); batchGroups > 1) {
    shape[0] = shape[0] / batchGroups;
    Shape split(shape);
    split.insert(split.begin(), batchGroups);
    x = b.transpose(b.reshape(x, split), join({{1, 0}, axisRange(2, spatial + 3)}));
    geometry.groups = batchGroups;
  }
  shape[1] = extentsOf(kernel)[1] * geometry.groups;
  x = b.reshape(x, shape);

  Axes added = axisRange(2, std::max<int64_t>(4 - spatial, 2));
  for (Axes *list : {&geometry.stride, &geometry.inputDilation, &geometry.dilation})
    list->insert(list->begin(), added.size(), 1);
  for (Shape *list : {&geometry.padding.low, &geometry.padding.high})
    list->insert(list->begin(), added.size(), 0);
  x = b.unsqueeze(x, added);
  kernel = b.unsqueeze(kernel, added);

  Type compute = computeTypeOf(op);
  Value result = isFloat(op) || isFloat(x) || isFloat(kernel)
                     ? convolveFloats(b, b.cast(x, compute), b.cast(kernel, compute), geometry)
                     : convolveIntegers(b, op, x, kernel, geometry);
  return b.transpose(b.squeeze(convert(b, result, elementOf(op)), added), sortingOrder(dims.getOutput()));
}

Value lowerConvolution(hlo::ConvolutionOp op, Lowering &b) {
  return buildConvolution(op, b, Padding(op.getPaddingAttr(), rankOf(op) - 2));
}

Value lowerDynamicConv(hlo::DynamicConvOp op, Lowering &b) {
  return buildConvolution(op, b, Padding(b.sizes(op.getPadding())));
}

} // namespace

void addConvolutionRules(Rules &rules) { rules.add(lowerConvolution).add(lowerDynamicConv); }

} // namespace mlir::trt
