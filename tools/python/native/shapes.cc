#include "tools/python/native/shapes.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "core/kernels/status.h"

namespace cuvet::python {

using kernels::AxisList;
using kernels::Invalid;
using kernels::Sizes;

std::string TupleText(const Sizes& sizes) {
  return absl::StrCat("(", absl::StrJoin(sizes, ", "), sizes.size() == 1 ? ",)" : ")");
}

absl::StatusOr<AxisList> NormalizedAxes(const Sizes& axes, int ndim) {
  AxisList normalized;
  for (const int64_t given : axes) {
    if (given < -ndim || given >= ndim) {
      return absl::OutOfRangeError(
          absl::StrCat("axis ", given, " is out of bounds for an array of dimension ", ndim));
    }
    const auto axis = static_cast<int>(given < 0 ? given + ndim : given);
    if (std::ranges::count(normalized, axis) != 0) {
      return Invalid("axis ", axis, " is repeated in ", TupleText(axes));
    }
    normalized.push_back(axis);
  }
  return normalized;
}

Sizes ReducedShape(const Sizes& shape, const AxisList& axes, bool keeps_dimensions) {
  Sizes reduced;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const bool is_reduced = std::ranges::count(axes, axis) != 0;
    if (!is_reduced || keeps_dimensions) reduced.push_back(is_reduced ? 1 : shape[axis]);
  }
  return reduced;
}

absl::StatusOr<Sizes> BroadcastStrides(const kernels::Array& src, const Sizes& shape) {
  Sizes strides(shape.size(), 0);
  for (size_t back = 1; back <= src.shape.size(); ++back) {
    const size_t axis = src.shape.size() - back;
    if (src.shape[axis] == 1) continue;
    if (back > shape.size() || src.shape[axis] != shape[shape.size() - back]) {
      return Invalid("cannot broadcast src of shape ", TupleText(src.shape), " to dst of shape ",
                     TupleText(shape));
    }
    strides[shape.size() - back] = src.strides[axis];
  }
  return strides;
}

}  // namespace cuvet::python
