// See Forms.h.

#include "stablehlo-trt/Forms.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::trt {
namespace {

constexpr StringLiteral formsAttrName = "trt.forms";

/// docs/tuning.md describes each. The builder reads the level.
constexpr std::pair<StringLiteral, StringLiteral> knownForms[] = {
    {"products", "f16"},
    {"convolutions", "f16"},
    {"convolutions", "f16-layers"},
    {"convolutions", "layers"},
    {"convolutions", "products"},
    {"convolutions", "shifted-sums"},
    {"depthwise", "f16"},
    {"depthwise", "layers"},
    {"depthwise", "taps"},
    {"attention", "layer"},
    {"attention", "unfused"},
    {"norms", "expanded"},
    {"projections", "separate"},
    {"projections", "direct"},
    {"projections", "merged"},
    {"level", "5"},
    {"rows", "unstacked"},
    {"norms", "channels-last"},
};

} // namespace

StringRef formOf(Operation *op, StringRef kind) {
  auto function = op->getParentOfType<func::FuncOp>();
  auto forms = function ? function->getAttrOfType<DictionaryAttr>(formsAttrName) : nullptr;
  auto form = forms ? forms.getAs<StringAttr>(kind) : nullptr;
  return form ? form.getValue() : StringRef();
}

LogicalResult verifyForms(ModuleOp module) {
  for (auto function : module.getOps<func::FuncOp>()) {
    Attribute given = function->getAttr(formsAttrName);
    if (given && !isa<DictionaryAttr>(given))
      return function.emitError("expected a dictionary for ") << formsAttrName << ", got " << given;
    for (NamedAttribute entry : given ? cast<DictionaryAttr>(given).getValue() : ArrayRef<NamedAttribute>()) {
      auto form = dyn_cast<StringAttr>(entry.getValue());
      auto isEntry = [&](auto known) { return entry.getName() == known.first && form == known.second; };
      if (!form || llvm::none_of(knownForms, isEntry))
        return function.emitError() << formsAttrName << " cannot have " << entry.getName().getValue() << " = "
                                    << entry.getValue();
    }
  }
  return success();
}

} // namespace mlir::trt
