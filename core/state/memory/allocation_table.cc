#include "core/state/memory/allocation_table.h"

namespace cuvet {
namespace {

// Up to this many, the tree stays in the CPU cache, and an index is not worth its upkeep.
constexpr size_t kFewAllocations = 256;

// Whether an entry that ends at or after `begin` starts within `size` bytes of it.
bool StartsWithin(const Allocation& allocation, Address begin, size_t size) {
  return allocation.base <= begin || allocation.base - begin < size;
}

}  // namespace

void AllocationTable::Add(Allocation allocation) {
  if (allocation.size == 0) return;
  const WriteLock lock(mutex_);
  auto entry = live_.lower_bound(allocation.base);
  while (entry != live_.end() && entry->second->base < allocation.end()) {
    Allocation& old = *entry->second;
    if (old.kind == MemoryKind::kIpc && allocation.kind == old.kind &&
        allocation.base == old.base) {
      ++old.opens;
      return;
    }
    entry = Erase(entry, {});
  }
  allocation.id = ++last_id_;
  live_.emplace_hint(entry, allocation.end() - 1, std::make_unique<Allocation>(allocation));
  if (live_.size() > kFewAllocations) small_.Add(allocation);
}

AllocationTable::Live::iterator AllocationTable::Erase(Live::iterator entry,
                                                       const Release& release) {
  if (const auto watch = watches_.find(entry->second->id); watch != watches_.end()) {
    if (const auto watched = watch->second.lock()) {
      watched->release = release;
      watched->is_gone = true;
      ++watch_generation_;
    }
    watches_.erase(watch);
  }
  small_.Remove(*entry->second);
  return live_.erase(entry);
}

AllocationTable::Live::iterator AllocationTable::Retire(Live::iterator entry,
                                                        const Release& release) {
  freed_.Add(*entry->second, release);
  return Erase(entry, release);
}

void AllocationTable::Remove(Address base, uint64_t id, const Release& release) {
  const WriteLock lock(mutex_);
  const auto entry = live_.lower_bound(base);
  if (entry == live_.end() || entry->second->id != id) return;
  if (--entry->second->opens > 0) return;
  Retire(entry, release);
}

void AllocationTable::RemoveOverlapping(Address base, size_t size, const Release& release) {
  const WriteLock lock(mutex_);
  auto entry = live_.lower_bound(base);
  while (entry != live_.end() && StartsWithin(*entry->second, base, size)) {
    entry = Retire(entry, release);
  }
}

void AllocationTable::RemoveContext(ContextId context, const Release& release) {
  const WriteLock lock(mutex_);
  for (auto entry = live_.begin(); entry != live_.end();) {
    entry = entry->second->context == context ? Retire(entry, release) : std::next(entry);
  }
}

void AllocationTable::Amend(Address address, absl::FunctionRef<void(Allocation&)> change) {
  const WriteLock lock(mutex_);
  if (Allocation* allocation = Containing(address)) change(*allocation);
}

Allocation* AllocationTable::Containing(Address address) const {
  const auto entry = live_.lower_bound(address);
  return entry != live_.end() && entry->second->base <= address ? entry->second.get() : nullptr;
}

std::optional<Allocation> AllocationTable::Find(Address address) const {
  const ReadLock lock(mutex_);
  const Allocation* allocation = Containing(address);
  return allocation != nullptr ? std::optional(*allocation) : std::nullopt;
}

std::optional<AllocationBounds> AllocationTable::FindBounds(Address address) const {
  const ReadLock lock(mutex_);
  if (const std::optional<AllocationBounds> bounds = small_.Find(address)) return bounds;
  const Allocation* allocation = Containing(address);
  return allocation != nullptr ? std::optional(AllocationBounds::Of(*allocation)) : std::nullopt;
}

std::optional<Allocation> AllocationTable::FindOverlapping(Address address, size_t size) const {
  const ReadLock lock(mutex_);
  const auto entry = live_.lower_bound(address);
  if (entry == live_.end() || !StartsWithin(*entry->second, address, size)) return std::nullopt;
  return *entry->second;
}

std::optional<Allocation> AllocationTable::FindBelow(Address address) const {
  const ReadLock lock(mutex_);
  const auto entry = live_.lower_bound(address);
  if (entry == live_.begin()) return std::nullopt;
  return *std::prev(entry)->second;
}

std::optional<FreedAllocation> AllocationTable::FindFreed(Address address) const {
  const ReadLock lock(mutex_);
  return freed_.Find(address);
}

uint64_t AllocationTable::added() const {
  const ReadLock lock(mutex_);
  return last_id_;
}

AllocationWatch AllocationTable::WatchAt(Address address) const {
  const ReadLock lock(mutex_);
  const Allocation* allocation = Containing(address);
  if (allocation == nullptr) return nullptr;
  const std::lock_guard alone(watching_);
  std::weak_ptr<WatchedAllocation>& known = watches_[allocation->id];
  std::shared_ptr<WatchedAllocation> watch = known.lock();
  if (watch == nullptr) known = watch = std::make_shared<WatchedAllocation>(*allocation);
  return watch;
}

void AllocationTable::ForEach(absl::FunctionRef<void(const Allocation&)> visit) const {
  const ReadLock lock(mutex_);
  for (const auto& [last_byte, allocation] : live_) visit(*allocation);
}

}  // namespace cuvet
