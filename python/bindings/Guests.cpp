// The custom calls through which XLA runs engines. TensorRT-RTX has no headers, so they call into Python.

#include "xla/ffi/api/ffi.h"

#include <nanobind/nanobind.h>

#include <vector>

namespace nb = nanobind;
namespace ffi = xla::ffi;

namespace {

/// Never released, since XLA keeps its handlers until the process exits.
nb::handle runGuest;

ffi::Error call(void *stream, int64_t guest, ffi::RemainingArgs operands, ffi::RemainingRets results) {
  std::vector<void *> buffers;
  buffers.reserve(operands.size() + results.size());
  for (size_t i = 0; i < operands.size(); ++i)
    buffers.push_back(operands.get<ffi::AnyBuffer>(i)->untyped_data());
  for (size_t i = 0; i < results.size(); ++i)
    buffers.push_back((*results.get<ffi::AnyBuffer>(i))->untyped_data());

  if (!nb::is_alive())
    return ffi::Error::Internal("Python has exited");
  nb::gil_scoped_acquire lock;
  try {
    nb::list addresses;
    for (void *buffer : buffers)
      addresses.append(reinterpret_cast<uintptr_t>(buffer));
    nb::object problem = runGuest(guest, reinterpret_cast<uintptr_t>(stream), nb::tuple(addresses));
    return problem.is_none() ? ffi::Error::Success() : ffi::Error::Internal(nb::str(problem).c_str());
  } catch (const std::exception &error) {
    return ffi::Error::Internal(error.what());
  }
}

ffi::Error callOnCpu(int64_t guest, ffi::RemainingArgs operands, ffi::RemainingRets results) {
  return call(nullptr, guest, operands, results);
}

auto bindOnGpu() {
  return ffi::Ffi::Bind()
      .Ctx<ffi::PlatformStream<void *>>()
      .Attr<int64_t>("guest")
      .RemainingArgs()
      .RemainingRets();
}

XLA_FFI_DEFINE_HANDLER(onCpu, callOnCpu,
                       ffi::Ffi::Bind().Attr<int64_t>("guest").RemainingArgs().RemainingRets());
XLA_FFI_DEFINE_HANDLER(onGpu, call, bindOnGpu());
XLA_FFI_DEFINE_HANDLER(inCommandBuffer, call, bindOnGpu(), {ffi::Traits::kCmdBufferCompatible});

nb::capsule capsuleOf(XLA_FFI_Handler *handler) { return {reinterpret_cast<void *>(handler)}; }

} // namespace

void bindGuests(nb::module_ &module) {
  module.def("guest_handlers", [](nb::object run) {
    runGuest = run.release();
    return nb::make_tuple(capsuleOf(onCpu), capsuleOf(onGpu), capsuleOf(inCommandBuffer));
  });
}
