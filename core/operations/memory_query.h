#ifndef CUVET_CORE_OPERATIONS_MEMORY_QUERY_H_
#define CUVET_CORE_OPERATIONS_MEMORY_QUERY_H_

#include <span>

#include "core/operations/operations.h"

namespace cuvet {

// A pointer query whose real answer would reveal that guard mode allocated the memory.
struct MemoryQuery : PointerQuery {
  enum class Asks : uint8_t {
    kAttribute,
    kAttributes,
    kRange,
    kAllocationHandle,
    kIpcHandle,
    kToSet
  };

  Asks asks = Asks::kAttribute;

  CUpointer_attribute attribute = {};
  void* answer = nullptr;

  std::span<const CUpointer_attribute> attributes;
  void* const* answers = nullptr;

  // Either may be null.
  CUdeviceptr* range_start = nullptr;
  size_t* range_size = nullptr;
};

}  // namespace cuvet

#endif  // CUVET_CORE_OPERATIONS_MEMORY_QUERY_H_
