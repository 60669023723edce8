// See Carriers.h.

#include "Carriers.h"
#include "stablehlo-trt/Conversion/StableHLOToTRT.h"

namespace mlir::trt {
namespace {

bool isFlat(RankedTensorType type) { return type.getRank() + type.getElementType().isInteger(16) > maxRank; }

/// The type under which TensorRT reads the same bytes: 16-bit integers as byte pairs, ui32 as i32.
RankedTensorType bindingOf(RankedTensorType type) {
  Type element = type.getElementType();
  Axes extents = isFlat(type) ? Axes{type.getNumElements()} : Axes(type.getShape());
  if (element.isInteger(16))
    return RankedTensorType::get(join({extents, 2}), IntegerType::get(type.getContext(), 8));
  return RankedTensorType::get(extents,
                               element.isInteger(32) ? IntegerType::get(type.getContext(), 32) : element);
}

} // namespace

std::optional<std::string> whyUnsupported(Type type) {
  std::string reason;
  llvm::raw_string_ostream stream(reason);
  auto tensor = dyn_cast<RankedTensorType>(type);
  Type element = tensor ? tensor.getElementType() : type;
  bool isKnown = element.isF32() || element.isF16() || element.isBF16() || element.isSignlessInteger(1) ||
                 element.isSignlessInteger(64) ||
                 (!element.isSignedInteger() &&
                  (element.isInteger(8) || element.isInteger(16) || element.isInteger(32)));
  if (!tensor || !isKnown)
    stream << "TensorRT has no type for " << element;
  else if (isFlat(tensor) && !tensor.hasStaticShape())
    stream << "a tensor of " << tensor.getRank() << " dimensions needs a static shape";
  else if (tensor.hasStaticShape() && tensor.getNumElements() > llvm::maxIntN(32))
    stream << "a tensor of " << tensor.getNumElements() << " elements is past TensorRT's limit of 2^31 - 1";
  return reason.empty() ? std::nullopt : std::optional(reason);
}

Type carrierOf(Type element) {
  if (!isa<IntegerType>(element) || element.isInteger(1))
    return element;
  return IntegerType::get(element.getContext(), limitsOf(element).high > llvm::maxIntN(32) ? 64 : 32);
}

RankedTensorType carrierOf(RankedTensorType type) {
  return RankedTensorType::get(type.getRank() > maxRank ? Axes{type.getNumElements()} : Axes(type.getShape()),
                               carrierOf(type.getElementType()));
}

Interval limitsOf(Type element) {
  unsigned width = element.getIntOrFloatBitWidth();
  if (element.isUnsignedInteger() || width == 1)
    return {0, static_cast<int64_t>(llvm::maxUIntN(width))};
  return {llvm::minIntN(width), llvm::maxIntN(width)};
}

Value wrap(Builder &b, Value x, Type element) {
  if (element == carrierOf(element))
    return b.cast(x, element);
  Interval limits = limitsOf(element), range = intervalOf(x);
  x = b.cast(x, carrierOf(element));
  if (range.low >= limits.low && range.high <= limits.high)
    return x;
  return b.add(b.mod(b.sub(x, limits.low), limits.high - limits.low + 1), limits.low);
}

Value convert(Builder &b, Value x, Type to) {
  if (to.isInteger(1))
    return isBool(x) ? x : b.negate(b.equal(x, 0));
  if (isa<FloatType>(to) || !isFloat(x))
    return wrap(b, x, to);
  // Floats saturate, and NaN gives 0, which TensorRT does for i32 only.
  Type carrier = carrierOf(to);
  Value whole = b.cast(carrier.isInteger(64) ? b.select(b.isNan(x), 0, x) : x, carrier);
  return carrier == to ? whole : b.clamp(whole, limitsOf(to).low, limitsOf(to).high);
}

Values promote(Lowering &b, ValueRange sources, Region &region) {
  Values promoted;
  for (auto [source, argument] : llvm::zip(sources, region.getArguments()))
    promoted.push_back(elementOf(source) == elementOf(argument) ? b[source]
                                                                : convert(b, b[source], elementOf(argument)));
  return promoted;
}

Value importArgument(Builder &b, Value argument) {
  RankedTensorType type = typeOf(argument), binding = bindingOf(type);
  Type element = type.getElementType();
  bool isSameBinding = binding.getShape() == type.getShape() && binding.getElementType() == element;
  Value x = b.cast(isSameBinding ? argument : b.create<ReinterpretOp>(binding, argument), carrierOf(element));
  if (element.isInteger(16)) {
    int64_t last = rankOf(x) - 1;
    Value low = b.mod(b.sliceAxis(x, last, 0, 1), 256);
    x = b.squeeze(b.add(low, b.mul(b.sliceAxis(x, last, 1, 1), 256)), last);
  }
  x = wrap(b, x, element);
  return isFlat(type) ? b.reshape(x, toSizes(carrierOf(type).getShape())) : x;
}

Value exportResult(Builder &b, Value x, RankedTensorType type) {
  RankedTensorType binding = bindingOf(type);
  if (isFlat(type))
    x = b.reshape(x, {type.getNumElements()});
  if (type.getElementType().isInteger(16)) {
    int64_t last = rankOf(x);
    x = b.unsqueeze(x, last);
    x = b.concatenate({x, b.floorDiv(x, 256)}, last);
  }
  x = b.cast(x, binding.getElementType());
  return x.getType() == type ? x : b.create<ReinterpretOp>(type, x);
}

} // namespace mlir::trt
