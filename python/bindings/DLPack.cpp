// Reads and writes DLPack capsules for the runtime's exchanges with JAX.

#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

namespace nb = nanobind;

namespace {

constexpr const char *capsuleName = "dltensor";

/// The layout of DLPack's `DLManagedTensor`.
struct ManagedTensor {
  void *data;
  int32_t deviceType, deviceId, rank;
  uint8_t typeCode, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byteOffset;
  void *manager;
  void (*deleter)(ManagedTensor *);
};

struct Loan {
  ManagedTensor tensor;
  std::vector<int64_t> shape;
  int64_t ticket;
};

struct Returns {
  std::mutex mutex;
  std::vector<int64_t> tickets;
};

/// Never destroyed, since a borrower may return a tensor while the process exits.
Returns &returns() {
  static auto *instance = new Returns;
  return *instance;
}

/// XLA calls this from its own threads, so it must not wait for the GIL.
void endLoan(ManagedTensor *tensor) {
  auto *loan = static_cast<Loan *>(tensor->manager);
  std::scoped_lock lock(returns().mutex);
  returns().tickets.push_back(loan->ticket);
  delete loan;
}

/// A consumer renames the capsule when it takes the tensor over.
void destroyCapsule(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, capsuleName))
    endLoan(static_cast<ManagedTensor *>(PyCapsule_GetPointer(capsule, capsuleName)));
}

nb::object lendTensor(uintptr_t address, std::vector<int64_t> shape, std::pair<uint8_t, uint8_t> type,
                      std::pair<int32_t, int32_t> device, int64_t ticket) {
  auto *loan = new Loan{{}, std::move(shape), ticket};
  ManagedTensor &tensor = loan->tensor;
  tensor.data = reinterpret_cast<void *>(address); // NOLINT(performance-no-int-to-ptr)
  tensor.deviceType = device.first;
  tensor.deviceId = device.second;
  tensor.rank = static_cast<int32_t>(loan->shape.size());
  tensor.typeCode = type.first;
  tensor.bits = type.second;
  tensor.lanes = 1;
  tensor.shape = loan->shape.data();
  tensor.manager = loan;
  tensor.deleter = endLoan;
  return nb::steal(PyCapsule_New(&tensor, capsuleName, destroyCapsule));
}

std::vector<int64_t> returnedTickets() {
  std::scoped_lock lock(returns().mutex);
  return std::exchange(returns().tickets, {});
}

std::pair<uintptr_t, bool> viewTensor(nb::handle capsule) {
  auto *tensor = static_cast<ManagedTensor *>(PyCapsule_GetPointer(capsule.ptr(), capsuleName));
  if (!tensor)
    throw nb::python_error();

  bool rowMajor = true;
  int64_t stride = 1;
  for (int32_t dim = tensor->rank - 1; tensor->strides && dim >= 0; --dim) {
    rowMajor = rowMajor && (tensor->shape[dim] == 1 || tensor->strides[dim] == stride);
    stride *= tensor->shape[dim];
  }
  return {reinterpret_cast<uintptr_t>(tensor->data) + tensor->byteOffset, rowMajor || stride == 0};
}

} // namespace

void bindDLPack(nb::module_ &module) {
  module.def("lend_tensor", lendTensor);
  module.def("returned_tickets", returnedTickets);
  module.def("view_tensor", viewTensor);
}
