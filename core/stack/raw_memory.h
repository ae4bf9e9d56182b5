#ifndef CUVET_CORE_STACK_RAW_MEMORY_H_
#define CUVET_CORE_STACK_RAW_MEMORY_H_

#include <cstdint>

#include "core/base/processor.h"

namespace cuvet {

// Reads memory in other code's stack frames and objects, exempt from the sanitizers' checks.
template <typename T = Address>
[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] inline T Peek(Address address) {
  return *reinterpret_cast<const volatile T*>(address);
}

inline constexpr uint64_t kHashMultiplier = 0x9e3779b97f4a7c15;

// Adds a word to a hash in a few instructions. `hash` must be zero or an earlier result: an address
// there could cancel a similar one in `word`.
inline uint64_t Mix(uint64_t hash, uint64_t word) {
  return FoldedProduct((hash + kHashMultiplier) ^ word, kHashMultiplier);
}

inline uint64_t Mix(uint64_t hash, uint64_t first, uint64_t second) {
  return Mix(hash, first * kHashMultiplier + second);
}

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_RAW_MEMORY_H_
