// The workaround for logits that are rounded in two ways: see Workarounds.h.
//
// A kernel may fuse a product into the sum that reads it, and so skip its rounding. The maximum of x * s is
// rounded, so x * s - max is then the rounding error at the largest logit, and not 0. A softmax is off by
// that much, and NaN once the error overflows the exponential.

#include "Workarounds.h"

namespace mlir::trt {
namespace {

using Kind = ElementwiseKind;

bool isPowerOfTwo(Value x) {
  int exponent = 0;
  return std::frexp(std::abs(numberOf(x).value_or(0)), &exponent) == 0.5;
}

/// Quotients and most functions end in a product too.
bool mayEndInRoundedProduct(Operation *op) {
  if (auto binary = dyn_cast<ElementwiseOp>(op))
    return llvm::is_contained({Kind::PROD, Kind::DIV, Kind::POW}, binary.getKind()) &&
           !isPowerOfTwo(binary.getRhs());
  if (auto unary = dyn_cast<UnaryOp>(op))
    return !llvm::is_contained({UnaryKind::NEG, UnaryKind::ABS, UnaryKind::FLOOR, UnaryKind::CEIL,
                                UnaryKind::ROUND, UnaryKind::SIGN},
                               unary.getKind());
  auto activation = dyn_cast<ActivationOp>(op);
  return activation && activation.getKind() != ActivationKind::RELU;
}

/// Finds the products that a kernel could fuse into a sum, among the ops that compute some logits.
class Products {
public:
  void findBehind(Value logits) {
    SmallVector<std::pair<Value, bool>> pending{{logits, true}};
    while (!pending.empty()) {
      auto [x, isSummed] = pending.pop_back_val();
      Operation *op = x.getDefiningOp();
      if (!op || !isFloat(x) || readsPerElement(op) != 1 || isStoredConstant(x) ||
          !seen[isSummed].insert(x).second)
        continue;
      bool rounds = mayEndInRoundedProduct(op);
      if (rounds && isSummed)
        found.insert(x);
      auto binary = dyn_cast<ElementwiseOp>(op);
      bool sums = binary && (binary.getKind() == Kind::SUM || binary.getKind() == Kind::SUB);
      for (Value operand : op->getOperands())
        pending.emplace_back(operand, sums || (isSummed && !rounds && !isa<SelectOp>(op)));
    }
  }

  SetVector<Value> found;

private:
  DenseSet<Value> seen[2];
};

/// No compiler fuses across a select, and none drops this one, which could change a NaN's bits.
void forceRounding(Value x) {
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(x.getUses()));
  Builder b(x.getLoc(), x.getContext());
  b.setInsertionPointAfterValue(x);
  Value rounded = b.select(b.isNan(x), std::nan(""), x);
  for (OpOperand *use : uses)
    if (!isa<DimOp>(use->getOwner()))
      use->set(rounded);
}

} // namespace

void roundLogits(func::FuncOp function) {
  Products products;
  function.walk([&](SoftmaxOp softmax) { products.findBehind(softmax.getInput()); });
  function.walk([&](ReduceOp reduce) {
    bool isExtremum = reduce.getKind() == ReduceKind::MAX || reduce.getKind() == ReduceKind::MIN;
    if (isExtremum && !reduce.getInput().hasOneUse())
      products.findBehind(reduce.getInput());
  });
  llvm::for_each(products.found, forceRounding);
}

} // namespace mlir::trt
