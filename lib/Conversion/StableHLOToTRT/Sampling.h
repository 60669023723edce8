// The composite in which the PyTorch front end keeps a bilinear `grid_sample` whole.

#pragma once

#include "Lowering.h"

namespace mlir::trt {

/// Null for another composite, and for operands that the layer does not take.
inline Value lowerBilinearSample(hlo::CompositeOp op, Lowering &b) {
  auto name = op->getAttrOfType<StringAttr>("name");
  auto options = op->getAttrOfType<DictionaryAttr>("composite_attributes");
  if (!name || name != "stablehlo_trt.bilinear_sample" || !options || op.getNumOperands() != 2 ||
      op.getNumResults() != 1)
    return {};
  Value images = b[op.getOperand(0)], grid = b[op.getOperand(1)];
  auto suits = [](Value x) {
    return rankOf(x) == 4 && isFloat(x) && typeOf(x).hasStaticShape() && !isEmpty(x);
  };
  // With aligned corners, no finite point is outside an image of one pixel.
  if (!suits(images) || !suits(grid) || llvm::is_contained(extentsOf(images).take_back(2), 1) ||
      extentsOf(grid)[0] != extentsOf(images)[0] || extentsOf(grid)[3] != 2)
    return {};
  auto isSet = [&](StringRef option) { return options.get(option) == b.getBoolAttr(true); };
  Type element = elementOf(images).isF16() && elementOf(grid).isF16() ? b.getF16Type() : b.getF32Type();
  // Any point this far out reads the same, and NaN reads what a point before the image does.
  Value points = b.cast(grid, element), far = b.select(b.greater(points, 0), b.scalar(element, 4), -4);
  points = b.select(b.less(b.abs(points), 4), points, far);
  Value sampled =
      b.create<GridSampleOp>(b.cast(images, element), points, isSet("border"), isSet("align_corners"));
  return b.cast(sampled, elementOf(images));
}

} // namespace mlir::trt
