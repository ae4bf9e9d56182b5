#ifndef CUVET_SHIM_LIBRARIES_ARRAY_H_
#define CUVET_SHIM_LIBRARIES_ARRAY_H_

#include <library_types.h>

#include <array>
#include <type_traits>

#include "core/operations/library_call.h"

namespace cuvet::translate {

// The bits in an element of this type. Zero if it is not known.
inline int BitsOf(cudaDataType type) {
  static constexpr auto kBits = [] {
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

// A pointer that a library was given, with the size of its elements if its type says that.
struct Array {
  template <typename T>
  Array(const T* pointer)
      : address(reinterpret_cast<Address>(pointer)) {  // NOLINT(google-explicit-constructor)
    using Element = std::remove_pointer_t<T>;
    if constexpr (!std::is_void_v<Element>) bits = 8 * sizeof(Element);
    is_of_pointers = std::is_pointer_v<T>;
  }

  Array Of(cudaDataType type) const {
    Array typed = *this;
    typed.bits = BitsOf(type);
    return typed;
  }

  Address address;
  int bits = 0;
  bool is_of_pointers = false;  // One for each matrix of a batch.
};

}  // namespace cuvet::translate

#endif  // CUVET_SHIM_LIBRARIES_ARRAY_H_
