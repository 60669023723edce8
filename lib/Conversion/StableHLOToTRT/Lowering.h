// The state and the vocabulary that every lowering works with.

#pragma once

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/SymbolTable.h"
#include "stablehlo-trt/Dialect/StableHLO/StableHLO.h"
#include "stablehlo-trt/Dialect/TRT/Builder.h"

#include <stdexcept>

namespace mlir::trt {

namespace hlo = stablehlo;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Gives up on the current op, in words that a model's author knows. Lowerings nest deeply, through
/// regions and callbacks, so this unwinds to `Lowering::attempt`, which removes what was built.
[[noreturn]] inline void refuse(const Twine &reason) { throw std::runtime_error(reason.str()); }

class Lowering;

/// The lowering of each op.
class Rules {
public:
  struct Rule {
    std::function<Values(Operation *, Lowering &)> lower;
    /// A pointwise rule takes operands of any shapes that broadcast, whatever the op's types say.
    bool isPointwise;
  };

  template <typename Op, typename Result>
  Rules &add(Result (*lower)(Op, Lowering &), bool isPointwise = false) {
    rules[TypeID::get<Op>()] = {
        [lower](Operation *op, Lowering &b) { return Values{lower(cast<Op>(op), b)}; }, isPointwise};
    return *this;
  }
  template <typename Op> Rules &pointwise(Value (*lower)(Op, Lowering &)) { return add(lower, true); }

  static const Rule *find(Operation *op);

private:
  DenseMap<TypeID, Rule> rules;
};

void addBatchNormRules(Rules &rules);
void addBitwiseRules(Rules &rules);
void addCallRules(Rules &rules);
void addCompareRules(Rules &rules);
void addConstantRules(Rules &rules);
void addControlFlowRules(Rules &rules);
void addConvolutionRules(Rules &rules);
void addDotRules(Rules &rules);
void addElementwiseRules(Rules &rules);
void addIndexingRules(Rules &rules);
void addMathRules(Rules &rules);
void addReduceRules(Rules &rules);
void addScatterRules(Rules &rules);
void addShapeRules(Rules &rules);
void addSortRules(Rules &rules);
void addWindowRules(Rules &rules);

/// Builds `trt` ops, and knows the lowered value of each source value.
class Lowering : public Builder {
public:
  explicit Lowering(Operation *function);

  Value operator[](Value source) const { return lowered.lookup(source); }
  Values all(ValueRange sources) const;
  void bind(ValueRange sources, ValueRange values) { lowered.map(sources, values); }
  /// The bits of a float as a signed i32, or null: only those of an argument can be known.
  Value bitsOf(Value source) const { return bits.lookupOrNull(source); }
  void bindBits(Value source, Value value) { bits.map(source, value); }
  /// The sizes in a source tensor, which must follow from the shapes of the inputs.
  Shape sizes(Value source);
  /// The same for `what`, which must be constant.
  Axes constants(Value source, StringRef what);

  /// Lowers an op at the insertion point. If it is refused, builds nothing and gives the reason.
  std::optional<std::string> attempt(Operation *op);
  /// Lowers a region at the insertion point. `shortcut` may handle an op by binding its results.
  Values inlineRegion(Region &region, ValueRange arguments,
                      function_ref<bool(Operation *)> shortcut = nullptr);
  /// Applies a region over scalars to whole tensors. The results have the arguments' common shape.
  Values mapRegion(Region &region, ValueRange arguments);
  Region &bodyOf(Attribute functionName);

  /// Whether the program comes from JAX, whose symbolic sizes never broadcast.
  bool hasSymbolicShapes() const;

private:
  void lower(Operation *op);
  Values dispatch(Operation *op);

  Operation *module;
  SymbolTableCollection symbols;
  IRMapping lowered, bits;
  SmallVector<Region *> activeRegions;
  bool isMapping = false;
};

/// Lowers an op that has an operand or a result of more than 8 dimensions, which are carried flat.
Values lowerHighRank(Operation *op, Lowering &b);

/// An optional list with a value for each of `rank` dimensions.
inline Axes orFilled(std::optional<ArrayRef<int64_t>> list, int64_t rank, int64_t otherwise) {
  return list ? Axes(*list) : Axes(rank, otherwise);
}

/// What is added before and after each dimension.
struct Padding {
  Shape low, high;

  /// From `low, high, low, high, ...`
  explicit Padding(ArrayRef<Size> pairs) {
    for (size_t i = 0; i < pairs.size(); ++i)
      (i % 2 ? high : low).push_back(pairs[i]);
  }
  Padding(DenseIntElementsAttr pairs, int64_t rank)
      : Padding(pairs ? toSizes(llvm::to_vector(pairs.getValues<int64_t>())) : Shape(2 * rank)) {}
};

} // namespace mlir::trt
