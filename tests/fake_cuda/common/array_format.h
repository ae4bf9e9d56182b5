// The size of a CUDA array's elements.

#ifndef TESTS_FAKE_CUDA_COMMON_ARRAY_FORMAT_H_
#define TESTS_FAKE_CUDA_COMMON_ARRAY_FORMAT_H_

#include <cuda.h>

#include <cstddef>

namespace fake_cuda {

// Zero for a format that the fake does not model.
constexpr size_t ElementBytes(const CUDA_ARRAY3D_DESCRIPTOR& array) {
  switch (array.Format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
      return array.NumChannels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
      return 2 * array.NumChannels;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
      return 4 * array.NumChannels;
    default:
      return 0;
  }
}

}  // namespace fake_cuda

#endif  // TESTS_FAKE_CUDA_COMMON_ARRAY_FORMAT_H_
