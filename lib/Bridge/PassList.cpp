// Lists the registered passes: see Bridge.h.

#include "mlir/Pass/PassManager.h"
#include "stablehlo-trt/Bridge/Bridge.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::trt::bridge {
namespace {

/// MLIR shows a pass's options only by printing it, as `name{option=default ...}`.
std::vector<std::pair<std::string, std::string>> describeOptions(const PassInfo &pass) {
  OpPassManager holder;
  (void)pass.addToPipeline(holder, "", [](const Twine &) { return failure(); });
  std::string text;
  llvm::raw_string_ostream stream(text);
  holder.begin()->printAsTextualPipeline(stream);

  std::vector<std::pair<std::string, std::string>> options;
  for (StringRef option :
       llvm::split(StringRef(text).split('{').second.drop_back(StringRef(text).ends_with("}")), ' '))
    if (auto [name, value] = option.split('='); !name.empty())
      options.emplace_back(name.str(), "default: " + value.str());
  return options;
}

} // namespace

std::vector<PassDescription> describePasses() {
  // The registry cannot be walked, but this parser makes a flag of each entry.
  static PassPipelineCLParser flags("", "");
  std::vector<PassDescription> passes;
  for (StringRef name : llvm::cl::getRegisteredOptions().keys()) {
    if (const PassInfo *pass = PassInfo::lookup(name))
      passes.emplace_back(name.str(), pass->getPassDescription().str(), describeOptions(*pass));
    else if (const PassPipelineInfo *pipeline = PassPipelineInfo::lookup(name))
      passes.push_back({name.str(), pipeline->getPassDescription().str(), {}});
  }
  llvm::sort(passes);
  return passes;
}

} // namespace mlir::trt::bridge
