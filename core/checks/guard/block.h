// Where a guarded allocation lies in the memory behind it.
//
//   fenced:  | unmapped | unused ... canary | the program's bytes | canary | unmapped |
//   padded:                        | canary | the program's bytes | canary |
#ifndef CUVET_CORE_CHECKS_GUARD_BLOCK_H_
#define CUVET_CORE_CHECKS_GUARD_BLOCK_H_

#include <algorithm>
#include <array>
#include <cstddef>

#include "core/checks/guard/guard_driver.h"

namespace cuvet {

// CUDA promises 256 bytes, and also that a texture can start at any allocation, which takes 512.
inline constexpr size_t kGuardAlignment = 512;
inline constexpr size_t kLeastPadding = 256;
inline constexpr size_t kLongestCanary = kPageBytes;

// The driver gives such an allocation whole blocks of its own.
constexpr bool IsLarge(size_t bytes) { return bytes > kBlockBytes / 2; }

// Programs export large allocations, as to dma-buf, which takes only whole pages of the host.
constexpr size_t AlignmentOf(size_t bytes) { return IsLarge(bytes) ? kPageBytes : kGuardAlignment; }

struct AddressRange {
  Address start = 0;
  size_t size = 0;

  Address end() const { return start + size; }
  bool Contains(Address address) const { return address - start < size; }
};

struct Block {
  AddressRange user;
  AddressRange backing;   // With the canaries: its own pages, or its part of shared memory.
  AddressRange reserved;  // The backing, with the space around it that no other block has.
  Pages pages = 0;        // Its own.
  bool is_in_shared_page = false;  // One that cuvet has mapped, unlike memory from cuMemAlloc.
  size_t extra_bytes = 0;          // What it takes from the budget.

  bool is_fenced() const { return pages != 0; }
  bool is_mapped() const { return is_fenced() || is_in_shared_page; }

  // Before and after the program's bytes. Either may be empty.
  std::array<AddressRange, 2> canaries() const {
    const size_t before = std::min(user.start - backing.start, kGuardAlignment);
    return {{{user.start - before, before}, {user.end(), backing.end() - user.end()}}};
  }
  bool has_canaries() const { return user.size != backing.size; }
};

// The part of one canary from its first changed byte to its last.
struct Damage {
  Block block;
  AddressRange changed;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_GUARD_BLOCK_H_
