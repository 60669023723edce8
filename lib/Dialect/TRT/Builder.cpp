// Builds constants, pointwise ops, reductions and loops: see Builder.h.

#include "stablehlo-trt/Dialect/TRT/Builder.h"

namespace mlir::trt {

Value Builder::constant(ElementsAttr elements) { return create<ConstantOp>(elements); }

Value Builder::scalar(Type element, Operand number, int64_t rank) {
  if (auto *size = std::get_if<Size>(&number)) {
    if (!size->isStatic())
      return expandToRank(cast(size->dynamic(), element), rank);
    number = size->extent();
  }
  if (Value tensor = number.tensor())
    return expandToRank(tensor, rank);

  auto *integer = std::get_if<int64_t>(&number);
  Attribute value;
  if (isa<FloatType>(element))
    value = getFloatAttr(element, integer ? static_cast<double>(*integer) : std::get<double>(number));
  else
    value = getIntegerAttr(
        element,
        APInt(64, std::get<int64_t>(number), /*isSigned=*/true).trunc(element.getIntOrFloatBitWidth()));
  return constant(DenseElementsAttr::get(RankedTensorType::get(Axes(rank, 1), element), value));
}

Value Builder::integers(Type element, ArrayRef<int64_t> numbers) {
  auto bits = llvm::map_to_vector(numbers, [&](int64_t number) {
    return APInt(64, number, /*isSigned=*/true).trunc(element.getIntOrFloatBitWidth());
  });
  return constant(
      DenseElementsAttr::get(RankedTensorType::get(static_cast<int64_t>(bits.size()), element), bits));
}

Value Builder::full(Type element, ArrayRef<Size> shape, Operand number) {
  return broadcast(scalar(element, number, static_cast<int64_t>(shape.size())), shape);
}

Value Builder::iota(Size count, int64_t axis, int64_t rank) {
  if (count.is(1))
    return scalar(getI32Type(), 0, rank);
  Value size = count.dynamic();
  Value positions = create<FillOp>(RankedTensorType::get(count.extent(), getI32Type()),
                                   size ? ValueRange(size) : ValueRange());
  return place(positions, axis, rank);
}

Value Builder::cast(Value x, Type element) {
  return elementOf(x) == element ? x : createOrFold<CastOp>(typeOf(x).clone(element), x);
}

Value Builder::unary(UnaryKind kind, Value x) { return createOrFold<UnaryOp>(kind, x); }

Value Builder::activation(ActivationKind kind, Value x, std::optional<float> alpha) {
  return create<ActivationOp>(kind, x, alpha ? getF32FloatAttr(*alpha) : nullptr);
}

static int64_t rankOf(const Operand &operand) { return operand.tensor() ? rankOf(operand.tensor()) : 0; }

Value Builder::binary(ElementwiseKind kind, Operand x, Operand y, bool keepNan) {
  Type element = elementOf(x.tensor() ? x.tensor() : y.tensor());
  int64_t rank = std::max(rankOf(x), rankOf(y));
  Value lhs = scalar(element, x, rank), rhs = scalar(element, y, rank);
  return createOrFold<ElementwiseOp>(kind, lhs, rhs, keepNan && isa<FloatType>(element));
}

Value Builder::select(Value condition, Operand onTrue, Operand onFalse) {
  Type element = elementOf(onTrue.tensor() ? onTrue.tensor() : onFalse.tensor());
  int64_t rank = std::max({rankOf(condition), rankOf(onTrue), rankOf(onFalse)});
  Values operands{expandToRank(condition, rank), scalar(element, onTrue, rank),
                  scalar(element, onFalse, rank)};
  return createOrFold<SelectOp>(operands[0], operands[1], operands[2]);
}

Value Builder::isNegative(Value x) {
  Value below = less(x, 0);
  return either(below, less(unary(UnaryKind::RECIP, x), 0));
}

Value Builder::remake(Operation *pointwise, ValueRange operands) {
  if (auto op = dyn_cast<ElementwiseOp>(pointwise))
    return binary(op.getKind(), operands[0], operands[1], op.getKeepNan());
  if (auto op = dyn_cast<UnaryOp>(pointwise))
    return unary(op.getKind(), operands[0]);
  if (auto op = dyn_cast<ActivationOp>(pointwise))
    return create<ActivationOp>(op.getKind(), operands[0], op.getAlphaAttr());
  if (isa<SelectOp>(pointwise))
    return select(operands[0], operands[1], operands[2]);
  return cast(operands[0], elementOf(pointwise->getResult(0)));
}

Value Builder::take(Value x, Value indices, int64_t axis) {
  return create<GatherOp>(x, indices, axis, false);
}

Value Builder::takeAlong(Value x, Value indices, int64_t axis) {
  Shape expanded = shape(x);
  expanded[axis] = size(indices, axis);
  return create<GatherOp>(x, broadcast(indices, expanded), axis, true);
}

Value Builder::reduce(ReduceKind kind, Value x, ArrayRef<int64_t> axes, bool keepNan) {
  if (axes.empty())
    return x;
  if (isBool(x))
    return greater(reduce(kind, cast(x, getI32Type()), axes), 0);
  Axes sorted(axes);
  llvm::sort(sorted);
  bool isOrdering = kind == ReduceKind::MAX || kind == ReduceKind::MIN;
  return createOrFold<ReduceOp>(kind, x, sorted, keepNan && isOrdering && isFloat(x));
}

Values Builder::loop(ValueRange inits, function_ref<Value(ValueRange)> condition,
                     function_ref<Values(ValueRange)> body) {
  auto op = create<WhileOp>(inits.getTypes(), inits);
  InsertionGuard guard(*this);
  SmallVector<Location> locations(inits.size(), getLoc());
  create<YieldOp>(
      condition(createBlock(&op.getCondition(), {}, inits.getTypes(), locations)->getArguments()));
  Values next = body(createBlock(&op.getBody(), {}, inits.getTypes(), locations)->getArguments());
  for (auto [value, init] : llvm::zip_equal(next, inits))
    value = conform(value, init);
  create<YieldOp>(next);
  return op.getResults();
}

} // namespace mlir::trt
