#ifndef CUVET_CORE_STATE_MEMORY_FREED_HISTORY_H_
#define CUVET_CORE_STATE_MEMORY_FREED_HISTORY_H_

#include <algorithm>
#include <bitset>
#include <optional>
#include <vector>

#include "core/state/memory/allocation.h"

namespace cuvet {

// The most recently freed allocations. Every free adds one, and only an address that is in no live
// allocation is looked up, so they are kept in a ring that is searched from its newest entry.
class FreedHistory {
 public:
  static constexpr size_t kCapacity = 4096;

  void Add(const Allocation& allocation, const Release& release) {
    const Range range = {allocation.base, allocation.size};
    // A loop frees the same range again and again, which need not push the others out.
    if (ranges_.empty() || ranges_[newest_] != range) {
      const size_t count = std::min(ranges_.size() + 1, kCapacity);
      entries_.resize(count);
      ranges_.resize(count);
      newest_ = (newest_ + 1) % kCapacity;
      ranges_[newest_] = range;
      const size_t last = (allocation.end() - 1) / kZoneBytes;
      for (size_t zone = allocation.base / kZoneBytes; zone <= last; ++zone)
        has_freed_[zone % has_freed_.size()] = true;
    }
    entries_[newest_] = {allocation, release};
  }

  // The latest allocation that had the address.
  std::optional<FreedAllocation> Find(Address address) const {
    if (!has_freed_[address / kZoneBytes % has_freed_.size()]) return std::nullopt;
    for (size_t age = 0; age < ranges_.size(); ++age) {
      const size_t index = (newest_ - age) % kCapacity;
      if (address - ranges_[index].base < ranges_[index].size) return entries_[index];
    }
    return std::nullopt;
  }

 private:
  static constexpr size_t kZoneBytes = 32 << 20;

  struct Range {
    bool operator==(const Range&) const = default;

    Address base = 0;
    size_t size = 0;
  };

  size_t newest_ = kCapacity - 1;
  std::vector<Range> ranges_;  // Those of entries_, side by side for a quick search.
  std::vector<FreedAllocation> entries_;
  // Spares most of the host's addresses the search. Zones 1 TiB apart share a bit.
  std::bitset<1 << 15> has_freed_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_MEMORY_FREED_HISTORY_H_
