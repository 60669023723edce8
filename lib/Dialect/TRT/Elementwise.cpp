// Type inference, verifiers and folders of the ops in Elementwise.td.

#include "Inference.h"

namespace mlir::trt {
namespace {

using Kind = ElementwiseKind;

bool isComparison(Kind kind) { return kind == Kind::EQUAL || kind == Kind::GREATER || kind == Kind::LESS; }
bool isLogical(Kind kind) { return kind == Kind::AND || kind == Kind::OR || kind == Kind::XOR; }

/// The constant of `type`, if that has one element. Larger splats stay broadcasts.
OpFoldResult scalarResult(RankedTensorType type, Attribute scalar) {
  if (!scalar || !allEqual(type.getShape(), 1))
    return {};
  return DenseElementsAttr::get(type, scalar);
}

/// Computing in double and rounding again gives the correctly rounded f32 for each of these.
Attribute evaluateFloats(Kind kind, Type type, double a, double b) {
  switch (kind) {
  case Kind::SUM:
    return FloatAttr::get(type, a + b);
  case Kind::SUB:
    return FloatAttr::get(type, a - b);
  case Kind::PROD:
    return FloatAttr::get(type, a * b);
  case Kind::DIV:
    return FloatAttr::get(type, a / b);
  case Kind::EQUAL:
    return BoolAttr::get(type.getContext(), a == b);
  case Kind::GREATER:
    return BoolAttr::get(type.getContext(), a > b);
  case Kind::LESS:
    return BoolAttr::get(type.getContext(), a < b);
  default:
    return {};
  }
}

Attribute evaluateIntegers(Kind kind, Type type, const APInt &a, const APInt &b) {
  if ((kind == Kind::DIV || kind == Kind::FLOOR_DIV) && !b.isStrictlyPositive())
    return {};
  switch (kind) {
  case Kind::SUM:
    return IntegerAttr::get(type, a + b);
  case Kind::SUB:
    return IntegerAttr::get(type, a - b);
  case Kind::PROD:
    return IntegerAttr::get(type, a * b);
  case Kind::DIV:
    return IntegerAttr::get(type, a.sdiv(b));
  case Kind::FLOOR_DIV:
    return IntegerAttr::get(type, llvm::APIntOps::RoundingSDiv(a, b, APInt::Rounding::DOWN));
  case Kind::AND:
    return IntegerAttr::get(type, a & b);
  case Kind::OR:
    return IntegerAttr::get(type, a | b);
  case Kind::XOR:
    return IntegerAttr::get(type, a ^ b);
  case Kind::EQUAL:
    return BoolAttr::get(type.getContext(), a == b);
  default:
    return {};
  }
}

/// Whether `x kind other` is `x`, to the bit. Adding +0 would turn -0 into +0.
bool isRightIdentity(Kind kind, Value other) {
  std::optional<double> number = numberOf(other);
  if (!number)
    return false;
  double infinity = std::numeric_limits<double>::infinity();
  switch (kind) {
  case Kind::SUM:
    return *number == 0 && (!isFloat(other) || std::signbit(*number));
  case Kind::SUB:
    return *number == 0 && !std::signbit(*number);
  case Kind::OR:
  case Kind::XOR:
    return *number == 0;
  case Kind::PROD:
  case Kind::DIV:
  case Kind::AND:
    return *number == 1;
  case Kind::FLOOR_DIV:
    return *number == 1 && !isFloat(other);
  case Kind::MAX:
    return *number == -infinity;
  case Kind::MIN:
    return *number == infinity;
  default:
    return false;
  }
}

/// Drops the clamps of indices that are known to be in range.
Value foldOrderedIntegers(ElementwiseOp op) {
  Interval a = intervalOf(op.getLhs()), b = intervalOf(op.getRhs());
  bool isMax = op.getKind() == Kind::MAX;
  if (a.low >= b.high)
    return isMax ? op.getLhs() : op.getRhs();
  if (b.low >= a.high)
    return isMax ? op.getRhs() : op.getLhs();
  return {};
}

} // namespace

LogicalResult UnaryOp::inferReturnTypes(MLIRContext *context, MaybeLocation, Adaptor op, Types &results) {
  bool isTest = op.getKind() == UnaryKind::ISINF || op.getKind() == UnaryKind::ISNAN;
  return infer(results, extentsOf(op.getInput()),
               isTest ? IntegerType::get(context, 1) : elementOf(op.getInput()));
}

LogicalResult UnaryOp::verify() {
  UnaryKind kind = getKind();
  bool takesIntegers = kind == UnaryKind::ABS || kind == UnaryKind::NEG || kind == UnaryKind::SIGN;
  bool fits = kind == UnaryKind::NOT ? isBool(getInput())
              : takesIntegers        ? !isBool(getInput())
                                     : isFloat(getInput());
  if (!fits)
    return emitOpError() << "cannot apply '" << stringifyEnum(kind) << "' to " << elementOf(getInput());
  return success();
}

OpFoldResult UnaryOp::fold(FoldAdaptor) {
  auto inner = getInput().getDefiningOp<UnaryOp>();
  if (inner && inner.getKind() == getKind() && (getKind() == UnaryKind::NOT || getKind() == UnaryKind::NEG))
    return inner.getInput();

  std::optional<double> x = numberOf(getInput());
  Type element = elementOf(getInput());
  if (x && getKind() == UnaryKind::NOT)
    return scalarResult(getType(), BoolAttr::get(getContext(), *x == 0));
  if (!x || !isa<FloatType>(element))
    return {};
  switch (getKind()) {
  case UnaryKind::NEG:
    return scalarResult(getType(), FloatAttr::get(element, -*x));
  case UnaryKind::SQRT:
    return scalarResult(getType(), FloatAttr::get(element, std::sqrt(*x)));
  case UnaryKind::RECIP:
    return scalarResult(getType(), FloatAttr::get(element, 1 / *x));
  case UnaryKind::ISNAN:
    return scalarResult(getType(), BoolAttr::get(getContext(), std::isnan(*x)));
  default:
    return {};
  }
}

LogicalResult ElementwiseOp::inferReturnTypes(MLIRContext *context, MaybeLocation loc, Adaptor op,
                                              Types &results) {
  Axes extents(extentsOf(op.getLhs()));
  if (failed(broadcastWith(loc, extents, extentsOf(op.getRhs()))))
    return failure();
  return infer(results, extents,
               isComparison(op.getKind()) ? IntegerType::get(context, 1) : elementOf(op.getLhs()));
}

LogicalResult ElementwiseOp::verify() {
  if (getKind() != Kind::EQUAL && isLogical(getKind()) != isBool(getLhs()))
    return emitOpError() << "cannot apply '" << stringifyEnum(getKind()) << "' to " << elementOf(getLhs());
  return success();
}

OpFoldResult ElementwiseOp::fold(FoldAdaptor) {
  Kind kind = getKind();
  Value lhs = getLhs(), rhs = getRhs();
  bool isOrdering = kind == Kind::MAX || kind == Kind::MIN;
  if (TypedAttr a = splatOf(lhs), b = splatOf(rhs); a && b) {
    Attribute scalar = isFloat(lhs) ? evaluateFloats(kind, a.getType(), *numberOf(lhs), *numberOf(rhs))
                                    : evaluateIntegers(kind, a.getType(), cast<IntegerAttr>(a).getValue(),
                                                       cast<IntegerAttr>(b).getValue());
    if (OpFoldResult folded = scalarResult(getType(), scalar))
      return folded;
  }

  bool commutes = kind == Kind::SUM || kind == Kind::PROD || isOrdering || isLogical(kind);
  if (lhs.getType() == getType() && isRightIdentity(kind, rhs))
    return lhs;
  if (rhs.getType() == getType() && commutes && isRightIdentity(kind, lhs))
    return rhs;
  if (isFloat(lhs))
    return {};

  if (Value kept = isOrdering ? foldOrderedIntegers(*this) : Value(); kept && kept.getType() == getType())
    return kept;
  if (isComparison(kind))
    if (Interval truth = intervalOf(getResult()); truth.low == truth.high)
      return scalarResult(getType(), BoolAttr::get(getContext(), truth.low != 0));
  return {};
}

LogicalResult ActivationOp::inferReturnTypes(MLIRContext *, MaybeLocation, Adaptor op, Types &results) {
  results.push_back(op.getInput().getType());
  return success();
}

LogicalResult ActivationOp::verify() {
  bool takesAlpha = getKind() == ActivationKind::LEAKY_RELU || getKind() == ActivationKind::ELU;
  if (takesAlpha != getAlpha().has_value())
    return emitOpError("expects an alpha for 'leaky_relu' and 'elu', and for no other kind");
  return success();
}

LogicalResult SelectOp::inferReturnTypes(MLIRContext *, MaybeLocation loc, Adaptor op, Types &results) {
  Axes extents(extentsOf(op.getCondition()));
  if (failed(broadcastWith(loc, extents, extentsOf(op.getOnTrue()))) ||
      failed(broadcastWith(loc, extents, extentsOf(op.getOnFalse()))))
    return failure();
  return infer(results, extents, elementOf(op.getOnTrue()));
}

OpFoldResult SelectOp::fold(FoldAdaptor) {
  Interval truth = intervalOf(getCondition());
  Value chosen;
  if (truth.low == truth.high || getOnTrue() == getOnFalse())
    chosen = truth.low ? getOnTrue() : getOnFalse();
  else if (isBool(getOnTrue()) && integerOf(getOnTrue()) == 1 && integerOf(getOnFalse()) == 0)
    chosen = getCondition();
  return chosen && chosen.getType() == getType() ? chosen : OpFoldResult();
}

} // namespace mlir::trt
