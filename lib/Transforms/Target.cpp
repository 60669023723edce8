// See Target.h.

#include "stablehlo-trt/Target.h"
#include "stablehlo-trt/Workarounds.h"

namespace mlir::trt {
namespace {

/// Takes in one entry, and says whether it is valid.
bool readEntry(Target &target, NamedAttribute entry) {
  StringRef name = entry.getName();
  if (auto text = dyn_cast<StringAttr>(entry.getValue())) {
    if (name != "edition")
      return name == "version" && !target.version.tryParse(text);
    target.isRtx = text == "rtx";
    return target.isRtx || text == "full";
  }
  if (auto number = dyn_cast<IntegerAttr>(entry.getValue());
      number && (name == "max_rank" || name == "max_top_k")) {
    int64_t &limit = name == "max_rank" ? target.maxRank : target.maxTopK;
    limit = static_cast<int64_t>(number.getValue().getLimitedValue(limit));
    return true;
  }
  auto list = dyn_cast<ArrayAttr>(entry.getValue());
  if (list && name == "types") {
    target.types = list;
    return llvm::all_of(list, llvm::IsaPred<TypeAttr>);
  }
  if (!list || name != "disabled_workarounds")
    return false;
  target.disabledWorkarounds = list;
  return llvm::all_of(
      list, [](Attribute each) { return isa<StringAttr>(each) && findWorkaround(cast<StringAttr>(each)); });
}

} // namespace

Target Target::of(Operation *op) {
  while (op->getParentOp())
    op = op->getParentOp();
  Target target;
  if (auto entries = op->getAttrOfType<DictionaryAttr>(targetAttrName))
    for (NamedAttribute entry : entries)
      readEntry(target, entry);
  return target;
}

bool Target::disables(StringRef workaround) const {
  return disabledWorkarounds &&
         llvm::is_contained(disabledWorkarounds.getAsValueRange<StringAttr>(), workaround);
}

LogicalResult verifyTarget(ModuleOp module) {
  Attribute given = module->getAttr(targetAttrName);
  if (!given)
    return success();
  if (!isa<DictionaryAttr>(given))
    return module.emitError("expected a dictionary for ") << targetAttrName << ", got " << given;
  Target target;
  for (NamedAttribute entry : cast<DictionaryAttr>(given))
    if (!readEntry(target, entry))
      return module.emitError() << targetAttrName << " cannot have " << entry.getName().getValue() << " = "
                                << entry.getValue();
  return success();
}

} // namespace mlir::trt
