// Builds `trt` ops the way NumPy spells them, for static and dynamic shapes alike.

#pragma once

#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "stablehlo-trt/Dialect/TRT/Facts.h"

#include <variant>

namespace mlir::trt {

class Builder;

/// A size: a number, or a `tensor<i64>` computed from the inputs' shapes.
class Size {
public:
  Size(int64_t number = 0) : number(number) {}
  Size(Builder &builder, Value scalar);

  bool isStatic() const { return !value; }
  /// The number, or `ShapedType::kDynamic`.
  int64_t extent() const { return number; }
  Value dynamic() const { return value; }
  /// Whether the two are provably equal.
  bool is(Size other) const;

  static Size apply(ElementwiseKind kind, Size a, Size b);

private:
  int64_t number;
  Value value;
  Builder *builder = nullptr;
};

inline Size operator+(Size a, Size b) { return Size::apply(ElementwiseKind::SUM, a, b); }
inline Size operator-(Size a, Size b) { return Size::apply(ElementwiseKind::SUB, a, b); }
inline Size operator*(Size a, Size b) { return Size::apply(ElementwiseKind::PROD, a, b); }
/// Rounds down.
inline Size operator/(Size a, Size b) { return Size::apply(ElementwiseKind::FLOOR_DIV, a, b); }
inline Size atLeast(Size a, Size b) { return Size::apply(ElementwiseKind::MAX, a, b); }

using Shape = SmallVector<Size>;
using Values = SmallVector<Value>;

Size product(ArrayRef<Size> sizes);
inline Shape toSizes(ArrayRef<int64_t> numbers) { return Shape(numbers.begin(), numbers.end()); }

/// A tensor, or a number that takes the type of the tensor it is combined with.
struct Operand : std::variant<Value, int64_t, double, Size> {
  Operand(Value tensor) : variant(tensor) {}
  template <typename T> Operand(mlir::detail::TypedValue<T> tensor) : variant(Value(tensor)) {}
  Operand(int number) : variant(int64_t{number}) {}
  Operand(int64_t number) : variant(number) {}
  Operand(double number) : variant(number) {}
  Operand(Size size) : variant(size) {}

  Value tensor() const { return index() == 0 ? std::get<Value>(*this) : Value(); }
};

/// Every method folds what it can, so its result need not be a new op.
class Builder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  /// Builds in front of `op`, at its location, and tells `rewriter`'s listener.
  Builder(Operation *op, OpBuilder &rewriter) : ImplicitLocOpBuilder(op->getLoc(), rewriter) {
    setInsertionPoint(op);
  }

  // Constants.
  Value constant(ElementsAttr elements);
  Value scalar(Type element, Operand number, int64_t rank = 0);
  Value integers(Type element, ArrayRef<int64_t> numbers);
  Value full(Type element, ArrayRef<Size> shape, Operand number);
  /// 0, 1, 2, ... in i32 along `axis`, in a tensor whose other dimensions are 1.
  Value iota(Size count, int64_t axis = 0, int64_t rank = 1);

  // Pointwise ops. Operands of lower rank gain leading dimensions of 1.
  Value cast(Value x, Type element);
  Value unary(UnaryKind kind, Value x);
  Value activation(ActivationKind kind, Value x, std::optional<float> alpha = std::nullopt);
  Value binary(ElementwiseKind kind, Operand x, Operand y, bool keepNan = false);
  Value select(Value condition, Operand onTrue, Operand onFalse);
  Value add(Operand x, Operand y) { return binary(ElementwiseKind::SUM, x, y); }
  Value sub(Operand x, Operand y) { return binary(ElementwiseKind::SUB, x, y); }
  Value mul(Operand x, Operand y) { return binary(ElementwiseKind::PROD, x, y); }
  Value div(Operand x, Operand y) { return binary(ElementwiseKind::DIV, x, y); }
  Value floorDiv(Operand x, Operand y) { return binary(ElementwiseKind::FLOOR_DIV, x, y); }
  /// The remainder with the sign of `y`.
  Value mod(Value x, Operand y) { return sub(x, mul(floorDiv(x, y), y)); }
  /// These two keep NaN.
  Value max(Operand x, Operand y) { return binary(ElementwiseKind::MAX, x, y, true); }
  Value min(Operand x, Operand y) { return binary(ElementwiseKind::MIN, x, y, true); }
  Value clamp(Value x, Operand low, Operand high) { return min(max(x, low), high); }
  Value equal(Operand x, Operand y) { return binary(ElementwiseKind::EQUAL, x, y); }
  Value less(Operand x, Operand y) { return binary(ElementwiseKind::LESS, x, y); }
  Value greater(Operand x, Operand y) { return binary(ElementwiseKind::GREATER, x, y); }
  Value both(Value x, Value y) { return binary(ElementwiseKind::AND, x, y); }
  Value either(Value x, Value y) { return binary(ElementwiseKind::OR, x, y); }
  Value negate(Value x) { return unary(isBool(x) ? UnaryKind::NOT : UnaryKind::NEG, x); }
  Value abs(Value x) { return unary(UnaryKind::ABS, x); }
  Value isNan(Value x) { return unary(UnaryKind::ISNAN, x); }
  /// Whether a float is below zero or is -0.
  Value isNegative(Value x);
  /// A copy of a pointwise op on other operands, which decide its shape.
  Value remake(Operation *pointwise, ValueRange operands);

  // Shapes.
  Size size(Value x, int64_t axis);
  Shape shape(Value x);
  /// The elements of an integer tensor of static shape, as sizes.
  Shape sizesIn(Value tensor);
  Value reshape(Value x, ArrayRef<Size> shape);
  /// Inserts dimensions of 1, which end up at `axes`.
  Value unsqueeze(Value x, ArrayRef<int64_t> axes);
  Value squeeze(Value x, ArrayRef<int64_t> axes);
  Value expandToRank(Value x, int64_t rank);
  /// Sends dimension `i` to `axes[i]` in a tensor of `rank` whose other dimensions are 1.
  Value place(Value x, ArrayRef<int64_t> axes, int64_t rank);
  /// Transposes and reshapes so that each group of axes becomes one dimension.
  Value group(Value x, ArrayRef<Axes> groups);
  Value transpose(Value x, ArrayRef<int64_t> permutation);
  Value broadcast(Value x, ArrayRef<Size> shape);
  Value slice(Value x, ArrayRef<Size> start, ArrayRef<Size> shape, ArrayRef<int64_t> stride,
              SliceMode mode = SliceMode::STRICT_BOUNDS, Value fill = {});
  Value sliceAxis(Value x, int64_t axis, Size start, Size count, int64_t stride = 1);
  Value reverse(Value x, ArrayRef<int64_t> axes);
  /// Negative `low` and `high` crop. An empty `interior` means none.
  Value pad(Value x, Value fill, ArrayRef<Size> low, ArrayRef<Size> high, ArrayRef<Size> interior = {});
  Value concatenate(ValueRange parts, int64_t axis);

  // Indexing and reductions.
  Value take(Value x, Value indices, int64_t axis);
  Value takeAlong(Value x, Value indices, int64_t axis);
  /// Keeps the reduced dimensions, and keeps NaN. On booleans, `MAX` is "any" and `MIN` is "all".
  Value reduce(ReduceKind kind, Value x, ArrayRef<int64_t> axes, bool keepNan = true);

  /// Builds a `trt.while`. The callbacks build in its regions; the body returns the next values.
  Values loop(ValueRange inits, function_ref<Value(ValueRange)> condition,
              function_ref<Values(ValueRange)> body);
  /// Reshapes `x`, if it must, so that its type says no more and no less than `like`'s.
  Value conform(Value x, Value like);
};

} // namespace mlir::trt
