// Lists the workarounds: see Bridge.h.

#include "stablehlo-trt/Bridge/Bridge.h"
#include "stablehlo-trt/Workarounds.h"
#include "llvm/ADT/StringExtras.h"

#include <stdexcept>

namespace mlir::trt::bridge {
namespace {

std::string describeVersions(const Versions &versions) {
  SmallVector<std::string> parts;
  for (auto [edition, end] : {std::pair("RTX", versions.rtxBefore), std::pair("full", versions.fullBefore)})
    if (!end || !end->empty())
      parts.push_back(edition + (end ? " before " + end->getAsString() : ""));
  return versions.rtxBefore || versions.fullBefore ? llvm::join(parts, ", ") : "all";
}

} // namespace

std::vector<WorkaroundDescription> describeWorkarounds() {
  std::vector<WorkaroundDescription> rows;
  for (const Workaround &each : allWorkarounds())
    rows.emplace_back(each.name, describeVersions(each.versions), each.fault, each.remedy);
  return rows;
}

std::vector<std::string> workaroundsFor(bool isRtx, std::string_view version) {
  Target target;
  target.isRtx = isRtx;
  if (target.version.tryParse(version))
    throw std::invalid_argument("expected a version of up to four numbers");
  std::vector<std::string> names;
  for (const Workaround &each : allWorkarounds())
    if (each.isNeeded(target))
      names.emplace_back(each.name);
  return names;
}

} // namespace mlir::trt::bridge
