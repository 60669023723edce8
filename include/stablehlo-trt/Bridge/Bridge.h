// The door between jaxlib's MLIR and ours. Only text and bytes pass, so no MLIR type appears here.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace mlir::trt::bridge {

struct Message {
  std::string severity, location, text;
};

/// Bytecode or text, unless something failed, and what was reported on the way.
struct Outcome {
  std::optional<std::string> output;
  std::vector<Message> messages;
};

/// A name, a summary, and each option with its default.
using PassDescription =
    std::tuple<std::string, std::string, std::vector<std::pair<std::string, std::string>>>;

/// A name, the versions that need it, the fault and the remedy.
using WorkaroundDescription = std::tuple<std::string, std::string, std::string, std::string>;

/// Registers the passes, and turns LLVM's fatal errors into exceptions. Call it once.
void initialize();

Outcome run(std::string_view generic, std::string_view pipeline);
Outcome parse(std::string_view text, std::string_view sourceName);
Outcome print(std::string_view generic, bool locations);

std::vector<PassDescription> describePasses();
std::vector<WorkaroundDescription> describeWorkarounds();
std::vector<std::string> workaroundsFor(bool isRtx, std::string_view version);
std::vector<std::string> declaredOps();
std::vector<std::optional<std::string>> elementBytes(std::string_view bytecode);

} // namespace mlir::trt::bridge
