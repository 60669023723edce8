// A portable artifact cannot hold `chlo.erfc`, so an exported GELU arrives as some sixty ops. These are
// Cephes' three approximations for f32, which narrower types are cast to.

#include "RaiseErfc.h"

#include "../Rewriting.h"

namespace mlir::trt {
namespace {

using Kind = ElementwiseKind;
using Test = std::function<bool(Value)>;

constexpr std::array<float, 7> belowOne{7.85386146E-5F, -8.0101937E-4F, 0.00518832775F, -0.0268538129F,
                                        0.112835854F,   -0.37612626F,   1.12837911F};
constexpr std::array<float, 9> belowTwo{2.32682E-2F,   -0.138703942F, 0.368742466F,
                                        -0.582473278F, 0.621000468F,  -0.494451523F,
                                        0.340488F,     -0.274112701F, 0.563825965F};
constexpr std::array<float, 8> fromTwo{-10.477664F,  12.9772F,    -7.49551868F,  2.92101908F,
                                       -1.01526523F, 0.42184633F, -0.282076746F, 0.564189494F};
constexpr float leastExponent = -88.7228394F;

Test number(float expected) {
  return [=](Value value) { return numberOf(value) == expected; };
}

Test unary(UnaryKind kind, const Test &input) {
  return [=](Value value) {
    auto op = value.getDefiningOp<UnaryOp>();
    return op && op.getKind() == kind && input(op.getInput());
  };
}

Test binary(Kind kind, const Test &lhs, const Test &rhs) {
  return [=](Value value) {
    auto op = value.getDefiningOp<ElementwiseOp>();
    return op && op.getKind() == kind && lhs(op.getLhs()) && rhs(op.getRhs());
  };
}

/// select(lhs < limit, below, otherwise)
Test choice(const Test &lhs, float limit, const Test &below, const Test &otherwise) {
  return [=](Value value) {
    auto op = value.getDefiningOp<SelectOp>();
    return op && binary(Kind::LESS, lhs, number(limit))(op.getCondition()) && below(op.getOnTrue()) &&
           otherwise(op.getOnFalse());
  };
}

Test horner(ArrayRef<float> coefficients, const Test &variable) {
  Test polynomial = number(coefficients.front());
  for (float coefficient : coefficients.drop_front())
    polynomial = binary(Kind::SUM, binary(Kind::PROD, polynomial, variable), number(coefficient));
  return polynomial;
}

Test erfcOf(Value argument) {
  Test x = [=](Value value) { return value == argument; };
  Test magnitude = unary(UnaryKind::ABS, x), square = binary(Kind::PROD, x, x);
  Test exponent = unary(UnaryKind::NEG, square), inverseSquare = binary(Kind::DIV, number(1), square);
  Test decay = binary(Kind::PROD, unary(UnaryKind::EXP, exponent), binary(Kind::DIV, number(1), magnitude));
  Test series = choice(magnitude, 2, horner(belowTwo, inverseSquare), horner(fromTwo, inverseSquare));
  Test tail = choice(exponent, leastExponent, number(0), binary(Kind::PROD, decay, series));
  return choice(magnitude, 1, binary(Kind::SUB, number(1), binary(Kind::PROD, x, horner(belowOne, square))),
                choice(x, 0, binary(Kind::SUB, number(2), tail), tail));
}

/// select(|x| < 1, 1 - x T(x^2), exp(-x^2) P(1 / x^2) / |x|, reflected for x < 0) -> erfc(x)
LogicalResult raiseErfc(SelectOp op, PatternRewriter &rewriter) {
  ElementwiseOp isSmall = match(op.getCondition(), Kind::LESS);
  auto magnitude = isSmall ? matchKind<UnaryOp>(isSmall.getLhs(), UnaryKind::ABS) : nullptr;
  if (!magnitude || !elementOf(op).isF32())
    return failure();
  Value x = magnitude.getInput();
  if (extentsOf(x) != extentsOf(op) || !erfcOf(x)(op))
    return failure();
  Builder b(op, rewriter);
  return replaceWith(rewriter, b, op, b.unary(UnaryKind::ERFC, x));
}

} // namespace

void addErfcPatterns(RewritePatternSet &patterns) { patterns.add(raiseErfc); }

} // namespace mlir::trt
