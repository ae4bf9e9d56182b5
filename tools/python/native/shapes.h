// NumPy's rules for axes and broadcasting.
#ifndef CUVET_TOOLS_PYTHON_NATIVE_SHAPES_H_
#define CUVET_TOOLS_PYTHON_NATIVE_SHAPES_H_

#include <string>

#include "absl/status/statusor.h"
#include "core/kernels/request.h"

namespace cuvet::python {

// As Python prints a tuple.
std::string TupleText(const kernels::Sizes& sizes);

// Counts each axis from the front. An axis that the array lacks is an OutOfRange error.
absl::StatusOr<kernels::AxisList> NormalizedAxes(const kernels::Sizes& axes, int ndim);

kernels::Sizes ReducedShape(const kernels::Sizes& shape, const kernels::AxisList& axes,
                            bool keeps_dimensions);

// The strides with which `src` reads as an array of `shape`.
absl::StatusOr<kernels::Sizes> BroadcastStrides(const kernels::Array& src,
                                                const kernels::Sizes& shape);

}  // namespace cuvet::python

#endif  // CUVET_TOOLS_PYTHON_NATIVE_SHAPES_H_
