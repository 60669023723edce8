// Builds sizes, and the ops that move elements: see Builder.h.

#include "stablehlo-trt/Dialect/TRT/Builder.h"

namespace mlir::trt {
namespace {

Axes extentsIn(ArrayRef<Size> shape) {
  return llvm::map_to_vector(shape, [](Size size) { return size.extent(); });
}

Values dynamicsIn(ArrayRef<Size> shape) {
  Values dynamics;
  for (Size size : shape)
    if (!size.isStatic())
      dynamics.push_back(size.dynamic());
  return dynamics;
}

/// Whether reshaping `from` to `to` leaves each dynamic size as it is.
bool carriesSizes(Shape from, Shape to) {
  auto takeStatic = [](Shape &shape) {
    Size volume = product(llvm::filter_to_vector(shape, [](Size size) { return size.isStatic(); }));
    llvm::erase_if(shape, [](Size size) { return size.isStatic(); });
    return volume.extent();
  };
  int64_t volume = takeStatic(from);
  if (volume != takeStatic(to) || volume == 0 || from.size() != to.size())
    return false;
  // Equal volumes leave no choice for the last size.
  size_t unproven =
      llvm::count_if(llvm::zip(from, to), [](auto pair) { return !std::get<0>(pair).is(std::get<1>(pair)); });
  return unproven <= 1;
}

} // namespace

Size::Size(Builder &builder, Value scalar) : number(integerOf(scalar).value_or(ShapedType::kDynamic)) {
  if (ShapedType::isDynamic(number)) {
    value = builder.cast(scalar, builder.getI64Type());
    this->builder = &builder;
  }
}

bool Size::is(Size other) const {
  if (isStatic() || other.isStatic())
    return number == other.number;
  return value == other.value || sizeDifference(value, other.value) == 0;
}

Size Size::apply(ElementwiseKind kind, Size a, Size b) {
  if (Builder *builder = a.builder ? a.builder : b.builder) {
    if (kind == ElementwiseKind::SUB && a.value && b.value)
      if (std::optional<int64_t> difference = sizeDifference(a.value, b.value))
        return *difference;
    if (kind == ElementwiseKind::PROD && (a.is(0) || b.is(0)))
      return 0;
    return {*builder, builder->binary(kind, builder->scalar(builder->getI64Type(), a), b)};
  }
  switch (kind) {
  case ElementwiseKind::SUM:
    return a.number + b.number;
  case ElementwiseKind::SUB:
    return a.number - b.number;
  case ElementwiseKind::PROD:
    return a.number * b.number;
  case ElementwiseKind::MAX:
    return std::max(a.number, b.number);
  default:
    return b.number ? llvm::divideFloorSigned(a.number, b.number) : 0;
  }
}

Size product(ArrayRef<Size> sizes) {
  Size volume = 1;
  for (Size size : sizes)
    volume = volume * size;
  return volume;
}

Size Builder::size(Value x, int64_t axis) {
  if (!typeOf(x).isDynamicDim(axis))
    return extentsOf(x)[axis];
  SizeOrigin origin = traceSize(x, axis);
  return {*this, origin.axis ? create<DimOp>(origin.value, *origin.axis) : origin.value};
}

Shape Builder::shape(Value x) {
  return llvm::map_to_vector(axisRange(0, rankOf(x)), [&](int64_t axis) { return size(x, axis); });
}

Shape Builder::sizesIn(Value tensor) {
  Operation *producer = tensor.getDefiningOp();
  int64_t count = typeOf(tensor).getNumElements();
  if (std::optional<int64_t> number = integerOf(tensor))
    return Shape(count, *number);
  if (isa_and_nonnull<ReshapeOp, CastOp>(producer) && typeOf(producer->getOperand(0)).hasStaticShape() &&
      !isFloat(producer->getOperand(0)) && !isBool(producer->getOperand(0)))
    return sizesIn(producer->getOperand(0));

  Shape sizes;
  auto literal = dyn_cast_if_present<ConstantOp>(producer);
  auto joined = dyn_cast_if_present<ConcatenationOp>(producer);
  if (literal && isa<DenseIntElementsAttr>(literal.getValue())) {
    for (const APInt &number : literal.getValue().getValues<APInt>())
      sizes.push_back(number.getSExtValue());
  } else if (joined && joined.getAxis() == 0) {
    for (Value part : joined.getInputs())
      sizes.append(sizesIn(part));
  } else {
    for (int64_t i = 0; i < count; ++i)
      sizes.emplace_back(*this,
                         reshape(count == 1 ? tensor : sliceAxis(reshape(tensor, {count}), 0, i, 1), {}));
  }
  return sizes;
}

Value Builder::reshape(Value x, ArrayRef<Size> shape) {
  Values sizes = dynamicsIn(shape);
  if (!sizes.empty() && carriesSizes(this->shape(x), Shape(shape)))
    sizes.clear();
  return createOrFold<ReshapeOp>(typeOf(x).clone(extentsIn(shape)), x, sizes);
}

Value Builder::conform(Value x, Value like) {
  if (extentsOf(x) == extentsOf(like) || rankOf(like) > maxRank)
    return x;
  Values sizes;
  for (int64_t axis = 0; axis < rankOf(like); ++axis)
    if (typeOf(like).isDynamicDim(axis))
      sizes.push_back(scalar(getI64Type(), size(x, axis)));
  return create<ReshapeOp>(typeOf(x).clone(extentsOf(like)), x, sizes);
}

Value Builder::unsqueeze(Value x, ArrayRef<int64_t> axes) {
  int64_t rank = rankOf(x) + static_cast<int64_t>(axes.size());
  Axes extents(rank, 1);
  for (auto [axis, extent] : llvm::zip_equal(otherAxes(rank, axes), extentsOf(x)))
    extents[axis] = extent;
  return axes.empty() ? x : createOrFold<ReshapeOp>(typeOf(x).clone(extents), x, ValueRange());
}

Value Builder::squeeze(Value x, ArrayRef<int64_t> axes) {
  Axes kept = otherAxes(rankOf(x), axes);
  if (!allEqual(pick(extentsOf(x), axes), 1))
    return reshape(x, pick(shape(x), kept));
  return createOrFold<ReshapeOp>(typeOf(x).clone(pick(extentsOf(x), kept)), x, ValueRange());
}

Value Builder::expandToRank(Value x, int64_t rank) { return unsqueeze(x, axisRange(0, rank - rankOf(x))); }

Value Builder::place(Value x, ArrayRef<int64_t> axes, int64_t rank) {
  return unsqueeze(transpose(x, sortingOrder(axes)), otherAxes(rank, axes));
}

Value Builder::group(Value x, ArrayRef<Axes> groups) {
  Shape sizes = shape(x), grouped;
  Axes order;
  for (const Axes &axes : groups) {
    order.append(axes);
    grouped.push_back(product(pick(sizes, axes)));
  }
  return reshape(transpose(x, order), grouped);
}

Value Builder::transpose(Value x, ArrayRef<int64_t> permutation) {
  return llvm::is_sorted(permutation) ? x : createOrFold<TransposeOp>(x, permutation);
}

Value Builder::broadcast(Value x, ArrayRef<Size> shape) {
  x = expandToRank(x, static_cast<int64_t>(shape.size()));
  Axes extents(extentsOf(x));
  Values sizes;
  for (auto [extent, size] : llvm::zip_equal(extents, shape)) {
    extent = extent == 1 ? size.extent() : extent;
    if (ShapedType::isDynamic(extent))
      sizes.push_back(scalar(getI64Type(), size));
  }
  return createOrFold<BroadcastOp>(typeOf(x).clone(extents), x, sizes);
}

Value Builder::slice(Value x, ArrayRef<Size> start, ArrayRef<Size> shape, ArrayRef<int64_t> stride,
                     SliceMode mode, Value fill) {
  auto same = [](Size a, Size b) { return a.is(b); };
  if (allEqual(extentsIn(start), 0) && allEqual(stride, 1) && llvm::equal(shape, this->shape(x), same))
    return x;
  return createOrFold<SliceOp>(typeOf(x).clone(extentsIn(shape)), x, dynamicsIn(start), dynamicsIn(shape),
                               fill, extentsIn(start), stride, mode);
}

Value Builder::sliceAxis(Value x, int64_t axis, Size start, Size count, int64_t stride) {
  Shape starts(rankOf(x)), sizes = shape(x);
  Axes strides(rankOf(x), 1);
  starts[axis] = start;
  sizes[axis] = count;
  strides[axis] = stride;
  return slice(x, starts, sizes, strides);
}

Value Builder::reverse(Value x, ArrayRef<int64_t> axes) {
  Shape start(rankOf(x)), sizes = shape(x);
  Axes stride(rankOf(x), 1);
  for (int64_t axis : axes) {
    start[axis] = sizes[axis] - 1;
    stride[axis] = -1;
  }
  return slice(x, start, sizes, stride);
}

Value Builder::pad(Value x, Value fill, ArrayRef<Size> low, ArrayRef<Size> high, ArrayRef<Size> interior) {
  int64_t rank = rankOf(x);
  Shape start, padded = shape(x);
  for (int64_t axis = 0; axis < rank; ++axis) {
    Size gap = interior.empty() ? 0 : interior[axis], count = padded[axis];
    start.push_back(0 - low[axis]);
    padded[axis] = count + atLeast(count - 1, 0) * gap + low[axis] + high[axis];
    if (gap.is(0) || count.is(1) || isEmpty(x))
      continue;
    // Give each element a row of its own, lengthen the rows, and lay them end to end.
    Shape spread = shape(x), none(rank + 1), after(rank + 1);
    spread[axis] = count * (gap + 1);
    after[axis + 1] = gap;
    x = reshape(pad(unsqueeze(x, axis + 1), fill, none, after), spread);
  }
  if (isEmpty(x))
    return broadcast(fill, padded);
  return slice(x, start, padded, Axes(rank, 1), SliceMode::FILL, fill);
}

Value Builder::concatenate(ValueRange parts, int64_t axis) {
  Values filled =
      llvm::filter_to_vector(Values(parts), [&](Value part) { return extentsOf(part)[axis] != 0; });
  return filled.empty() ? parts.front() : createOrFold<ConcatenationOp>(filled, axis);
}

} // namespace mlir::trt
