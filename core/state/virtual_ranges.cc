#include "core/state/virtual_ranges.h"

namespace cuvet {

void VirtualRanges::Add(Address start, size_t bytes) {
  const std::lock_guard lock(mutex_);
  ranges_[start] = {start + bytes, ++last_id_};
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

std::optional<Address> VirtualRanges::EndOfRangeAt(Address address) const {
  const std::lock_guard lock(mutex_);
  auto next = ranges_.upper_bound(address);
  if (next == ranges_.begin()) return std::nullopt;
  Address end = std::prev(next)->second.end;
  if (end <= address) return std::nullopt;
  for (; next != ranges_.end() && next->first == end; ++next) end = next->second.end;
  return end;
}

}  // namespace cuvet
