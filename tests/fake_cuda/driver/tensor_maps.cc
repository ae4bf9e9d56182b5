// Tiled tensor maps of whole-byte elements, without interleaving. Nothing is encoded.

#include <algorithm>
#include <cstdint>

#include "tests/fake_cuda/driver/api.h"

namespace fake_cuda::driver {

CUresult TensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank,
                              void* address, const cuuint64_t* dimensions,
                              const cuuint64_t* strides, const cuuint32_t* box,
                              const cuuint32_t* steps, CUtensorMapInterleave,
                              CUtensorMapSwizzle swizzle, CUtensorMapL2promotion,
                              CUtensorMapFloatOOBfill) {
  constexpr unsigned kBytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
  bool is_valid = map != nullptr && type < std::size(kBytes) && rank >= 1 && rank <= 5 &&
                  reinterpret_cast<uintptr_t>(address) % 16 == 0;
  for (unsigned i = 0; is_valid && i < rank; ++i) {
    is_valid = dimensions[i] != 0 && box[i] - 1 < 256 && steps[i] - 1 < 8 &&
               (i == 0 || strides[i - 1] % 16 == 0);
  }
  if (!is_valid) return CUDA_ERROR_INVALID_VALUE;
  const unsigned row = box[0] * kBytes[type];
  const bool fits_swizzle =
      swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || row <= 16U << std::min<int>(swizzle, 3);
  return row % 16 == 0 && fits_swizzle ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace fake_cuda::driver
