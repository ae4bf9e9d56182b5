// What the kernels can be asked to do. cuvet/kernels.h gives the meaning of each request.
#ifndef CUVET_CORE_KERNELS_REQUEST_H_
#define CUVET_CORE_KERNELS_REQUEST_H_

#include <cstdint>
#include <vector>

#include "cuvet/kernels.h"

namespace cuvet::kernels {

using Sizes = std::vector<int64_t>;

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
  std::vector<int> axes;
};

struct SegmentsRequest {
  cuvet_op op = CUVET_SUM;
  Array out;
  Array in;
  Array offsets;
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_REQUEST_H_
