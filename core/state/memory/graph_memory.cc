#include "core/state/memory/graph_memory.h"

namespace cuvet {

GraphMemory::Reservation GraphMemory::Reserve(const Allocation& allocation) {
  auto reservation = std::make_shared<const Allocation>(allocation);
  const Address last = allocation.end() - 1;
  const WriteLock lock(mutex_);
  if (pieces_.size() >= sweep_at_) {
    absl::erase_if(pieces_, [&](const auto& entry) {
      return entry.second.owner.expired() && last_number_ - entry.second.number > kEndedHistory;
    });
    sweep_at_ = 2 * pieces_.size() + kFewestToSweep;
  }
  // Trim the older pieces that overlap the new one, keeping what lies to either side.
  for (auto old = pieces_.lower_bound(allocation.base);
       old != pieces_.end() && old->second.first <= last;
       old = pieces_.lower_bound(allocation.base)) {
    const Piece piece = old->second;
    if (old->first > last) {
      old->second.first = last + 1;
    } else {
      pieces_.erase(old);
    }
    if (piece.first < allocation.base) pieces_[allocation.base - 1] = piece;
  }
  pieces_[last] = {allocation.base, reservation, allocation, ++last_number_};
  return reservation;
}

GraphMemory::Reservation GraphMemory::MarkFreed(Address address, const Release& release) {
  if (!Find(address)) return nullptr;  // Most frees are spared the write lock.
  const WriteLock lock(mutex_);
  const auto piece = pieces_.lower_bound(address);
  if (piece == pieces_.end() || piece->second.first != address) return nullptr;
  piece->second.release = release;
  return piece->second.owner.lock();
}

std::optional<FreedAllocation> GraphMemory::Find(Address address, bool is_still_reserved) const {
  if (last_number_ == 0) return std::nullopt;
  const ReadLock lock(mutex_);
  const auto piece = pieces_.lower_bound(address);
  if (piece == pieces_.end() || piece->second.first > address) return std::nullopt;
  if (piece->second.owner.expired() == is_still_reserved) return std::nullopt;
  return FreedAllocation{piece->second.allocation, piece->second.release};
}

}  // namespace cuvet
