// Where a guarded allocation lies in the memory behind it.
//
//   fenced:  | unmapped | unused ... canary | the program's bytes | canary | unmapped |
//   padded:                        | canary | the program's bytes | canary |
#ifndef CUVET_CORE_GUARD_BLOCK_H_
#define CUVET_CORE_GUARD_BLOCK_H_

#include <algorithm>
#include <array>
#include <cstddef>

#include "core/guard/guard_driver.h"

namespace cuvet {

// CUDA promises 256 bytes, and also that a texture can start at any allocation, which takes 512.
inline constexpr size_t kGuardAlignment = 512;
inline constexpr size_t kLeastPadding = 256;
inline constexpr size_t kLongestCanary = kGuardAlignment + kLeastPadding;

constexpr size_t RoundUpTo(size_t unit, size_t bytes) { return (bytes + unit - 1) / unit * unit; }

struct AddressRange {
  Address start = 0;
  size_t size = 0;

  Address end() const { return start + size; }
  bool Contains(Address address) const { return address - start < size; }
};

struct Block {
  AddressRange user;
  AddressRange backing;   // The mapped pages, or what cuMemAlloc gave.
  AddressRange reserved;  // The backing, with the unmapped space on each side if it has any.
  Pages pages = 0;
  size_t extra_bytes = 0;  // What it takes from the budget.

  bool is_fenced() const { return pages != 0; }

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

#endif  // CUVET_CORE_GUARD_BLOCK_H_
