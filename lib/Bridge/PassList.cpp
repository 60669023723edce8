// Lists the registered passes: see Bridge.h.

#include "mlir/Pass/PassManager.h"
#include "stablehlo-trt/Bridge/Bridge.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::trt::bridge {
namespace {

/// A pass prints as `name{option=value ...}`, without its empty lists.
llvm::StringMap<std::string> defaultsOf(Pass &pass) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  pass.printAsTextualPipeline(stream);
  llvm::StringMap<std::string> defaults;
  for (StringRef option : llvm::split(StringRef(text).split('{').second.rsplit('}').first, ' '))
    defaults[option.split('=').first] = option.split('=').second;
  return defaults;
}

std::vector<std::pair<std::string, std::string>> describeOptions(const PassInfo &info) {
  OpPassManager holder;
  (void)info.addToPipeline(holder, "", [](const Twine &) { return failure(); });
  Pass &pass = *holder.begin();
  llvm::StringMap<std::string> defaults = defaultsOf(pass);

  // A pass hides its options, but one that is added to it knows the table that holds them all.
  Pass::Option<bool> probe(pass, "probe");
  std::vector<std::pair<std::string, std::string>> options;
  for (const auto &[name, option] : (*probe.Subs.begin())->OptionsMap)
    if (option != &probe)
      options.emplace_back(name.str(),
                           option->HelpStr.str() + " (" +
                               (defaults.contains(name) ? "default: " + defaults[name] : "a list") + ")");
  llvm::sort(options);
  return options;
}

} // namespace

std::vector<PassDescription> describePasses() {
  // The registry cannot be walked, but this parser makes a flag of each entry.
  static PassPipelineCLParser flags("", "");
  std::vector<PassDescription> passes;
  for (StringRef name : llvm::cl::getRegisteredOptions().keys())
    if (const PassInfo *pass = PassInfo::lookup(name))
      passes.emplace_back(name.str(), pass->getPassDescription().str(), describeOptions(*pass));
  llvm::sort(passes);
  return passes;
}

} // namespace mlir::trt::bridge
