// Registers the dialect, and holds the code that ODS generates for it.

#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/ViewLikeInterface.h"
#include "stablehlo-trt/Dialect/TRT/TRT.h"

#include "stablehlo-trt/Dialect/TRT/Dialect.cpp.inc"
#include "stablehlo-trt/Dialect/TRT/Enums.cpp.inc"
#define GET_OP_CLASSES
#include "stablehlo-trt/Dialect/TRT/Ops.cpp.inc"

namespace mlir::trt {

void TRTDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "stablehlo-trt/Dialect/TRT/Ops.cpp.inc"
      >();
}

Operation *TRTDialect::materializeConstant(OpBuilder &builder, Attribute value, Type /*type*/, Location loc) {
  return builder.create<ConstantOp>(loc, cast<ElementsAttr>(value));
}

} // namespace mlir::trt
