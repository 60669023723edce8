// Convolutions, brought into TensorRT's layout: [batch, channels, spatial...] and [out, in, spatial...].

#include "Dot.h"
#include "stablehlo-trt/Workarounds.h"

namespace mlir::trt {
namespace {

/// Gathering patches copies each element of the image at most this many times.
constexpr int64_t maxPatchCopies = 256;

struct Geometry {
  Axes stride, inputDilation, dilation;
  Padding padding;
  int64_t groups;
  Precision precision;
};

Shape gapsOf(const Geometry &geometry) {
  return llvm::map_to_vector(geometry.inputDilation, [](int64_t dilation) { return Size(dilation - 1); });
}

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
  // Cropping one side must come after padding the other, which it may reach into.
  auto isZero = [](Size size) { return size.is(0); };
  if (!llvm::all_of(geometry.padding.low, isZero) || !llvm::all_of(geometry.padding.high, isZero))
    for (size_t dim = 0; dim < pre.size(); ++dim) {
      geometry.padding.low[dim] = geometry.padding.low[dim] + std::exchange(pre[dim], 0);
      geometry.padding.high[dim] = geometry.padding.high[dim] + std::exchange(post[dim], 0);
    }
  x = padSpatially(b, x, geometry.padding.low, geometry.padding.high, gapsOf(geometry));
  return b.create<ConvolutionOp>(x, kernel, Value(), geometry.stride, pre, post, geometry.dilation,
                                 geometry.groups, geometry.precision);
}

/// A convolution over a dilated input is a deconvolution with the kernel mirrored, whose uncropped
/// result has `size - 1` of padding on each side. That saves multiplying by the holes.
Value deconvolve(Builder &b, Operation *op, Value x, Value kernel, const Geometry &geometry) {
  ArrayRef<int64_t> extents = extentsOf(kernel);
  Axes spatial = axisRange(2, rankOf(kernel));
  Shape cropLow, cropHigh;
  for (auto [size, low, high] :
       llvm::zip_equal(extents.drop_front(2), geometry.padding.low, geometry.padding.high)) {
    cropLow.push_back(size - 1 - low);
    cropHigh.push_back(size - 1 - high);
  }
  Axes pre = takeNative(cropLow), post = takeNative(cropHigh);

  // [groups * out, in, window...] -> [groups * in, out, window...]
  kernel = b.reverse(kernel, spatial);
  if (int64_t groups = geometry.groups; groups > 1) {
    kernel = b.reshape(kernel, toSizes(join({groups, extents[0] / groups, extents.drop_front()})));
    SmallVector<Axes> axes{{0, 2}, {1}};
    for (int64_t axis : spatial)
      axes.push_back({axis + 1});
    kernel = b.group(kernel, axes);
  } else {
    kernel = b.transpose(kernel, join({{1, 0}, spatial}));
  }
  Type element = elementOf(x), compute = mayDeconvolveIn(op, element) ? element : b.getF32Type();
  x = b.cast(x, compute);
  Value result = b.create<DeconvolutionOp>(x, b.cast(kernel, compute), geometry.inputDilation, pre, post,
                                           geometry.groups, geometry.precision);
  auto negated = [](ArrayRef<Size> sizes) {
    return llvm::map_to_vector(sizes, [](Size size) { return 0 - size; });
  };
  return padSpatially(b, b.cast(result, element), negated(cropLow), negated(cropHigh), Shape(spatial.size()));
}

Value convolveFloats(Builder &b, Operation *op, Value x, Value kernel, const Geometry &geometry) {
  auto isPlain = [](Size size) { return size.extent() >= 0; };
  bool isTransposed = !allEqual(geometry.inputDilation, 1) && allEqual(geometry.stride, 1) &&
                      allEqual(geometry.dilation, 1) && llvm::all_of(geometry.padding.low, isPlain) &&
                      llvm::all_of(geometry.padding.high, isPlain);
  isTransposed = isTransposed && mayDeconvolve(op, x, kernel, geometry.inputDilation, geometry.groups);
  return isTransposed ? deconvolve(b, op, x, kernel, geometry) : convolve(b, x, kernel, geometry);
}

/// How many products one f32 convolution may sum: of the op's integers if they are narrow, else of bytes.
int64_t termsPerLayer(Operation *op) {
  return exactTermsOf(op) ? exactTermsOf(op) : maxExactSum / (int64_t{255} * 255);
}

/// TensorRT convolves floats only. Wide integers are split into bytes, and the channels into runs whose
/// sums f32 holds exactly.
Value convolveIntegers(Builder &b, Operation *op, Value x, Value kernel, const Geometry &geometry) {
  Type sums = sumTypeOf(op);
  int64_t channels = extentsOf(kernel)[1];
  int64_t run = termsPerLayer(op) / ShapedType::getNumElements(extentsOf(kernel).drop_front(2));
  auto channelsOf = [&](Value image, int64_t first, int64_t count) {
    if (count == channels || geometry.groups == 1)
      return count == channels ? image : b.sliceAxis(image, 1, first, count);
    Shape shape = b.shape(image), grouped(shape);
    shape[1] = geometry.groups * count;
    grouped[1] = channels;
    grouped.insert(grouped.begin() + 1, geometry.groups);
    return b.reshape(b.sliceAxis(b.reshape(image, grouped), 2, first, count), shape);
  };
  auto inFloats = [&](Value p, Value q) {
    p = b.cast(p, b.getF32Type());
    q = b.cast(q, b.getF32Type());
    return sumInParts(b, channels, run, [&](int64_t first, int64_t count) {
      Value image = channelsOf(p, first, count);
      return b.cast(convolveFloats(b, op, image, b.sliceAxis(q, 1, first, count), geometry), sums);
    });
  };
  if (exactTermsOf(op))
    return inFloats(x, kernel);

  auto byteOf = [&](Value value, unsigned byte) {
    return b.mod(b.floorDiv(b.cast(value, sums), int64_t{1} << (8 * byte)), 256);
  };
  unsigned bytes = elementOf(op->getResult(0)).getIntOrFloatBitWidth() / 8;
  Value total = b.scalar(sums, 0);
  for (unsigned i = 0; i < bytes; ++i)
    for (unsigned j = 0; i + j < bytes; ++j) {
      Value image = byteOf(x, i);
      total = b.add(total, b.mul(inFloats(image, byteOf(kernel, j)), int64_t{1} << (8 * (i + j))));
    }
  return total;
}

/// Why TensorRT's layer cannot take this kernel, or nothing.
std::optional<std::string> whyNoLayer(Operation *op, Value kernel) {
  if (rankOf(kernel) > 5)
    return "it has more than 3 spatial dimensions";
  if (!typeOf(kernel).hasStaticShape())
    return "its kernel has a dynamic shape";
  if (!hasFloats(op) && ShapedType::getNumElements(extentsOf(kernel).drop_front(2)) > termsPerLayer(op))
    return "its window sums more integers than f32 holds exactly";
  return std::nullopt;
}

/// One layer, which takes 2 or 3 spatial dimensions.
Value convolveByLayer(Builder &b, Operation *op, Value x, Value kernel, Geometry geometry) {
  Axes added = axisRange(2, std::max<int64_t>(6 - rankOf(x), 2));
  for (Axes *list : {&geometry.stride, &geometry.inputDilation, &geometry.dilation})
    list->insert(list->begin(), added.size(), 1);
  for (Shape *list : {&geometry.padding.low, &geometry.padding.high})
    list->insert(list->begin(), added.size(), 0);
  x = b.unsqueeze(x, added);
  kernel = b.unsqueeze(kernel, added);
  Type compute = computeTypeOf(op);
  Value result = hasFloats(op) ? convolveFloats(b, op, b.cast(x, compute), b.cast(kernel, compute), geometry)
                               : convolveIntegers(b, op, x, kernel, geometry);
  return b.squeeze(convert(b, result, elementOf(op->getResult(0))), added);
}

/// [groups, out, in * window] times [batch, groups, in * window, positions], gathered from the image.
/// `extents` are the spatial ones of the op's result.
Value convolveByPatches(Builder &b, Operation *op, Value x, Value kernel, const Geometry &geometry,
                        ArrayRef<int64_t> extents) {
  x = padSpatially(b, x, geometry.padding.low, geometry.padding.high, gapsOf(geometry));
  Shape image = b.shape(x), filters = b.shape(kernel), shape{image[0], filters[0]};
  Value starts = b.scalar(b.getI32Type(), 0, 1), offsets = starts;
  for (auto [dim, extent] : llvm::enumerate(extents)) {
    Size length = image[dim + 2], window = filters[dim + 2];
    Size room = length - (window - 1) * geometry.dilation[dim] - 1;
    shape.push_back(ShapedType::isDynamic(extent) ? atLeast(room / geometry.stride[dim] + 1, 0) : extent);
    auto extend = [&](Value places, Size count, int64_t step) {
      Value rows = b.unsqueeze(b.mul(places, length), 1);
      return b.group(b.add(rows, b.mul(b.iota(count), step)), {Axes{0, 1}});
    };
    starts = extend(starts, shape.back(), geometry.stride[dim]);
    offsets = extend(offsets, window, geometry.dilation[dim]);
  }

  Type compute = hasFloats(op) ? computeTypeOf(op) : sumTypeOf(op);
  Size terms = product(ArrayRef(filters).drop_front());
  Value pixels = b.group(b.cast(x, compute), {Axes{0}, Axes{1}, axisRange(2, rankOf(x))});
  Value patches = b.take(pixels, b.add(b.unsqueeze(offsets, 1), starts), 2);
  patches = b.reshape(patches, {image[0], geometry.groups, terms, b.size(starts, 0)});
  kernel = b.reshape(b.cast(kernel, compute), {1, geometry.groups, filters[0] / geometry.groups, terms});
  Value result = hasFloats(op) ? b.create<MatrixMultiplyOp>(kernel, patches, false, false, geometry.precision)
                               : multiplyIntegers(b, kernel, patches);
  return b.reshape(convert(b, result, elementOf(op->getResult(0))), shape);
}

template <typename Op> Value buildConvolution(Op op, Lowering &b, const Padding &padding) {
  hlo::ConvDimsAttr dims = op.getDimensionNumbers();
  Value x = b.transpose(b[op.getLhs()], dims.getInput()),
        kernel = b.transpose(b[op.getRhs()], dims.getKernel());
  int64_t spatial = rankOf(x) - 2;
  if (isEmpty(x) || isEmpty(kernel)) {
    if (!typeOf(op).hasStaticShape())
      refuse("an empty operand needs a result of static shape");
    return b.full(carrierOf(elementOf(op)), toSizes(extentsOf(op)), 0);
  }
  Axes positions = pick(extentsOf(op), ArrayRef(dims.getOutput()).drop_front(2));
  std::optional<std::string> obstacle = whyNoLayer(op, kernel);
  auto isSmall = [](ArrayRef<int64_t> extents) {
    return !ShapedType::isDynamicShape(extents) && ShapedType::getNumElements(extents) <= maxPatchCopies;
  };
  if (obstacle && !isSmall(extentsOf(kernel).drop_front(2)) && !isSmall(positions))
    refuse(*obstacle + ", so its window or its result needs a static count of at most " +
           Twine(maxPatchCopies) + " positions");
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
  shape[1] = b.size(kernel, 1) * geometry.groups;
  x = b.reshape(x, shape);

  Value result = obstacle ? convolveByPatches(b, op, x, kernel, geometry, positions)
                          : convolveByLayer(b, op, x, kernel, geometry);
  return b.transpose(result, sortingOrder(dims.getOutput()));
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
