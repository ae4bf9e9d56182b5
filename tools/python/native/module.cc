// The extension module cuvet._native, which cuvet/_native.pyi describes. It converts arguments and
// errors, and is the one file that is compiled for each build of Python.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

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

// Borrows the tensor in the capsule, which still frees it.
OwnedView ViewOfCapsule(const nb::capsule& capsule, nb::handle array, nb::handle current_stream) {
  const auto& tensor = *static_cast<const nb::dlpack::dltensor*>(capsule.data("dltensor"));
  const std::optional<cuvet_type> type = FromDlpack(tensor.dtype);
  if (!type) RaiseUnsupportedType(array.attr("dtype"));
  OwnedView view = {{{reinterpret_cast<uint64_t>(tensor.data) + tensor.byte_offset, *type,
                      Sizes(tensor.shape, tensor.shape + tensor.ndim)},
                     FromDlpack(tensor.device)},
                    capsule};
  const int64_t bytes = kernels::BytesOf(*type);
  if (tensor.strides == nullptr)
    view.array.strides = kernels::PackedStrides(view.array.shape, bytes);
  for (int axis = 0; axis < tensor.ndim && tensor.strides != nullptr; ++axis) {
    view.array.strides.push_back(tensor.strides[axis] * bytes);
  }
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

nb::object ReduceToNew(int op_number, const OwnedView& x, nb::handle axis, nb::handle keepdims,
                       nb::handle empty, nb::handle like) {
  const auto op = static_cast<cuvet_op>(op_number);
  const kernels::AxisList axes = ReducedAxes(x, axis);
  View result = ResultOf(op, x, axes, static_cast<bool>(nb::bool_(keepdims)));
  const Sizes& shape = result.array.shape;
  const nb::tuple made(empty(like, ToTuple(shape), ToTuple(kernels::PackedStrides(shape, 1)),
                             static_cast<int>(result.array.type)));
  result.array.address = nb::cast<uint64_t>(made[1]);
  RunWithoutGil([&] { return Reduce(op, result, x, axes); });
  return made[0];
}

void ReduceInto(int op_number, const OwnedView& x, nb::handle axis, nb::handle keepdims,
                const OwnedView& out) {
  const auto op = static_cast<cuvet_op>(op_number);
  const kernels::AxisList axes = ReducedAxes(x, axis);
  RaiseIfError(CheckOut(out, ResultOf(op, x, axes, static_cast<bool>(nb::bool_(keepdims))), x));
  RunWithoutGil([&] { return Reduce(op, out, x, axes); });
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

  module.def("reduce_to_new", ReduceToNew, given, given, maybe_none, maybe_none, given, given);
  module.def("reduce_into", ReduceInto, given, given, maybe_none, maybe_none, given);
  module.def("copy", [](const OwnedView& dst, const OwnedView& src) {
    RunWithoutGil([&] { return Copy(dst, src); });
  });
  module.def("load_kernels", [](const nb::int_& device) {
    RunWithoutGil([number = ToInteger(device)] { return LoadKernels(number); });
  });
}

}  // namespace
}  // namespace cuvet::python

NB_MODULE(_native, module) { cuvet::python::Define(module); }
