#ifndef CUVET_SHIM_LIBRARIES_ARRAY_H_
#define CUVET_SHIM_LIBRARIES_ARRAY_H_

#include <library_types.h>

#include <type_traits>

#include "core/operations/library_call.h"

namespace cuvet::translate {

// The bits in an element of this type. Zero if it is not known.
int BitsOf(cudaDataType type);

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
