// The extension module cuvet._native, which cuvet/_native.pyi describes. It converts arguments and
// errors, and is the one file that is compiled for each build of Python.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <atomic>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/kernels/plan/types.h"
#include "tools/python/native/operations.h"
#include "tools/python/native/shapes.h"

namespace cuvet::python {
namespace {

namespace nb = nanobind;
using kernels::kTypes;
using kernels::Sizes;

struct OwnedView : View {
  nb::object owner;  // Keeps the memory alive.
};

PyObject* axis_error = nullptr;

[[noreturn]] void Raise(PyObject* kind, std::string_view message) {
  PyErr_SetString(kind, std::string(message).c_str());
  throw nb::python_error();
}

void RaiseIfError(const absl::Status& status) {
  if (status.ok()) return;
  Raise(absl::IsInvalidArgument(status)     ? PyExc_ValueError
        : absl::IsOutOfRange(status)        ? axis_error
        : status.code() == kWrongType       ? PyExc_TypeError
        : absl::IsResourceExhausted(status) ? PyExc_MemoryError
                                            : PyExc_RuntimeError,
        status.message());
}

// Any call of the driver may block, so other threads run meanwhile.
void RunWithoutGil(const auto& work) {
  RaiseIfError([&] {
    const nb::gil_scoped_release release;
    return work();
  }());
}

// Takes whatever has __index__, and clamps it to 64 bits.
int64_t ToInteger(nb::handle value) {
  const Py_ssize_t integer = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (integer == -1 && PyErr_Occurred()) throw nb::python_error();
  return integer;
}

Sizes ToSizes(const nb::tuple& values, int64_t (*convert)(nb::handle) = ToInteger) {
  Sizes sizes;
  for (const nb::handle value : values) sizes.push_back(convert(value));
  return sizes;
}

nb::object ToTuple(const Sizes& sizes) {
  const nb::object tuple = nb::steal(PyTuple_New(std::ssize(sizes)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (Py_ssize_t i = 0; i < std::ssize(sizes); ++i) {
    PyTuple_SetItem(tuple.ptr(), i, nb::int_(sizes[i]).release().ptr());
  }
  return tuple;
}

CUstream ToStream(nb::handle number) {
  return reinterpret_cast<CUstream>(nb::cast<uintptr_t>(number));
}

int64_t ToAxis(nb::handle axis) {
  if (PyBool_Check(axis.ptr()) || !PyIndex_Check(axis.ptr())) {
    Raise(PyExc_TypeError,
          absl::StrCat("axis must be None, an integer or a tuple of integers, not ",
                       nb::repr(axis).c_str()));
  }
  return ToInteger(axis);
}

kernels::AxisList ReducedAxes(const View& x, nb::handle axis) {
  if (!x.device) {
    Raise(PyExc_ValueError, "x is in host memory, but reductions take arrays on a CUDA device");
  }
  const auto ndim = static_cast<int>(x.array.shape.size());
  Sizes given;
  if (axis.is_none()) {
    given.resize(ndim);
    std::iota(given.begin(), given.end(), 0);
  } else if (nb::isinstance<nb::tuple>(axis)) {
    given = ToSizes(nb::borrow<nb::tuple>(axis), ToAxis);
  } else if (const int64_t one = ToAxis(axis); ndim != 0 || (one != 0 && one != -1)) {
    given.push_back(one);  // As in NumPy, a scalar has axis 0 and -1, with nothing to reduce.
  }
  absl::StatusOr<kernels::AxisList> axes = NormalizedAxes(given, ndim);
  RaiseIfError(axes.status());
  return *std::move(axes);
}

[[noreturn]] void RaiseUnsupportedType(nb::handle dtype) {
  const auto add_name = [](std::string* text, const auto& type) { text->append(type.name); };
  Raise(PyExc_TypeError, absl::StrCat("its type is ", nb::str(dtype).c_str(), ", which is none of ",
                                      absl::StrJoin(kTypes, ", ", add_name)));
}

int TypeNamed(const char* name, nb::handle dtype) {
  for (int type = 0; type < std::ssize(kTypes); ++type) {
    if (kTypes[type].name == name) return type;
  }
  RaiseUnsupportedType(dtype);
}

std::optional<cuvet_type> FromDlpack(nb::dlpack::dtype dtype) {
  using enum nb::dlpack::dtype_code;
  // In the order of cuvet_type.
  constexpr nb::dlpack::dtype_code kCodes[] = {Bool,   Int,   Int,   Int,     Int,
                                               UInt,   UInt,  UInt,  UInt,    Float,
                                               Bfloat, Float, Float, Complex, Complex};
  static_assert(std::size(kCodes) == std::size(kTypes));
  for (size_t type = 0; type < std::size(kTypes); ++type) {
    if (dtype.code == static_cast<uint8_t>(kCodes[type]) && dtype.bits == 8 * kTypes[type].bytes &&
        dtype.lanes == 1) {
      return static_cast<cuvet_type>(type);
    }
  }
  return std::nullopt;
}

std::optional<int> FromDlpack(nb::dlpack::device device) {
  switch (device.device_type) {
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value:
      return device.device_id;
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
      return std::nullopt;
    default:
      Raise(PyExc_TypeError, absl::StrCat("its device, of DLPack type ", device.device_type,
                                          ", is not CUDA or the host"));
  }
}

View ViewOfTensor(const nb::dlpack::dltensor& tensor, cuvet_type type) {
  View view = {{reinterpret_cast<uint64_t>(tensor.data) + tensor.byte_offset, type,
                Sizes(tensor.shape, tensor.shape + tensor.ndim)},
               FromDlpack(tensor.device)};
  const int64_t bytes = kernels::BytesOf(type);
  if (tensor.strides == nullptr)
    view.array.strides = kernels::PackedStrides(view.array.shape, bytes);
  for (int axis = 0; axis < tensor.ndim && tensor.strides != nullptr; ++axis) {
    view.array.strides.push_back(tensor.strides[axis] * bytes);
  }
  return view;
}

// Borrows the tensor in the capsule, which still frees it.
OwnedView ViewOfCapsule(const nb::capsule& capsule, nb::handle array, nb::handle current_stream) {
  const auto& tensor = *static_cast<const nb::dlpack::dltensor*>(capsule.data("dltensor"));
  const std::optional<cuvet_type> type = FromDlpack(tensor.dtype);
  if (!type) RaiseUnsupportedType(array.attr("dtype"));
  OwnedView view = {ViewOfTensor(tensor, *type), capsule};
  if (view.device && !current_stream.is_none())
    view.stream = ToStream(current_stream(*view.device));
  return view;
}

OwnedView ViewOfMemory(nb::handle owner, uint64_t address, int type, const nb::tuple& shape,
                       const nb::tuple& strides, nb::handle device, nb::handle stream) {
  OwnedView view = {{{address, static_cast<cuvet_type>(type), ToSizes(shape), ToSizes(strides)}},
                    nb::borrow(owner)};
  if (!device.is_none()) view.device = nb::cast<int>(device);
  if (!stream.is_none()) view.stream = ToStream(stream);
  return view;
}

// DLPackExchangeAPI, of DLPack 1.3. A function that fails sets a Python error and returns -1.
struct ExchangeApi {
  uint32_t major_version;
  uint32_t minor_version;
  void* unused[4];
  int (*describe)(void* object, nb::dlpack::dltensor* tensor);  // May be null.
  int (*current_stream)(int32_t device_type, int32_t device, CUstream* stream);
};

// Views PyTorch's plain tensors on a GPU without running their adapter, which would make a small
// call slower than PyTorch's own. Every other tensor, and every refusal, is left to the adapter.
struct TorchShortcut {
  std::optional<View> TryToView(nb::handle array, bool is_written) const {
    const auto is_true = [](const nb::object& answer) { return answer.is(Py_True); };
    if (!array.type().is(tensor_class) || is_true(nb::getattr(array, requires_grad)) ||
        is_true(is_neg(array))) {
      return std::nullopt;
    }
    nb::dlpack::dltensor tensor;
    CUstream stream = nullptr;
    if (api->describe(array.ptr(), &tensor) != 0 ||
        tensor.device.device_type != nb::device::cuda::value ||
        api->current_stream(tensor.device.device_type, tensor.device.device_id, &stream) != 0) {
      PyErr_Clear();
      return std::nullopt;
    }
    const std::optional<cuvet_type> type = FromDlpack(tensor.dtype);
    if (!type) return std::nullopt;
    View view = ViewOfTensor(tensor, *type);
    view.stream = stream;
    if (*type >= CUVET_COMPLEX64 && is_true(is_conj(array))) return std::nullopt;
    if (is_written) increment_versions(nb::make_tuple(array));
    return view;
  }

  nb::object tensor_class;
  const ExchangeApi* api;
  nb::object increment_versions;
  nb::object empty;
  nb::object is_conj = tensor_class.attr("is_conj");
  nb::object is_neg = tensor_class.attr("is_neg");
  nb::object requires_grad = nb::steal(PyUnicode_InternFromString("requires_grad"));
};

// Never destroyed, as its objects cannot be released once the interpreter has ended.
std::atomic<const TorchShortcut*> torch_shortcut = nullptr;

void SetTorchShortcut(const nb::object& tensor_class, const nb::capsule& exchange_api,
                      const nb::object& increment_versions, const nb::object& empty) {
  const auto* api = static_cast<const ExchangeApi*>(exchange_api.data("dlpack_exchange_api"));
  if (api->major_version != 1 || api->describe == nullptr) return;
  torch_shortcut = new TorchShortcut{tensor_class, api, increment_versions, empty};
}

// An array that the caller passed.
struct Argument {
  Argument(nb::handle adapt, const char* name, nb::handle array, bool is_written) {
    if (const TorchShortcut* shortcut = torch_shortcut) {
      if (std::optional<View> plain = shortcut->TryToView(array, is_written)) {
        view = {*std::move(plain)};
        empty = shortcut->empty;
        return;
      }
    }
    const nb::tuple adapted(adapt(name, array, is_written));
    view = nb::cast<const OwnedView&>(adapted[0]);
    empty = adapted[1];
  }

  OwnedView view;
  nb::object empty;  // Its adapter's function of that name.
};

nb::object ReduceArray(nb::handle adapt, int op_number, nb::handle x, nb::handle axis,
                       nb::handle out, nb::handle keepdims) {
  const auto op = static_cast<cuvet_op>(op_number);
  const Argument source(adapt, "x", x, false);
  const kernels::AxisList axes = ReducedAxes(source.view, axis);
  View result = ResultOf(op, source.view, axes, static_cast<bool>(nb::bool_(keepdims)));
  if (!out.is_none()) {
    const Argument target(adapt, "out", out, true);
    RaiseIfError(CheckOut(target.view, result, source.view));
    RunWithoutGil([&] { return Reduce(op, target.view, source.view, axes); });
    return nb::borrow(out);
  }
  const Sizes& shape = result.array.shape;
  const nb::tuple made(source.empty(x, ToTuple(shape), ToTuple(kernels::PackedStrides(shape, 1)),
                                    static_cast<int>(result.array.type)));
  result.array.address = nb::cast<uint64_t>(made[1]);
  RunWithoutGil([&] { return Reduce(op, result, source.view, axes); });
  return made[0];
}

void CopyArray(nb::handle adapt, nb::handle dst, nb::handle src) {
  const Argument target(adapt, "dst", dst, true);
  const Argument source(adapt, "src", src, false);
  RunWithoutGil([&] { return Copy(target.view, source.view); });
}

void Define(nb::module_& module) {
  // Frames of other threads can hold views when the interpreter ends.
  nb::set_leak_warnings(false);
  // It has both bases, like NumPy's.
  const nb::tuple bases =
      nb::make_tuple(nb::handle(PyExc_ValueError), nb::handle(PyExc_IndexError));
  axis_error = PyErr_NewException("cuvet._native.AxisError", bases.ptr(), nullptr);
  if (axis_error == nullptr) throw nb::python_error();
  module.attr("AxisError") = nb::handle(axis_error);

  nb::list names;
  for (const auto& type : kTypes) names.append(nb::str(type.name.data(), type.name.size()));
  module.attr("TYPE_NAMES") = nb::tuple(names);
  module.def("type_named", TypeNamed);

  nb::class_<OwnedView>(module, "View").def_prop_ro("address", [](const OwnedView& view) {
    return view.array.address;
  });
  const nb::arg given;
  const auto maybe_none = nb::arg().none();
  module.def("view_of_capsule", ViewOfCapsule, given, given, maybe_none);
  module.def("view_of_memory", ViewOfMemory, given, given, given, given, given, maybe_none,
             maybe_none);
  module.def("set_torch_shortcut", SetTorchShortcut);

  module.def("reduce", ReduceArray, given, given, maybe_none, maybe_none, maybe_none, maybe_none);
  module.def("copy", CopyArray, given, maybe_none, maybe_none);
  module.def("load_kernels", [](const nb::int_& device) {
    RunWithoutGil([number = ToInteger(device)] { return LoadKernels(number); });
  });
}

}  // namespace
}  // namespace cuvet::python

NB_MODULE(_native, module) { cuvet::python::Define(module); }
