// The `_core` extension module. _core.pyi documents it.

#include "stablehlo-trt/Bridge/Bridge.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
namespace bridge = mlir::trt::bridge;
using namespace nb::literals;

void bindDLPack(nb::module_ &module);
void bindGuests(nb::module_ &module);

namespace {

nb::object bytesOrNone(const std::optional<std::string> &data) {
  return data ? nb::object(nb::bytes(data->data(), data->size())) : nb::none();
}

/// A diagnostic may quote a source line that is cut in the middle of a character.
nb::object decode(const std::string &text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

template <typename Call> nb::tuple withoutGil(Call call, bool isText) {
  bridge::Outcome outcome;
  {
    nb::gil_scoped_release release;
    outcome = call();
  }
  return nb::make_tuple(isText && outcome.output ? decode(*outcome.output) : bytesOrNone(outcome.output),
                        outcome.messages);
}

} // namespace

NB_MODULE(_core, module) {
  bridge::initialize();
  bindDLPack(module);
  bindGuests(module);

  nb::class_<bridge::Message>(module, "Diagnostic")
      .def_ro("severity", &bridge::Message::severity)
      .def_prop_ro("location", [](const bridge::Message &message) { return decode(message.location); })
      .def_prop_ro("message", [](const bridge::Message &message) { return decode(message.text); });

  module.def(
      "run",
      [](std::string_view generic, std::string_view pipeline) {
        return withoutGil([&] { return bridge::run(generic, pipeline); }, false);
      },
      "generic"_a, "pipeline"_a);
  module.def(
      "parse",
      [](std::string_view text, std::string_view name) {
        return withoutGil([&] { return bridge::parse(text, name); }, false);
      },
      "text"_a, "source_name"_a);
  module.def(
      "print",
      [](std::string_view generic, bool locations) {
        return withoutGil([&] { return bridge::print(generic, locations); }, true);
      },
      "generic"_a, "locations"_a);
  module.def("passes", bridge::describePasses);
  module.def("workarounds", bridge::describeWorkarounds);
  module.def("workarounds_for", bridge::workaroundsFor, "is_rtx"_a, "version"_a);
  module.def("declared_ops", bridge::declaredOps);
  module.def(
      "element_bytes",
      [](const nb::bytes &bytecode) {
        nb::list contents;
        for (const auto &data : bridge::elementBytes({bytecode.c_str(), bytecode.size()}))
          contents.append(bytesOrNone(data));
        return contents;
      },
      "bytecode"_a);
}
