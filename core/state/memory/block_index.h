#ifndef CUVET_CORE_STATE_MEMORY_BLOCK_INDEX_H_
#define CUVET_CORE_STATE_MEMORY_BLOCK_INDEX_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/state/memory/allocation.h"

namespace cuvet {

// A compact index of small allocations, at eight bytes each, grouped by 2 MiB block. Programs make
// them by the hundred thousand, and a tree that large misses the CPU cache at every level.
class BlockIndex {
 public:
  // Ignores an allocation that is pitched or does not lie within one block.
  void Add(const Allocation& allocation);
  // Ignores one that was not added.
  void Remove(const Allocation& allocation);

  std::optional<AllocationBounds> Find(Address address) const {
    const auto block = blocks_.find(address / kBlockBytes);
    if (block == blocks_.end()) return std::nullopt;
    const std::vector<Entry>& entries = block->second;
    const size_t offset = address % kBlockBytes;
    // Guess by interpolation, which is exact in a full block of equal allocations.
    auto entry = entries.begin() + static_cast<ptrdiff_t>(offset * entries.size() / kBlockBytes);
    if (!entry->Contains(offset)) entry = FirstEndingAfter(offset, entries);
    if (entry == entries.end() || !entry->Contains(offset)) return std::nullopt;
    return AllocationBounds{address - offset + entry->last + 1, 0,
                            static_cast<int16_t>(entry->device),
                            static_cast<MemoryKind>(entry->kind)};
  }

 private:
  struct Entry {
    bool Contains(size_t offset) const { return first <= offset && offset <= last; }

    uint64_t first : 21;  // Offsets in the block.
    uint64_t last : 21;
    int64_t device : 16;
    uint64_t kind : 6;
  };
  static_assert(kBlockBytes == 1 << 21 && sizeof(Entry) == 8);

  static std::vector<Entry>::const_iterator FirstEndingAfter(size_t offset,
                                                             const std::vector<Entry>& entries) {
    return std::ranges::partition_point(entries,
                                        [&](const Entry& entry) { return entry.last < offset; });
  }

  absl::flat_hash_map<Address, std::vector<Entry>> blocks_;  // None is empty; each is sorted.
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_MEMORY_BLOCK_INDEX_H_
