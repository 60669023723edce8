// See ConvolutionForms.h.

#include "ConvolutionForms.h"
#include "../Workarounds/Workarounds.h"

namespace mlir::trt {
namespace {

/// The taps of a batch of images, which lie one below the other as a single image. What a tap sees of a
/// neighbour is masked.
Values tapsOfStack(Builder &b, Value images, Window window) {
  int64_t batch = extentsOf(images)[0], height = extentsOf(images)[1], rows = window.places[0];
  Axes places = join({batch * rows, window.places.drop_front()});
  window.places = places;
  Value stack = b.reshape(images, toSizes(join({1, batch * height, extentsOf(images).drop_front(2)})));
  Values taps = window.taps(b, stack, 0);
  for (auto [index, tap] : llvm::enumerate(taps)) {
    int64_t down = static_cast<int64_t>(index) / (window.numTaps() / window.extents[0]);
    int64_t first = down * window.dilation[0] - window.pre[0];
    if (first >= 0 && first < window.stride[0])
      continue;
    Value seen = b.add(b.mul(b.mod(b.iota(batch * rows, 1, rankOf(stack)), rows), window.stride[0]), first);
    tap = b.select(first < 0 ? b.greater(seen, -1) : b.less(seen, height), tap, 0);
  }
  return taps;
}

/// From the elements of a convolution's result with the channels last, in any shape if that is static.
Value asResultOf(Builder &b, ConvolutionOp op, Value elements) {
  Axes layout = channelsLast(rankOf(op));
  if (op.getType().hasStaticShape())
    elements = b.reshape(elements, toSizes(pick(extentsOf(op), layout)));
  return b.transpose(elements, sortingOrder(layout));
}

Value applyWeights(Builder &b, ConvolutionOp op, Value patches, Value weights) {
  Value result = b.create<MatrixMultiplyOp>(patches, b.expandToRank(weights, rankOf(patches)), false, false,
                                            op.getPrecision());
  return asResultOf(b, op, op.getBias() ? b.add(result, op.getBias()) : result);
}

/// Of the axes of a row-major tensor, in elements.
Axes pitchesOf(ArrayRef<int64_t> extents) {
  return llvm::map_to_vector(axisRange(1, static_cast<int64_t>(extents.size()) + 1), [&](int64_t next) {
    return ShapedType::getNumElements(extents.drop_front(next));
  });
}

/// Where the `taps` of the window read an image with these `pitches`, in the shape `[places..., taps]`. A
/// position outside it is at least `end`, where a gather gives 0. TensorRT folds the sum of the axes' parts.
Value positionsIn(Builder &b, ArrayRef<int64_t> image, ArrayRef<int64_t> pitches, int64_t end,
                  const Window &window, ArrayRef<int64_t> taps) {
  auto count = static_cast<int64_t>(image.size());
  Axes tapPitches = pitchesOf(window.extents);
  Value sum;
  for (int64_t axis = 0; axis < count; ++axis) {
    Axes positions;
    for (int64_t place = 0; place < window.places[axis]; ++place)
      for (int64_t tap : taps) {
        int64_t at = place * window.stride[axis] - window.pre[axis] +
                     tap / tapPitches[axis] % window.extents[axis] * window.dilation[axis];
        positions.push_back(at >= 0 && at < image[axis] ? at * pitches[axis] : end);
      }
    Value part = b.reshape(b.integers(b.getI32Type(), positions),
                           {window.places[axis], static_cast<int64_t>(taps.size())});
    part = b.place(part, {axis, count}, count + 1);
    sum = sum ? b.add(sum, part) : part;
  }
  return sum;
}

} // namespace

ConvolutionOp foldRowIntoChannels(Builder &b, ConvolutionOp op) {
  int64_t rank = rankOf(op), channels = extentsOf(op.getInput())[1], width = extentsOf(op.getInput()).back();
  int64_t used = extentsOf(op.getKernel()).back() * channels, places = extentsOf(op).back();
  int64_t filled = aligned(used);

  // The position past the end of a row gathers zero.
  Axes positions;
  for (int64_t place = 0; place < places; ++place)
    for (int64_t i = 0; i < filled; ++i) {
      int64_t pixel =
          place * op.getStride().back() + i / channels * op.getDilation().back() - op.getPre().back();
      bool isInside = i < used && pixel >= 0 && pixel < width;
      positions.push_back(isInside ? pixel * channels + i % channels : width * channels);
    }

  auto mergeRow = [&](Value x) {
    SmallVector<Axes> groups{{0}};
    for (int64_t axis = 2; axis < rank - 1; ++axis)
      groups.push_back({axis});
    groups.push_back({rank - 1, 1});
    return b.group(x, groups);
  };
  Value indices = b.reshape(b.integers(b.getI32Type(), positions), {places, filled});
  Value rows = b.take(mergeRow(op.getInput()), indices, rank - 2);
  Shape none(rank), extra(rank);
  extra.back() = filled - used;
  Value kernel =
      b.pad(b.unsqueeze(mergeRow(op.getKernel()), rank - 2), b.scalar(elementOf(op), 0), none, extra);

  auto endingIn = [](ArrayRef<int64_t> values, int64_t last) { return join({values.drop_back(), last}); };
  Axes back = sortingOrder(channelsLast(rank));
  return b.create<ConvolutionOp>(b.transpose(rows, back), b.transpose(kernel, back), op.getBias(),
                                 endingIn(op.getStride(), 1), endingIn(op.getPre(), 0),
                                 endingIn(op.getPost(), 0), endingIn(op.getDilation(), 1), 1,
                                 op.getPrecision());
}

Value multiplyPatches(Builder &b, ConvolutionOp op, const Window &window, bool mayStack) {
  int64_t rank = rankOf(op);
  Value patches = b.transpose(op.getInput(), channelsLast(rank));
  // TensorRT fuses a bias, a residual and a ReLU into a product only if its rows span at most two dimensions.
  bool stacks = mayStack && typeOf(patches).hasStaticShape() && op.getType().hasStaticShape() && rank == 4 &&
                !llvm::is_contained(extentsOf(patches).drop_back(), 1) &&
                extentsOf(patches)[1] == window.places[0] * window.stride[0];
  if (!ShapedType::isDynamicShape(window.places))
    patches = b.concatenate(stacks ? tapsOfStack(b, patches, window) : window.taps(b, patches, 0), rank - 1);
  Value weights = b.transpose(op.getKernel(), join({axisRange(2, rank), 1, 0}));
  return applyWeights(b, op, patches, b.reshape(weights, {extentsOf(patches).back(), extentsOf(op)[1]}));
}

Value multiplyGatheredPatches(Builder &b, ConvolutionOp op, const Window &window) {
  int64_t rank = rankOf(op), channels = extentsOf(op.getInput())[1], taps = window.numTaps();
  // The image is read in the order in which it lies.
  auto turned = op.getInput().getDefiningOp<TransposeOp>();
  bool isInterleaved = turned && turned.getPermutation()[1] == rank - 1;
  Axes order = isInterleaved ? channelsLast(rank) : axisRange(0, rank);
  Value x = b.transpose(op.getInput(), order);
  Axes pitches = pick(pitchesOf(extentsOf(x)), sortingOrder(order));
  int64_t end = pitches[0], terms = channels * taps;

  Axes tapOfTerm(aligned(terms), 0), offsets(aligned(terms), end);
  for (int64_t term = 0; term < terms; ++term) {
    tapOfTerm[term] = isInterleaved ? term / channels : term % taps;
    offsets[term] = (isInterleaved ? term % channels : term / taps) * pitches[1];
  }
  Value pixels = positionsIn(b, extentsOf(op.getInput()).drop_front(2), ArrayRef(pitches).drop_front(2), end,
                             window, tapOfTerm);
  Value positions = b.add(pixels, b.integers(b.getI32Type(), offsets));
  Value patches = b.take(b.reshape(x, {extentsOf(x)[0], end}), positions, 1);

  Value weights = b.transpose(op.getKernel(), join({ArrayRef(order).drop_front(), 0}));
  weights = b.pad(b.reshape(weights, {terms, extentsOf(op)[1]}), b.scalar(elementOf(op), 0), {0, 0},
                  {aligned(terms) - terms, 0});
  return applyWeights(b, op, patches, weights);
}

Value multiplyPatchesOfGroups(Builder &b, ConvolutionOp op, const Window &window) {
  auto groups = static_cast<int64_t>(op.getGroups());
  int64_t rank = rankOf(op), batch = extentsOf(op)[0], inputs = extentsOf(op.getKernel())[1];
  int64_t outputs = extentsOf(op)[1] / groups, taps = window.numTaps();
  int64_t places = ShapedType::getNumElements(window.places);
  ArrayRef<int64_t> image = extentsOf(op.getInput()).drop_front(2);
  int64_t pixels = ShapedType::getNumElements(image);
  Value x = b.reshape(b.transpose(op.getInput(), channelsLast(rank)), {batch * pixels, groups, inputs});
  x = b.transpose(x, {1, 0, 2});
  Value patches =
      taps > mostSlicedTaps
          ? b.take(b.reshape(x, {groups * batch, pixels, inputs}),
                   positionsIn(b, image, pitchesOf(image), pixels, window, axisRange(0, taps)), 1)
          : b.concatenate(window.taps(b, b.reshape(x, toSizes(join({groups * batch, image, inputs}))), 0),
                          rank - 1);
  Value weights = b.transpose(b.reshape(op.getKernel(), {groups, outputs, inputs, taps}), {0, 3, 2, 1});
  Value result = b.create<MatrixMultiplyOp>(b.reshape(patches, {groups, batch * places, taps * inputs}),
                                            b.reshape(weights, {groups, taps * inputs, outputs}), false,
                                            false, op.getPrecision());
  result = b.reshape(b.transpose(result, {1, 0, 2}), {batch * places, groups * outputs});
  return asResultOf(b, op, op.getBias() ? b.add(result, op.getBias()) : result);
}

Value sumShiftedProducts(Builder &b, ConvolutionOp op, const Window &window) {
  int64_t rank = rankOf(op), outputs = extentsOf(op)[1];
  Axes layout = channelsLast(rank);
  Value weights = b.transpose(op.getKernel(), join({1, axisRange(2, rank), 0}));
  weights = b.expandToRank(b.reshape(weights, {extentsOf(weights)[0], window.numTaps() * outputs}), rank);
  auto wide = [&](Value x) { return b.cast(x, b.getF32Type()); };
  Value products = b.create<MatrixMultiplyOp>(b.transpose(op.getInput(), layout), weights, false, false,
                                              op.getPrecision());
  Value sum = op.getBias() ? wide(op.getBias()) : Value();
  for (int64_t tap = 0; tap < window.numTaps(); ++tap) {
    Value term = wide(window.tap(b, b.sliceAxis(products, rank - 1, tap * outputs, outputs), tap, 0));
    sum = sum ? b.add(term, sum) : term;
  }
  return b.transpose(b.cast(sum, elementOf(op)), sortingOrder(layout));
}

Value sumTaps(Builder &b, ConvolutionOp op, const Window &window) {
  auto wide = [&](Value x) { return b.cast(x, b.getF32Type()); };
  Value weights = b.transpose(b.reshape(op.getKernel(), {extentsOf(op)[1], window.numTaps()}), {1, 0});
  Value sum = op.getBias() ? wide(op.getBias()) : Value();
  for (auto [index, tap] :
       llvm::enumerate(window.taps(b, b.transpose(op.getInput(), channelsLast(rankOf(op))), 0))) {
    Value term = b.mul(wide(tap), wide(b.sliceAxis(weights, 0, static_cast<int64_t>(index), 1)));
    sum = sum ? b.add(term, sum) : term;
  }
  return asResultOf(b, op, b.cast(sum, elementOf(op)));
}

} // namespace mlir::trt
