#include "core/state/memory/virtual_ranges.h"

namespace cuvet {

void VirtualRanges::Add(Address start, size_t bytes, bool is_extension) {
  const std::lock_guard lock(mutex_);
  ranges_[start] = {start + bytes, ++last_id_, is_extension};
}

uint64_t VirtualRanges::IdOf(Address start) const {
  const std::lock_guard lock(mutex_);
  const auto range = ranges_.find(start);
  return range != ranges_.end() ? range->second.id : 0;
}

void VirtualRanges::Remove(Address start, uint64_t id) {
  const std::lock_guard lock(mutex_);
  const auto range = ranges_.find(start);
  if (range != ranges_.end() && range->second.id == id) ranges_.erase(range);
}

std::optional<Address> VirtualRanges::StartOfRangeAt(Address address) const {
  const std::lock_guard lock(mutex_);
  auto range = ranges_.upper_bound(address);
  if (range == ranges_.begin() || address >= std::prev(range)->second.end) return std::nullopt;
  --range;
  while (range->second.is_extension && range != ranges_.begin() &&
         std::prev(range)->second.end == range->first) {
    --range;
  }
  return range->first;
}

std::optional<Address> VirtualRanges::EndOfRangeFrom(Address start) const {
  const std::lock_guard lock(mutex_);
  auto range = ranges_.find(start);
  if (range == ranges_.end()) return std::nullopt;
  Address end = range->second.end;
  for (++range; range != ranges_.end() && range->first == end && range->second.is_extension;
       ++range) {
    end = range->second.end;
  }
  return end;
}

}  // namespace cuvet
