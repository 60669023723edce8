// Lets options name ops by where they come from.

#pragma once

#include "mlir/IR/Location.h"

namespace mlir::trt {

/// Whether `location`, or a caller in it, is in the file or at the file:line `wanted`, or in a scope so
/// named.
inline bool isAt(Location location, StringRef wanted) {
  return location
      ->walk([&](Location part) {
        bool matches = false;
        if (auto place = dyn_cast<FileLineColRange>(part)) {
          std::string file = "/" + place.getFilename().str(),
                      line = file + ":" + std::to_string(place.getStartLine());
          std::string suffix = "/" + wanted.str();
          matches = StringRef(file).ends_with(suffix) || StringRef(line).ends_with(suffix) ||
                    StringRef(line + ":" + std::to_string(place.getStartColumn())).ends_with(suffix);
        } else if (auto name = dyn_cast<NameLoc>(part)) {
          matches = name.getName().getValue().contains(wanted);
        }
        return matches ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

} // namespace mlir::trt
