// The package's operations on views. None of them touches the interpreter.
#ifndef CUVET_TOOLS_PYTHON_NATIVE_OPERATIONS_H_
#define CUVET_TOOLS_PYTHON_NATIVE_OPERATIONS_H_

#include "absl/status/status.h"
#include "tools/python/native/view.h"

namespace cuvet::python {

// The code of the errors that are about an array's type.
inline constexpr absl::StatusCode kWrongType = absl::StatusCode::kFailedPrecondition;

// What a reduction of `x` gives: a packed array on the same device and stream, with no address yet.
View ResultOf(cuvet_op op, const View& x, const kernels::AxisList& axes, bool keeps_dimensions);

// Whether the caller's `out` can stand for `result`.
absl::Status CheckOut(const View& out, const View& result, const View& x);

absl::Status Reduce(cuvet_op op, const View& out, const View& x, const kernels::AxisList& axes);
absl::Status Copy(const View& dst, const View& src);
absl::Status LoadKernels(int64_t device);

}  // namespace cuvet::python

#endif  // CUVET_TOOLS_PYTHON_NATIVE_OPERATIONS_H_
