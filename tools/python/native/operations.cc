#include "tools/python/native/operations.h"

#include "core/kernels/plan/types.h"
#include "core/kernels/status.h"
#include "tools/python/native/devices.h"
#include "tools/python/native/shapes.h"
#include "tools/python/native/streams.h"

namespace cuvet::python {
namespace {

absl::Status ToStatus(cuvet_status status) {
  if (status == CUVET_SUCCESS) return absl::OkStatus();
  return {status == CUVET_INVALID_ARGUMENT ? absl::StatusCode::kInvalidArgument
          : status == CUVET_OUT_OF_MEMORY  ? absl::StatusCode::kResourceExhausted
                                           : absl::StatusCode::kInternal,
          cuvet_last_error()};
}

cuvet_array ToC(const kernels::Array& array) {
  return {reinterpret_cast<void*>(array.address), array.type, static_cast<int>(array.shape.size()),
          array.shape.data(), array.strides.data()};
}

std::string_view TypeName(const View& view) { return kernels::kTypes[view.array.type].name; }

std::string Place(const View& view) {
  return view.device ? absl::StrCat("on device ", *view.device) : "in host memory";
}

}  // namespace

View ResultOf(cuvet_op op, const View& x, const kernels::AxisList& axes, bool keeps_dimensions) {
  View result = {{.type = kernels::ResultType(op, x.array.type),
                  .shape = ReducedShape(x.array.shape, axes, keeps_dimensions)},
                 x.device,
                 x.stream};
  kernels::Array& array = result.array;
  array.strides = kernels::PackedStrides(array.shape, kernels::BytesOf(array.type));
  return result;
}

absl::Status CheckOut(const View& out, const View& result, const View& x) {
  if (out.device != x.device)
    return kernels::Invalid("out is ", Place(out), ", but x is ", Place(x));
  if (out.array.shape != result.array.shape) {
    return kernels::Invalid("out has shape ", TupleText(out.array.shape), ", but the result has ",
                            TupleText(result.array.shape));
  }
  if (kernels::CanHoldResult(out.array.type, result.array.type, x.array.type)) {
    return absl::OkStatus();
  }
  return {kWrongType,
          absl::StrCat("out is ", TypeName(out), ", but the result is ", TypeName(result))};
}

absl::Status Reduce(cuvet_op op, const View& out, const View& x, const kernels::AxisList& axes) {
  const cuvet_array to = ToC(out.array);
  const cuvet_array from = ToC(x.array);
  return RunOnStream(out, x, [&](CUstream stream) {
    return ToStatus(
        cuvet_reduce(op, &to, &from, axes.data(), static_cast<int>(axes.size()), stream));
  });
}

absl::Status Copy(const View& dst, const View& src) {
  if (dst.array.type != src.array.type) {
    return {kWrongType, absl::StrCat("dst is ", TypeName(dst), " and src is ", TypeName(src),
                                     ", but copyto does not convert")};
  }
  const absl::StatusOr<kernels::Sizes> strides = BroadcastStrides(src.array, dst.array.shape);
  CUVET_RETURN_IF_ERROR(strides.status());
  const cuvet_array to = ToC(dst.array);
  return RunOnStream(dst, src, [&](CUstream stream) {
    return ToStatus(cuvet_copy(to.data, to.strides, ToC(src.array).data, strides->data(), to.shape,
                               to.ndim, kernels::BytesOf(to.type), stream));
  });
}

absl::Status LoadKernels(int64_t device) {
  const absl::StatusOr<CUcontext> context = RetainPrimaryContext(device);
  CUVET_RETURN_IF_ERROR(context.status());
  const kernels::ContextScope scope(TheDriver(), *context);
  CUVET_RETURN_IF_ERROR(scope.status());
  return ToStatus(cuvet_load_kernels());
}

}  // namespace cuvet::python
