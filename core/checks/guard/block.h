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

// CUDA promises 256-byte alignment, but also that a texture can start at any allocation: 512.
inline constexpr size_t kGuardAlignment = 512;
inline constexpr size_t kLeastPadding = 256;
inline constexpr size_t kLongestCanary = kPageBytes;

// Whether the driver would give an allocation of this size whole blocks (kBlockBytes) of its own.
constexpr bool IsLarge(size_t bytes) { return bytes > kBlockBytes / 2; }

// Large allocations are page-aligned: programs export them, as to dma-buf, in whole host pages.
constexpr size_t AlignmentOf(size_t bytes) { return IsLarge(bytes) ? kPageBytes : kGuardAlignment; }

struct AddressRange {
  Address start = 0;
  size_t size = 0;

  Address end() const { return start + size; }
  bool Contains(Address address) const { return address - start < size; }
};

// One guarded allocation. `user` is the range that the program was given.
struct Block {
  AddressRange user;
  AddressRange backing;   // `user` and its canaries: whole pages, or part of a shared page.
  AddressRange reserved;  // `backing` and the space around it that no other block may use.
  Pages pages = 0;        // The physical memory of a fenced block, or else zero.
  bool is_in_shared_page = false;  // In a page that cuvet mapped, rather than from cuMemAlloc.
  size_t extra_bytes = 0;          // The overhead that is charged to guard_budget.

  bool is_fenced() const { return pages != 0; }
  bool is_mapped() const { return is_fenced() || is_in_shared_page; }

  // The canaries before and after the program's bytes. Either may be empty.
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
