// Leaves to XLA what lowers exactly, but would keep TensorRT's builder busy for minutes.

#include "Partition.h"
#include "mlir/IR/TypeUtilities.h"
#include "stablehlo-trt/Dialect/StableHLO/StableHLO.h"
#include "stablehlo-trt/Dialect/TRT/TRT.h"

namespace mlir::trt {
namespace {

/// A logical op on integers is a kernel that looks up digits in a table. One draw of random bits has 21, and
/// builds in 4 s, but three draws take more than 30.
constexpr int64_t mostLogicalOps = 48;
/// The gradient of a pooling has layers for each element of its window. These many build in about 8 s, and
/// the time grows with their square.
constexpr int64_t largestStaticWindow = 64, largestDynamicWindow = 32;

/// Masks and rotations are lowered to plain arithmetic.
bool needsTable(Operation *op) {
  using namespace stablehlo;
  if (!isa<AndOp, OrOp, XorOp>(op) || getElementTypeOrSelf(op->getResult(0)).isInteger(1))
    return false;
  return isa<XorOp>(op) || llvm::none_of(op->getOperands(), [](Value x) {
           return isa_and_nonnull<stablehlo::ConstantOp, BroadcastInDimOp, DynamicBroadcastInDimOp,
                                  ShiftLeftOp>(x.getDefiningOp());
         });
}

void refuseLongBitArithmetic(func::FuncOp function, Refusals &refusals) {
  SetVector<Operation *> ops;
  int64_t count = 0;
  for (Operation &op : function.front())
    if (!refusals.contains(&op) && !holdsLayers(&op))
      op.walk([&](Operation *inner) {
        if (needsTable(inner)) {
          ops.insert(&op);
          ++count;
        }
      });
  if (count <= mostLogicalOps)
    return;
  refusals[ops.front()] = "the program has " + std::to_string(count) +
                          " logical ops on integers, and more than " + std::to_string(mostLogicalOps) +
                          " take TensorRT too long to build";
  // What leads from one to the next goes along, or each would be a segment.
  for (size_t next = 0; next < ops.size(); ++next) {
    refusals.try_emplace(ops[next]);
    for (Value input : inputsOf(ops[next]))
      if (Operation *producer = input.getDefiningOp();
          producer && producer->getNumOperands() && isOnIntegers(producer) && !holdsLayers(producer))
        ops.insert(producer);
  }
}

void refuseLargePoolingGradients(func::FuncOp function, Refusals &refusals) {
  for (Operation &op : function.front())
    op.walk([&](stablehlo::SelectAndScatterOp gradient) {
      int64_t count =
          ShapedType::getNumElements(gradient.getWindowDimensions().value_or(ArrayRef<int64_t>()));
      bool isStatic = cast<ShapedType>(gradient.getOperand().getType()).hasStaticShape();
      if (int64_t most = isStatic ? largestStaticWindow : largestDynamicWindow;
          count > most && !holdsLayers(&op))
        refusals.try_emplace(&op, "its window has " + std::to_string(count) + " elements, and more than " +
                                      std::to_string(most) + " take TensorRT too long to build");
    });
}

} // namespace

bool isOnIntegers(Operation *op) {
  auto isInteger = [](Value x) { return isa<IntegerType>(getElementTypeOrSelf(x)); };
  return llvm::all_of(inputsOf(op), isInteger) && llvm::all_of(op->getResults(), isInteger);
}

void refuseSlowBuilds(func::FuncOp function, Refusals &refusals) {
  refuseLargePoolingGradients(function, refusals);
  refuseLongBitArithmetic(function, refusals);
}

} // namespace mlir::trt
