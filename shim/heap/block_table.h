#ifndef CUVET_SHIM_HEAP_BLOCK_TABLE_H_
#define CUVET_SHIM_HEAP_BLOCK_TABLE_H_

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "core/state/memory/heap_block.h"

namespace cuvet {

// Maps addresses to live heap blocks, which start on multiples of 16, at least 32 bytes apart.
//
// Each size class divides the address space into cells no larger than its smallest block. So at
// most one block of a class starts in a cell, and one plain store adds or removes it: threads,
// signal handlers and fork need no lock. A look-up reads a few dozen cells of each class.
class BlockTable {
 public:
  // Records the block, unless the table cannot get memory for the record.
  [[gnu::always_inline]] void Add(HeapBlock block) {
    if (block.begin >= kAddressLimit || block.size >= kSizeLimit) return;
    Shadow* shadow = ShadowAt(block.begin);
    if (shadow == nullptr) shadow = MakeShadow(block.begin);
    if (shadow == nullptr) return;
    if (block.size < Medium::kCellBytes) return shadow->small.Add(block);
    if (block.size < Large::kCellBytes) return shadow->medium.Add(block);
    if (block.size < Huge::kCellBytes) return shadow->large.Add(block);
    size_t largest = largest_.load(std::memory_order_relaxed);
    while (largest < block.size && !largest_.compare_exchange_weak(largest, block.size)) {
    }
    shadow->huge.Add(block);
  }

  // Forgets the block that starts at `begin`. Returns its size, or zero if there is none.
  [[gnu::always_inline]] size_t Remove(Address begin) {
    Shadow* shadow = begin < kAddressLimit ? ShadowAt(begin) : nullptr;
    if (shadow == nullptr) return 0;
    if (const size_t size = shadow->small.Remove(begin)) return size;
    if (const size_t size = shadow->medium.Remove(begin)) return size;
    if (const size_t size = shadow->large.Remove(begin)) return size;
    return shadow->huge.Remove(begin);
  }

  // Returns the block that contains `begin` or ends exactly there. A free that bypassed the hooks
  // leaves a stale block, so several may match; one that reaches `end` is then preferred.
  HeapBlock Find(Address begin, Address end) const {
    HeapBlock found;
    if (begin >= kAddressLimit) return found;
    const auto search = [&]<typename Class>(Class Shadow::* sizes, size_t largest) {
      const Address first = (begin - std::min(begin, largest)) / Class::kCellBytes;
      for (Address cell = begin / Class::kCellBytes + 1; cell-- > first;) {
        const Address start = cell * Class::kCellBytes;
        const Shadow* shadow = ShadowAt(start);
        const HeapBlock block = shadow != nullptr ? (shadow->*sizes).At(start) : HeapBlock();
        if (!Reaches(block, begin)) continue;
        found = block;
        if (end <= block.end()) return true;
      }
      return false;
    };
    search(&Shadow::huge, largest_.load()) || search(&Shadow::large, Huge::kCellBytes) ||
        search(&Shadow::medium, Large::kCellBytes) || search(&Shadow::small, Medium::kCellBytes);
    return found;
  }

 private:
  static constexpr Address kAddressLimit = Address{1} << 47;
  static constexpr size_t kSizeLimit = size_t{1} << 42;
  static constexpr size_t kRegionBytes = size_t{1} << 28;
  static constexpr size_t kAlignment = 16;

  // One size class's cells for one region. A cell holds a block's size and its offset in the cell.
  template <typename Cell, size_t kBytes>
  class SizeClass {
   public:
    static constexpr size_t kCellBytes = kBytes;

    void Add(HeapBlock block) {
      const size_t cell = block.size * kPlaces + block.begin % kBytes / kAlignment;
      cells_[IndexOf(block.begin)].store(static_cast<Cell>(cell), std::memory_order_relaxed);
    }

    size_t Remove(Address begin) {
      const HeapBlock block = At(begin);
      if (block.size == 0 || block.begin != begin) return 0;
      cells_[IndexOf(begin)].store(0, std::memory_order_relaxed);
      return block.size;
    }

    HeapBlock At(Address address) const {
      const size_t cell = cells_[IndexOf(address)].load(std::memory_order_relaxed);
      return {address - address % kBytes + cell % kPlaces * kAlignment, cell / kPlaces};
    }

   private:
    static constexpr size_t kPlaces = kBytes / kAlignment;
    static size_t IndexOf(Address address) { return address % kRegionBytes / kBytes; }

    std::atomic<Cell> cells_[kRegionBytes / kBytes];
  };

  using Small = SizeClass<uint16_t, 32>;
  using Medium = SizeClass<uint32_t, size_t{1} << 10>;
  using Large = SizeClass<uint64_t, size_t{1} << 16>;
  using Huge = SizeClass<uint64_t, size_t{1} << 22>;

  // The cells of one region. They reserve 1/15 of its size, but only written pages use memory.
  struct Shadow {
    Small small;
    Medium medium;
    Large large;
    Huge huge;
  };

  // A block's end address belongs to the allocator, except at a page boundary (another mapping).
  static bool Reaches(HeapBlock block, Address address) {
    return block.size != 0 && block.begin <= address &&
           (address < block.end() || (address == block.end() && address % kPageBytes != 0));
  }

  std::atomic_ref<Shadow*> SlotOf(Address address) const {
    return std::atomic_ref(shadows_[address / kRegionBytes]);
  }

  Shadow* ShadowAt(Address address) const {
    return SlotOf(address).load(std::memory_order_acquire);
  }

  // Uses raw system calls, since libraries that hook mmap allocate in their hooks.
  [[gnu::noinline, gnu::cold]] Shadow* MakeShadow(Address address) {
    const int saved_errno = errno;
    const long mapped = syscall(SYS_mmap, nullptr, sizeof(Shadow), PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, off_t{0});
    if (mapped != -1) {
      syscall(SYS_madvise, mapped, sizeof(Shadow), MADV_NOHUGEPAGE);
      Shadow* none = nullptr;
      if (!SlotOf(address).compare_exchange_strong(none, reinterpret_cast<Shadow*>(mapped))) {
        syscall(SYS_munmap, mapped, sizeof(Shadow));
      }
    }
    errno = saved_errno;
    return ShadowAt(address);
  }

  // Accessed through atomic_ref: this many std::atomics are too much for a constant initialiser.
  mutable Shadow* shadows_[kAddressLimit / kRegionBytes] = {};
  std::atomic<size_t> largest_ = 0;
};

}  // namespace cuvet

#endif  // CUVET_SHIM_HEAP_BLOCK_TABLE_H_
