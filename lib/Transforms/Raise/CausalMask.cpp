// Recognizes a lower triangle, computed from positions or given as a constant: see Labels.h.

#include "../Labels.h"

namespace mlir::trt {
namespace {

/// query * (position along the query) + key * (position along the key) + constant
struct Linear {
  int64_t query = 0, key = 0, constant = 0;

  Linear plus(Linear other, int64_t factor) const {
    return {query + factor * other.query, key + factor * other.key, constant + factor * other.constant};
  }
};

Labelled unbroadcast(Labelled tensor) {
  tensor = tensor.peeled();
  auto broadcast = tensor.value.getDefiningOp<BroadcastOp>();
  return broadcast ? unbroadcast(tensor.operand(broadcast.getInput())) : tensor;
}

std::optional<Linear> linearForm(Labelled tensor, int64_t query, int64_t key) {
  tensor = unbroadcast(tensor);
  if (isFloat(tensor.value) || isBool(tensor.value))
    return std::nullopt;
  if (std::optional<int64_t> number = integerOf(tensor.value))
    return llvm::isInt<16>(*number) ? std::optional(Linear{0, 0, *number}) : std::nullopt;
  if (tensor.value.getDefiningOp<FillOp>())
    return tensor.has(query) || tensor.has(key) ? std::optional(Linear{tensor.has(query), tensor.has(key), 0})
                                                : std::nullopt;
  if (auto cast = tensor.value.getDefiningOp<CastOp>(); cast && !elementOf(cast).isInteger(8))
    return linearForm(tensor.operand(cast.getInput()), query, key);
  auto op = tensor.value.getDefiningOp<ElementwiseOp>();
  if (!op || (op.getKind() != ElementwiseKind::SUM && op.getKind() != ElementwiseKind::SUB))
    return std::nullopt;
  std::optional<Linear> lhs = linearForm(tensor.operand(op.getLhs()), query, key);
  std::optional<Linear> rhs = lhs ? linearForm(tensor.operand(op.getRhs()), query, key) : std::nullopt;
  return lhs && rhs ? std::optional(lhs->plus(*rhs, op.getKind() == ElementwiseKind::SUM ? 1 : -1))
                    : std::nullopt;
}

bool isConstantTriangle(const Labelled &mask, DenseElementsAttr elements, bool inverted, int64_t query,
                        int64_t key) {
  if (llvm::count(mask.labels, Labelled::none) + 2 != rankOf(mask.value) || !mask.has(query) ||
      !mask.has(key))
    return false;
  int64_t queryAxis = positionOf(mask.labels, query), keyAxis = positionOf(mask.labels, key);
  int64_t width = extentsOf(mask.value)[std::max(queryAxis, keyAxis)], index = 0;
  return llvm::all_of(elements.getValues<bool>(), [&](bool element) {
    int64_t row = index / width, column = index++ % width;
    return (element != inverted) == (queryAxis < keyAxis ? column <= row : row <= column);
  });
}

} // namespace

bool isCausalMask(const Labelled &mask, bool inverted, int64_t query, int64_t key) {
  Labelled test = unbroadcast(mask);
  if (Value opposite = argumentOf(test.value, UnaryKind::NOT))
    return isCausalMask(test.operand(opposite), !inverted, query, key);
  if (auto constant = test.value.getDefiningOp<ConstantOp>()) {
    auto elements = dyn_cast<DenseElementsAttr>(constant.getValue());
    return elements && isConstantTriangle(test, elements, inverted, query, key);
  }
  auto op = test.value.getDefiningOp<ElementwiseOp>();
  if (!op)
    return false;

  if (op.getKind() == ElementwiseKind::EQUAL) {
    // A mask that was kept as numbers: cast(m) == 0, or select(m, 1, 0) == 0.
    auto [numbers, compared] = splitConstant(op);
    Labelled source = numbers ? unbroadcast(test.operand(numbers)) : Labelled();
    Operation *producer = numbers ? source.value.getDefiningOp() : nullptr;
    auto select = dyn_cast_if_present<SelectOp>(producer);
    bool isTruth = select ? numberOf(select.getOnTrue()) == 1 && numberOf(select.getOnFalse()) == 0
                          : isa_and_nonnull<CastOp>(producer) && isBool(producer->getOperand(0));
    return isTruth && (compared == 0 || compared == 1) &&
           isCausalMask(source.operand(producer->getOperand(0)), inverted == (compared == 1), query, key);
  }
  if (op.getKind() != ElementwiseKind::LESS && op.getKind() != ElementwiseKind::GREATER)
    return false;
  std::optional<Linear> lhs = linearForm(test.operand(op.getLhs()), query, key),
                        rhs = linearForm(test.operand(op.getRhs()), query, key);
  if (!lhs || !rhs)
    return false;
  // The mask is `margin > 0`, and the triangle is `query - key + 1 > 0`.
  Linear margin = op.getKind() == ElementwiseKind::GREATER ? lhs->plus(*rhs, -1) : rhs->plus(*lhs, -1);
  if (inverted)
    margin = Linear{0, 0, 1}.plus(margin, -1);
  return margin.query == 1 && margin.key == -1 && margin.constant == 1;
}

} // namespace mlir::trt
