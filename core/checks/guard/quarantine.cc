#include "core/checks/guard/quarantine.h"

#include <algorithm>
#include <utility>

namespace cuvet {

AddressRange Quarantine::ReserveArena(size_t bytes, size_t alignment) {
  const Address start = driver_.Reserve(bytes, alignment);
  if (start == 0) return {};
  arenas_[start] = {bytes};
  return {start, bytes};
}

void Quarantine::Return(AddressRange part) {
  if (part.size == 0) return;
  const auto arena = std::prev(arenas_.upper_bound(part.start));
  arena->second.returned += part.size;
  if (arena->second.returned != arena->second.size) return;
  driver_.Unreserve(arena->first, arena->second.size);
  arenas_.erase(arena);
}

Address Quarantine::Reserve(size_t bytes, size_t alignment) {
  const std::lock_guard lock(mutex_);
  if (bytes > uncut_.size || uncut_.start % alignment != 0) {
    Return(uncut_);
    uncut_ = ReserveArena(RoundUpTo(alignment, std::max(bytes, kArenaBytes)), alignment);
  }
  if (uncut_.size == 0) {
    Trim(0);
    return ReserveArena(bytes, alignment).start;
  }
  uncut_.size -= bytes;
  return std::exchange(uncut_.start, uncut_.start + bytes);
}

void Quarantine::Add(AddressRange range) {
  const std::lock_guard lock(mutex_);
  ranges_.push_back(range);
  bytes_ += range.size;
  Trim(kMostBytes);
}

bool Quarantine::Has(Address address) const {
  const std::lock_guard lock(mutex_);
  const auto next = arenas_.upper_bound(address);
  return next != arenas_.begin() && address - std::prev(next)->first < std::prev(next)->second.size;
}

void Quarantine::Trim(size_t most_bytes) {
  while (ranges_.size() > kMostRanges || bytes_ > most_bytes) {
    bytes_ -= ranges_.front().size;
    Return(ranges_.front());
    ranges_.pop_front();
  }
}

}  // namespace cuvet
