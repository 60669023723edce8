// Logic, shifts and bit counts. TensorRT has no integer bit ops, so these divide and look up tables.

#include "Carriers.h"
#include "stablehlo-trt/Dialect/TRT/FloatBits.h"

namespace mlir::trt {
namespace {

using Kind = ElementwiseKind;

int64_t widthOf(Value source) { return elementOf(source).getIntOrFloatBitWidth(); }

Value table(Builder &b, Type element, int64_t count, function_ref<int64_t(uint64_t)> entry) {
  return b.integers(element, llvm::map_to_vector(axisRange(0, count), [&](int64_t i) { return entry(i); }));
}

/// 1, 2^step, 2^(2 step), ... below 2^width.
Value powersOfTwo(Builder &b, Type element, int64_t width, int64_t step) {
  return table(b, element, width / step,
               [&](uint64_t i) { return static_cast<int64_t>(uint64_t{1} << (i * step)); });
}

/// The hexadecimal digits of `x` in two's complement, along a new last dimension.
Value digitsOf(Builder &b, Value x, int64_t width) {
  return b.mod(b.floorDiv(b.unsqueeze(x, rankOf(x)), powersOfTwo(b, elementOf(x), width, 4)), 16);
}

Value sumLast(Builder &b, Value x) {
  return b.squeeze(b.reduce(ReduceKind::SUM, x, rankOf(x) - 1), rankOf(x) - 1);
}

/// Whether `low` fits into the bits that the shift which gives `high` has cleared, as in a rotation.
bool fitsBelow(Lowering &b, Value low, Value high) {
  auto shift = high.getDefiningOp<hlo::ShiftLeftOp>();
  int64_t cleared = shift && b[shift.getRhs()] ? integerOf(b[shift.getRhs()]).value_or(0) : 0;
  Interval range = intervalOf(b[low]);
  return cleared > 0 && cleared < widthOf(high) && range.low >= 0 && range.high >> cleared == 0;
}

/// Looks each pair of digits up in a 16 x 16 table.
template <typename Op, Kind kind, typename Function> Value lowerLogic(Op op, Lowering &b) {
  Value x = b[op.getLhs()], y = b[op.getRhs()];
  if (isBool(op))
    return b.binary(kind, x, y);
  if (kind != Kind::AND && (fitsBelow(b, op.getLhs(), op.getRhs()) || fitsBelow(b, op.getRhs(), op.getLhs())))
    return wrap(b, b.add(x, y), elementOf(op));
  if (integerOf(x))
    std::swap(x, y);
  if (int64_t mask = integerOf(y).value_or(0);
      kind == Kind::AND && llvm::isMask_64(mask) && mask > 0 && mask < limitsOf(elementOf(x)).high)
    return b.mod(x, mask + 1);
  // Setting bits above all of x's is a sum, whose bounds stay known.
  if (int64_t bits = integerOf(y).value_or(0); kind != Kind::AND && bits > 0)
    if (Interval range = intervalOf(x); range.low >= 0 && range.high < (bits & -bits))
      return b.add(x, y);

  Value results = table(b, elementOf(x), 256,
                        [](uint64_t pair) { return static_cast<int64_t>(Function()(pair / 16, pair % 16)); });
  Value pairs = b.add(b.mul(digitsOf(b, x, widthOf(op)), 16), digitsOf(b, y, widthOf(op)));
  Value digits = b.take(results, b.cast(pairs, b.getI32Type()), 0);
  return wrap(b, sumLast(b, b.mul(digits, powersOfTwo(b, elementOf(x), widthOf(op), 4))), elementOf(op));
}

Value lowerNot(hlo::NotOp op, Lowering &b) {
  Value x = b[op.getOperand()];
  return isBool(op) ? b.negate(x)
                    : b.sub(elementOf(op).isUnsignedInteger() ? limitsOf(elementOf(op)).high : -1, x);
}

Value lowerPopcnt(hlo::PopcntOp op, Lowering &b) {
  Value x = b[op.getOperand()];
  Value counts = table(b, elementOf(x), 16, [](uint64_t digit) { return int64_t{llvm::popcount(digit)}; });
  return sumLast(b, b.take(counts, b.cast(digitsOf(b, x, widthOf(op)), b.getI32Type()), 0));
}

/// Counts the powers of two above `x`.
Value lowerClz(hlo::ClzOp op, Lowering &b) {
  Value x = b[op.getOperand()];
  int64_t valueBits = widthOf(op) - !elementOf(op).isUnsignedInteger();
  Value isAbove = b.less(b.unsqueeze(x, rankOf(x)), powersOfTwo(b, elementOf(x), valueBits, 1));
  return b.select(b.less(x, 0), 0, b.add(sumLast(b, b.cast(isAbove, elementOf(x))), widthOf(op) - valueBits));
}

/// An amount outside [0, width) shifts every bit out. Everything is computed in i64.
struct Shift {
  template <typename Op> Shift(Op op, Lowering &b) : b(b), width(widthOf(op)) {
    x = b.cast(b[op.getLhs()], b.getI64Type());
    Value requested = b[op.getRhs()];
    if (std::optional<int64_t> number = integerOf(requested))
      requested = b.scalar(elementOf(requested), *number, rankOf(requested));
    isOutside = b.either(b.less(requested, 0), b.greater(requested, width - 1));
    amount = b.cast(b.select(isOutside, width - 1, requested), b.getI32Type());
  }

  Value power(Value exponent) const {
    if (std::optional<int64_t> bit = integerOf(exponent); bit && *bit >= 0 && *bit < width)
      return b.full(b.getI64Type(), b.shape(exponent), static_cast<int64_t>(uint64_t{1} << *bit));
    return b.take(powersOfTwo(b, b.getI64Type(), width, 1), exponent, 0);
  }

  /// value / 2^amount, rounded down. 2^63 is no i64, so that shift takes two steps.
  Value down(Value value) const {
    if (width < 64)
      return b.floorDiv(value, power(amount));
    Value most = b.floorDiv(value, power(b.min(amount, 62)));
    return b.select(b.equal(amount, 63), b.floorDiv(most, 2), most);
  }

  Builder &b;
  int64_t width;
  Value x, amount, isOutside;
};

Value lowerShiftLeft(hlo::ShiftLeftOp op, Lowering &b) {
  Shift shift(op, b);
  return wrap(b, b.select(shift.isOutside, 0, b.mul(shift.x, shift.power(shift.amount))), elementOf(op));
}

Value lowerShiftRightArithmetic(hlo::ShiftRightArithmeticOp op, Lowering &b) {
  Shift shift(op, b);
  Value withSign = b.cast(wrap(b, shift.x, b.getIntegerType(shift.width)), b.getI64Type());
  return wrap(b, shift.down(withSign), elementOf(op));
}

/// A negative `x` stands for x + 2^width, which adds 2^(width - amount) to the result.
Value lowerShiftRightLogical(hlo::ShiftRightLogicalOp op, Lowering &b) {
  Shift shift(op, b);
  Value shifted = shift.down(shift.x);
  if (!elementOf(op).isUnsignedInteger())
    shifted = b.add(shifted, b.select(b.less(shift.x, 0),
                                      b.mul(shift.power(b.sub(shift.width - 1, shift.amount)), 2), 0));
  return wrap(b, b.select(shift.isOutside, 0, shifted), elementOf(op));
}

/// Between integer types, splits or joins along the last dimension, lowest bits first.
Value lowerBitcastConvert(hlo::BitcastConvertOp op, Lowering &b) {
  Value source = op.getOperand(), x = b[source];
  if (elementOf(source) == elementOf(op))
    return x;
  if (Value bits = b.bitsOf(source); bits && !isFloat(op) && widthOf(source) == widthOf(op))
    return wrap(b, bits, elementOf(op));
  if (auto element = dyn_cast<FloatType>(elementOf(op));
      element && !isFloat(source) && widthOf(source) == widthOf(op) && spellsNormalFloats(x, element))
    return composeFloats(b, x, element);
  if (isFloat(source) || isFloat(op) || isBool(source) || isBool(op))
    refuse("TensorRT cannot reinterpret the bits of a float or a boolean");
  int64_t from = widthOf(source), to = widthOf(op);
  if (from > to) {
    x = b.floorDiv(b.unsqueeze(x, rankOf(x)), powersOfTwo(b, elementOf(x), from, to));
  } else if (from < to) {
    Value parts = b.cast(wrap(b, x, b.getIntegerType(from, /*isSigned=*/false)), b.getI64Type());
    x = sumLast(b, b.mul(parts, powersOfTwo(b, b.getI64Type(), to, from)));
  }
  return wrap(b, x, elementOf(op));
}

} // namespace

void addBitwiseRules(Rules &rules) {
  rules.pointwise(lowerLogic<hlo::AndOp, Kind::AND, std::bit_and<>>)
      .pointwise(lowerLogic<hlo::OrOp, Kind::OR, std::bit_or<>>)
      .pointwise(lowerLogic<hlo::XorOp, Kind::XOR, std::bit_xor<>>)
      .pointwise(lowerNot)
      .pointwise(lowerPopcnt)
      .pointwise(lowerClz)
      .pointwise(lowerShiftLeft)
      .pointwise(lowerShiftRightArithmetic)
      .pointwise(lowerShiftRightLogical)
      .add(lowerBitcastConvert);
}

} // namespace mlir::trt
