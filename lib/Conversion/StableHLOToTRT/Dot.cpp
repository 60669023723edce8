// dot_general.

#include "Dot.h"

namespace mlir::trt {
namespace {

/// An integer product forms all its terms at once if there are at most this many, and otherwise loops.
constexpr int64_t maxTermsAtOnce = 1 << 24;
/// A product of bytes is split into at most this many exact f32 products. 256 take minutes to build.
constexpr int64_t maxParts = 32;

/// One operand as a stack of matrices.
struct Factor {
  Value x;
  Axes batch, contracting, free;
  /// The free axes that form the matrix, and those that join the stack.
  Axes matrix, stacked;

  Factor(Value x, ArrayRef<int64_t> batch, ArrayRef<int64_t> contracting)
      : x(x), batch(batch), contracting(contracting), free(otherAxes(rankOf(x), join({batch, contracting}))),
        matrix(free) {}

  /// Keeps one free axis in the matrix. Not merging axes lets later passes see through the product.
  void stackAllBut(int64_t axis) {
    matrix = {axis};
    stacked = free;
    llvm::erase(stacked, axis);
  }
  int64_t longestFreeAxis() const {
    return *llvm::max_element(free, [&](int64_t p, int64_t q) {
      return static_cast<uint64_t>(extentsOf(x)[p]) < static_cast<uint64_t>(extentsOf(x)[q]);
    });
  }
  bool contractsFirst() const {
    return !matrix.empty() && !contracting.empty() && contracting[0] < matrix[0];
  }

  /// [batch..., `before` ones, stacked..., `after` ones, and the matrix in either order]
  Value arrange(Builder &b, size_t before, size_t after, bool contractingFirst) const {
    SmallVector<Axes> groups;
    for (int64_t axis : batch)
      groups.push_back({axis});
    groups.append(before, Axes());
    for (int64_t axis : stacked)
      groups.push_back({axis});
    groups.append(after, Axes());
    groups.append({contractingFirst ? contracting : matrix, contractingFirst ? matrix : contracting});
    return b.group(x, groups);
  }
};

Value lowerDotGeneral(hlo::DotGeneralOp op, Lowering &b) {
  hlo::DotDimsAttr dims = op.getDotDimensionNumbers();
  Factor lhs(b[op.getLhs()], dims.getLhsBatchingDimensions(), dims.getLhsContractingDimensions());
  Factor rhs(b[op.getRhs()], dims.getRhsBatchingDimensions(), dims.getRhsContractingDimensions());
  if (lhs.free.size() > 1)
    lhs.stackAllBut(lhs.batch.empty() ? lhs.free.back() : lhs.longestFreeAxis());
  if (rhs.free.size() > 1 && !rhs.batch.empty())
    rhs.stackAllBut(rhs.longestFreeAxis());

  // Where each dimension of the stack and of the matrix goes in the result.
  Shape left = b.shape(lhs.x), right = b.shape(rhs.x), shape = pick(left, join({lhs.batch, lhs.free}));
  shape.append(pick(right, rhs.free));
  auto batchRank = static_cast<int64_t>(lhs.batch.size());
  auto targetsOf = [&](const Factor &factor, ArrayRef<int64_t> axes) {
    int64_t first = batchRank + (&factor == &rhs ? static_cast<int64_t>(lhs.free.size()) : 0);
    return llvm::map_to_vector(axes, [&](int64_t axis) { return first + positionOf(factor.free, axis); });
  };
  Axes targets = join({axisRange(0, batchRank), targetsOf(lhs, lhs.stacked), targetsOf(rhs, rhs.stacked),
                       targetsOf(lhs, lhs.matrix), targetsOf(rhs, rhs.matrix)});
  Type element = elementOf(op);
  if (isEmpty(lhs.x) || isEmpty(rhs.x))
    return b.full(carrierOf(element), shape, 0);

  hlo::DotAlgorithmAttr algorithm = op.getAlgorithmAttr();
  if (algorithm && algorithm.getAccumulationType().isF64())
    refuse("its algorithm accumulates in f64");
  Size terms = product(pick(left, lhs.contracting));
  int64_t exactTerms = hasFloats(op) ? 0 : exactTermsOf(op);
  bool usesFloats = hasFloats(op) || (terms.isStatic() && terms.extent() <= exactTerms * maxParts);
  Type compute = usesFloats ? computeTypeOf(op) : sumTypeOf(op);
  bool turnLhs = usesFloats && lhs.contractsFirst(),
       turnRhs = usesFloats && !rhs.matrix.empty() && !rhs.contractsFirst();
  Value x = b.cast(lhs.arrange(b, 0, rhs.stacked.size(), turnLhs), compute);
  Value y = b.cast(rhs.arrange(b, lhs.stacked.size(), 0, !turnRhs), compute);
  Precision precision = precisionOf(op, op.getPrecisionConfigAttr(), algorithm != nullptr);
  auto multiply = [&](Value p, Value q) -> Value {
    return b.create<MatrixMultiplyOp>(p, q, turnLhs, turnRhs, precision);
  };
  auto multiplyPart = [&](int64_t first, int64_t count) {
    Value p = b.sliceAxis(x, rankOf(x) - 1 - turnLhs, first, count);
    return b.cast(multiply(p, b.sliceAxis(y, rankOf(y) - 2 + turnRhs, first, count)), sumTypeOf(op));
  };
  Value result = hasFloats(op) ? multiply(x, y)
                 : usesFloats  ? sumInParts(b, terms.extent(), exactTerms, multiplyPart)
                               : multiplyIntegers(b, x, y);
  result = convert(b, result, element);
  return b.transpose(b.reshape(result, pick(shape, targets)), sortingOrder(targets));
}

} // namespace

Value multiplyIntegers(Builder &b, Value lhs, Value rhs) {
  int64_t rank = rankOf(lhs);
  Shape shape = b.shape(lhs), other = b.shape(rhs);
  Size terms = shape.back();
  shape.back() = 1;
  other[rank - 2] = 1;
  for (auto [size, theirs] : llvm::zip_equal(shape, other))
    size = size.is(1) ? theirs : size;

  Size total = product(shape) * terms;
  if (total.isStatic() && total.extent() <= maxTermsAtOnce && rank < maxRank) {
    Value products = b.mul(b.unsqueeze(lhs, rank), b.unsqueeze(rhs, rank - 2));
    return b.squeeze(b.reduce(ReduceKind::SUM, products, rank - 1), rank - 1);
  }
  Values start{b.full(elementOf(lhs), shape, 0), b.scalar(b.getI32Type(), 0)};
  return b.loop(
      start, [&](ValueRange state) { return b.less(state[1], terms); },
      [&](ValueRange state) {
        Value k = b.unsqueeze(state[1], 0), column = b.take(lhs, k, rank - 1);
        return Values{b.add(state[0], b.mul(column, b.take(rhs, k, rank - 2))), b.add(state[1], 1)};
      })[0];
}

void addDotRules(Rules &rules) { rules.add(lowerDotGeneral); }

} // namespace mlir::trt
