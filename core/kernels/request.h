// What the kernels can be asked to do. cuvet/kernels.h gives the meaning of each request.
#ifndef CUVET_CORE_KERNELS_REQUEST_H_
#define CUVET_CORE_KERNELS_REQUEST_H_

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "cuvet/kernels.h"

namespace cuvet::kernels {

// The usual ranks need no allocation.
using Sizes = absl::InlinedVector<int64_t, 6>;
using AxisList = absl::InlinedVector<int, 6>;

// The strides of a packed array in C order. They are arbitrary if the shape's size overflows.
inline Sizes PackedStrides(const Sizes& shape, int64_t element_bytes) {
  Sizes strides(shape.size());
  uint64_t stride = element_bytes;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    strides[axis] = static_cast<int64_t>(stride);
  }
  return strides;
}

struct Array {
  uint64_t address = 0;
  cuvet_type type = CUVET_UINT8;
  Sizes shape;
  Sizes strides;  // In bytes.
};

struct CopyRequest {
  uint64_t dst = 0;
  Sizes dst_strides;
  uint64_t src = 0;
  Sizes src_strides;
  Sizes shape;
  int64_t element_bytes = 1;
};

struct ReduceRequest {
  cuvet_op op = CUVET_SUM;
  Array out;
  Array in;
  AxisList axes;
};

struct SegmentsRequest {
  cuvet_op op = CUVET_SUM;
  Array out;
  Array in;
  Array offsets;
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_REQUEST_H_
