#ifndef CUVET_CORE_STATE_MEMORY_ALLOCATION_TABLE_H_
#define CUVET_CORE_STATE_MEMORY_ALLOCATION_TABLE_H_

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "core/base/read_mostly_mutex.h"
#include "core/state/memory/allocation.h"
#include "core/state/memory/block_index.h"
#include "core/state/memory/freed_history.h"

namespace cuvet {

// An allocation that the table marks when it is freed, so that a holder of a watch can tell.
struct WatchedAllocation {
  Allocation allocation;
  Release release;  // Set before `is_gone`. Empty if the free was not seen.
  std::atomic<bool> is_gone = false;
};
using AllocationWatch = std::shared_ptr<const WatchedAllocation>;

// Tracks the live allocations that cuvet saw being made, and the most recently freed ones.
class AllocationTable {
 public:
  // Gives `allocation` an id, and drops any entry that it overlaps. Such an entry was freed by a
  // call that bypassed the hooks, or that another thread has not recorded yet.
  void Add(Allocation allocation);

  // Does nothing if the allocation at `base` is no longer the one with this id.
  void Remove(Address base, uint64_t id, const Release& release);
  void RemoveOverlapping(Address base, size_t size, const Release& release);
  void RemoveContext(ContextId context, const Release& release);

  // `change` must leave the allocation's AllocationBounds as it is.
  void Amend(Address address, absl::FunctionRef<void(Allocation&)> change);

  std::optional<Allocation> Find(Address address) const;
  // Like Find, but faster.
  std::optional<AllocationBounds> FindBounds(Address address) const;
  // The lowest allocation that has a byte in [address, address + size).
  std::optional<Allocation> FindOverlapping(Address address, size_t size) const;
  // The highest allocation that ends at or before `address`.
  std::optional<Allocation> FindBelow(Address address) const;
  std::optional<FreedAllocation> FindFreed(Address address) const;

  // How many allocations there have been.
  uint64_t added() const;

  // Null if no live allocation has the address.
  AllocationWatch WatchAt(Address address) const;
  // A counter that grows whenever a watched allocation is freed. Never zero.
  uint64_t watch_generation() const { return watch_generation_.load(std::memory_order_acquire); }

  // `visit` runs under the table's lock.
  void ForEach(absl::FunctionRef<void(const Allocation&)> visit) const;

 private:
  // Keyed by last byte, so that lower_bound finds the only candidate for an address.
  using Live = absl::btree_map<Address, std::unique_ptr<Allocation>>;

  Allocation* Containing(Address address) const;
  Live::iterator Erase(Live::iterator entry, const Release& release);
  Live::iterator Retire(Live::iterator entry, const Release& release);

  ReadMostlyMutex mutex_;
  Live live_;
  BlockIndex small_;  // A faster index of small allocations, once live_ has many.
  FreedHistory freed_;
  uint64_t last_id_ = 0;
  mutable std::mutex watching_;  // Guards watches_ among holders of mutex_'s read lock.
  mutable absl::flat_hash_map<uint64_t, std::weak_ptr<WatchedAllocation>> watches_;  // By id.
  std::atomic<uint64_t> watch_generation_ = 1;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_MEMORY_ALLOCATION_TABLE_H_
