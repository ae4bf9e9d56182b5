#include "shim/libraries/array.h"

#include <array>

namespace cuvet::translate {

int BitsOf(cudaDataType type) {
  constexpr auto kBits = [] {
    std::array<uint8_t, CUDA_R_4F_E2M1 + 1> bits = {};
    bits[CUDA_R_4F_E2M1] = bits[CUDA_R_4I] = bits[CUDA_R_4U] = 4;
    bits[CUDA_R_8I] = bits[CUDA_R_8U] = bits[CUDA_R_8F_E4M3] = bits[CUDA_R_8F_E5M2] = 8;
    bits[CUDA_R_16F] = bits[CUDA_R_16BF] = bits[CUDA_C_8I] = bits[CUDA_C_8U] = 16;
    bits[CUDA_R_32F] = bits[CUDA_R_32I] = bits[CUDA_C_16F] = bits[CUDA_C_16BF] = 32;
    bits[CUDA_R_64F] = bits[CUDA_C_32F] = bits[CUDA_C_32I] = 64;
    bits[CUDA_C_64F] = 128;
    return bits;
  }();
  return static_cast<size_t>(type) < kBits.size() ? kBits[type] : 0;
}

}  // namespace cuvet::translate
