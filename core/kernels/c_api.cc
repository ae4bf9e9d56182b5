// Implements the C API of cuvet/kernels.h on top of Engine.
#include <dlfcn.h>

#include <new>

#include "core/kernels/check.h"
#include "core/kernels/engine.h"
#include "core/kernels/image.h"
#include "core/kernels/plan/types.h"

namespace cuvet::kernels {
namespace {

constexpr int kMostDimensions = 64;  // As in NumPy.

// A plain array has no destructor, so the API can still be called from other destructors.
thread_local char last_error[512];

// The engine is never destroyed, so that destructors can call the API.
Engine& TheEngine() {
  static Engine* const engine = [] {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    return new Engine([&](const char* name) { return driver ? dlsym(driver, name) : nullptr; },
                      KernelImage());
  }();
  return *engine;
}

cuvet_status Fail(cuvet_status status, const char* function, std::string_view why) {
  std::snprintf(last_error, sizeof(last_error), "%s: %.*s", function, static_cast<int>(why.size()),
                why.data());
  return status;
}

cuvet_status Answer(const char* function, absl::FunctionRef<absl::Status()> work) {
  try {
    const absl::Status status = work();
    if (status.ok()) return CUVET_SUCCESS;
    return Fail(absl::IsInvalidArgument(status)     ? CUVET_INVALID_ARGUMENT
                : absl::IsResourceExhausted(status) ? CUVET_OUT_OF_MEMORY
                                                    : CUVET_CUDA_ERROR,
                function, status.message());
  } catch (const std::bad_alloc&) {
    return Fail(CUVET_OUT_OF_MEMORY, function, "the host is out of memory");
  }
}

absl::Status IsNull(const auto&... name) { return Invalid(name..., " is a null pointer"); }

// The list's name comes in parts, which are joined only for an error.
absl::Status ReadList(const auto* items, int count, auto& list, const auto&... name) {
  if (count < 0 || count > kMostDimensions) {
    return Invalid(name..., " has ", count, " entries, but may have 0 to ", kMostDimensions);
  }
  if (items == nullptr && count != 0) return IsNull(name...);
  list.assign(items, items + count);
  return absl::OkStatus();
}

Sizes ReadStrides(const int64_t* strides, const Sizes& shape, int64_t element_bytes) {
  return strides != nullptr ? Sizes(strides, strides + shape.size())
                            : PackedStrides(shape, element_bytes);
}

absl::Status ReadArray(std::string_view name, const cuvet_array* given, Array& array) {
  if (given == nullptr) return IsNull(name);
  CUVET_RETURN_IF_ERROR(CheckType(name, given->type));
  CUVET_RETURN_IF_ERROR(ReadList(given->shape, given->ndim, array.shape, name, "'s shape"));
  array.address = reinterpret_cast<uint64_t>(given->data);
  array.type = given->type;
  array.strides = ReadStrides(given->strides, array.shape, BytesOf(array.type));
  return absl::OkStatus();
}

}  // namespace

extern "C" {

cuvet_status cuvet_copy(void* dst, const int64_t* dst_strides, const void* src,
                        const int64_t* src_strides, const int64_t* shape, int ndim,
                        size_t element_bytes, CUstream stream) {
  return Answer(__func__, [&] {
    CopyRequest request = {.dst = reinterpret_cast<uint64_t>(dst),
                           .src = reinterpret_cast<uint64_t>(src),
                           .element_bytes = static_cast<int64_t>(element_bytes)};
    CUVET_RETURN_IF_ERROR(ReadList(shape, ndim, request.shape, "shape"));
    request.dst_strides = ReadStrides(dst_strides, request.shape, request.element_bytes);
    request.src_strides = ReadStrides(src_strides, request.shape, request.element_bytes);
    return TheEngine().Run(request, stream);
  });
}

cuvet_status cuvet_reduce(cuvet_op op, const cuvet_array* out, const cuvet_array* in,
                          const int* axes, int axis_count, CUstream stream) {
  return Answer(__func__, [&] {
    ReduceRequest request = {op};
    CUVET_RETURN_IF_ERROR(ReadArray("out", out, request.out));
    CUVET_RETURN_IF_ERROR(ReadArray("in", in, request.in));
    CUVET_RETURN_IF_ERROR(ReadList(axes, axis_count, request.axes, "axes"));
    return TheEngine().Run(request, stream);
  });
}

cuvet_status cuvet_reduce_segments(cuvet_op op, const cuvet_array* out, const cuvet_array* in,
                                   const cuvet_array* offsets, CUstream stream) {
  return Answer(__func__, [&] {
    SegmentsRequest request = {op};
    CUVET_RETURN_IF_ERROR(ReadArray("out", out, request.out));
    CUVET_RETURN_IF_ERROR(ReadArray("in", in, request.in));
    CUVET_RETURN_IF_ERROR(ReadArray("offsets", offsets, request.offsets));
    return TheEngine().Run(request, stream);
  });
}

cuvet_status cuvet_result_type(cuvet_op op, cuvet_type in, cuvet_type* result) {
  return Answer(__func__, [&] {
    CUVET_RETURN_IF_ERROR(CheckOp(op));
    CUVET_RETURN_IF_ERROR(CheckType("in", in));
    if (result == nullptr) return IsNull("result");
    *result = ResultType(op, in);
    return absl::OkStatus();
  });
}

cuvet_status cuvet_load_kernels() {
  return Answer(__func__, [] { return TheEngine().Load(nullptr); });
}

const char* cuvet_last_error() { return last_error; }

}  // extern "C"

}  // namespace cuvet::kernels
