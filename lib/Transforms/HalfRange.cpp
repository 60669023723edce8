// See HalfRange.h.

#include "HalfRange.h"

namespace mlir::trt {
namespace {

using Kind = ElementwiseKind;

/// A request has the `axis`. Its answer adds, for each channel, the largest magnitude in `peaks`, and in
/// `gains` how much a product with the channel amplifies its input.
constexpr StringLiteral channelsAttrName = "trt.channels";

/// A weight below `negligible` gives 0 with any input.
constexpr double largestHalf = 65504, smallestNormal = 0x1p-14, negligible = 0x1p-40;

/// What is measured of a constant. An absent one counts as 0.
class Channels {
public:
  Channels(Channelled given, bool asks) : isAbsent(!given.constant) {
    if (isAbsent || !isConstantExpression(given.constant))
      return;
    Operation *op = given.constant.getDefiningOp();
    OpBuilder b(op->getContext());
    IntegerAttr axis = b.getI64IntegerAttr(given.axis);
    auto record = op->getAttrOfType<DictionaryAttr>(channelsAttrName);
    if (!record && asks)
      op->setAttr(channelsAttrName, b.getDictionaryAttr(b.getNamedAttr("axis", axis)));
    if (record && record.get("axis") == axis) {
      peaks = record.getAs<DenseFPElementsAttr>("peaks");
      gains = record.getAs<DenseFPElementsAttr>("gains");
    }
  }

  bool isKnown() const {
    return isAbsent || (peaks && gains && !peaks.empty() && peaks.size() == gains.size());
  }
  int64_t size() const { return isAbsent ? 1 : peaks.size(); }
  double peak(int64_t channel) const { return isAbsent ? 0 : at(peaks, channel); }
  double gain(int64_t channel) const { return isAbsent ? 0 : at(gains, channel); }

private:
  static double at(DenseFPElementsAttr numbers, int64_t channel) {
    return numbers.getValues<APFloat>()[channel % numbers.size()].convertToDouble();
  }

  bool isAbsent;
  DenseFPElementsAttr peaks, gains;
};

/// Whether the program rounds `x` to f16 anyway, after ops that do not scale it, unless `mayScale`.
bool endsInHalf(Value x, bool mayScale, int depth = 6) {
  auto passesOn = [&](Operation *user) {
    if (auto binary = dyn_cast<ElementwiseOp>(user))
      return mayScale || llvm::is_contained({Kind::SUM, Kind::SUB, Kind::MAX, Kind::MIN}, binary.getKind());
    return isa<CastOp, ActivationOp, PoolingOp, ReshapeOp, TransposeOp>(user);
  };
  auto ends = [&](Operation *user) {
    return passesOn(user) && endsInHalf(user->getResult(0), mayScale, depth - 1);
  };
  return elementOf(x).isF16() || (depth > 0 && llvm::all_of(x.getUsers(), ends));
}

} // namespace

double magnitudeOf(Value constant) {
  Operation *op = constant.getDefiningOp();
  if (auto measured = op->getAttrOfType<FloatAttr>(magnitudeAttrName))
    return measured.getValueAsDouble();
  if (std::optional<double> number = numberOf(constant))
    return std::isfinite(*number) ? std::abs(*number) : 0;
  auto elements = op->getAttrOfType<DenseFPElementsAttr>("value");
  if (!elements)
    return movesData(op) ? magnitudeOf(op->getOperand(0)) : 1;
  double largest = 0;
  for (const APFloat &element : elements)
    if (element.isFinite())
      largest = std::max(largest, std::abs(element.convertToDouble()));
  return largest;
}

bool HalfRange::allowsFold(ElementwiseOp op, Value layer, Channelled amount, Channelled weights,
                           Channelled bias) const {
  bool isHalf = elementOf(layer).isF16();
  if (!isHalf && !(convertsF32 && elementOf(layer).isF32()))
    return true;
  bool divides = op.getKind() == Kind::DIV, scales = divides || op.getKind() == Kind::PROD;
  // Otherwise the program has more range for the result than the layer has.
  bool staysHalf = isHalf && elementOf(op).isF16();
  if (staysHalf && !scales && !bias.constant)
    return true;
  if (isHalf && !endsInHalf(op, /*mayScale=*/!scales))
    return false;

  Channels by(amount, asks), kernel(scales ? weights : Channelled(), asks), shift(bias, asks);
  if (!by.isKnown() || !kernel.isKnown() || !shift.isKnown())
    return false;
  return llvm::all_of(llvm::seq(std::max({by.size(), kernel.size(), shift.size()})), [&](int64_t channel) {
    double factor = divides ? 1 / by.peak(channel) : by.peak(channel), added = shift.peak(channel);
    if (!scales)
      return added + factor <= movableBiasLimit;
    double peak = kernel.peak(channel) * factor;
    bool underflows = factor < 1 && peak > negligible && peak < smallestNormal;
    // A batch norm may have a large factor, but only makes up for small weights.
    bool amplifies = factor > moderateLimit && kernel.gain(channel) * factor > moderateLimit;
    return peak <= largestHalf && !underflows && (staysHalf || !amplifies) &&
           added * std::max(factor, 1.0) <= movableBiasLimit;
  });
}

} // namespace mlir::trt
