#ifndef CUVET_CORE_STATE_MEMORY_ADDRESS_SPACE_H_
#define CUVET_CORE_STATE_MEMORY_ADDRESS_SPACE_H_

#include <atomic>
#include <optional>

#include "core/base/thread_cache.h"
#include "core/state/driver.h"
#include "core/state/host.h"
#include "core/state/memory/allocation_table.h"
#include "core/state/memory/graph_memory.h"
#include "core/state/memory/virtual_ranges.h"

namespace cuvet {

// What lies at an address.
struct Region {
  enum class Is : uint8_t {
    kUnknown,   // The driver cannot say.
    kCuda,      // `allocation` is live.
    kFreed,     // `allocation` was, until `release`.
    kReserved,  // For a graph's `allocation`, which no replay has left live. See GraphMemory.
    kPageable,
    kNothing,
  };

  Is is = Is::kUnknown;
  Allocation allocation;
  Release release;
  bool has_lost_its_graph = false;  // Of a graph's allocation that is kFreed.
};

// A Region in brief.
struct CachedRegion : AllocationBounds {
  Region::Is is = Region::Is::kUnknown;
};

// Memory that cuvet itself has handed out, which the driver describes otherwise.
class OwnAllocations {
 public:
  virtual ~OwnAllocations() = default;

  // As Driver::DescribePointer would for the driver's own. Empty for any other memory.
  virtual std::optional<Allocation> Describe(Address address) const = 0;
  // The start of the allocation that has the address, or has it in the unmapped space around it.
  virtual std::optional<Address> FencedStartNear(Address address) const = 0;
};

// Tells what an address is, from the table, then the driver, then the host's own mappings.
class AddressSpace {
 public:
  AddressSpace(Driver& driver, Host& host) : driver_(driver), host_(host) {}

  // Quick, but possibly stale: enough to pass a call, never to report one.
  [[gnu::always_inline]] CachedRegion FindCached(Address address) const {
    return cache_.Get(address, [this, address] { return FindForCache(address); });
  }

  // Fresh, and confirmed with the driver.
  Region FindOrAskDriver(Address address) const;

  // What a graph had there, whatever has the address now.
  std::optional<Region> FindOfDestroyedGraph(Address address) const;

  // Before any other use.
  void SetOwnAllocations(const OwnAllocations& own_allocations) {
    own_allocations_ = &own_allocations;
  }
  // A live allocation between unmapped pages that has the address, or has it in those pages.
  std::optional<Allocation> FindFenced(Address address) const;

  // A live allocation that has an address whose low 32 bits are `address`, if that is all there is
  // of it, perhaps sign-extended. One that starts there is preferred.
  std::optional<Allocation> FindTruncated(Address address) const;

  // The live allocation whose end, rounded up to the driver's alignment, reaches this address
  // that lies past it. The start of a workspace's last section is there if that section is empty.
  std::optional<Allocation> FindJustBefore(Address address) const;
  // For the start of a reserved range, the range's first mapping. A paged cache gives
  // kernels such a base, and has them use only the pages that are there.
  std::optional<Allocation> FindMappingPastSparseBase(Address address) const;

  // Whether any device but this one has ever held memory.
  bool HasOtherDevices(int device) const {
    return (devices_.load(std::memory_order_relaxed) & ~DeviceBit(device)) != 0;
  }

  const AllocationTable& table() const { return table_; }
  const VirtualRanges& virtual_ranges() const { return virtual_ranges_; }
  VirtualRanges& virtual_ranges() { return virtual_ranges_; }

  std::optional<Allocation> FindLiveOrReserved(Address address) const;

  // A reservation that is not live gives a watch that is gone from the start. Null for neither.
  Watch WatchOrReservation(Address address) const;

  void Add(const Allocation& allocation);

  GraphMemory::Reservation Reserve(const Allocation& allocation);
  GraphMemory::Reservation MarkReservationFreed(Address address, const Release& release) {
    return reservations_.MarkFreed(address, release);
  }

  void Amend(Address address, absl::FunctionRef<void(Allocation&)> change) {
    table_.Amend(address, change);
  }

  // All other changes go through here, so that no cached answer survives them.
  template <typename Change>
  void Update(Change change) {
    change(table_);
    cache_.Invalidate();
  }

 private:
  static uint64_t DeviceBit(int device) { return device >= 0 ? uint64_t{1} << (device % 64) : 0; }

  CachedRegion FindForCache(Address address) const;
  bool IsStillFreed(Address address, const Allocation& freed) const;

  Driver& driver_;
  Host& host_;
  const OwnAllocations* own_allocations_ = nullptr;
  AllocationTable table_;
  GraphMemory reservations_;
  VirtualRanges virtual_ranges_;
  ThreadCache<CachedRegion, 1024> cache_;
  std::atomic<uint64_t> devices_ = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_MEMORY_ADDRESS_SPACE_H_
