#ifndef CUVET_CORE_STATE_MEMORY_ADDRESS_SPACE_H_
#define CUVET_CORE_STATE_MEMORY_ADDRESS_SPACE_H_

#include <atomic>
#include <optional>

#include "core/base/thread_cache.h"
#include "core/state/driver.h"
#include "core/state/host.h"
#include "core/state/memory/allocation_table.h"
#include "core/state/memory/graph_memory.h"
#include "core/state/memory/tensor_table.h"
#include "core/state/memory/virtual_ranges.h"

namespace cuvet {

// What lies at an address.
struct Region {
  enum class Is : uint8_t {
    kUnknown,   // The driver cannot say.
    kCuda,      // `allocation` is live.
    kFreed,     // `allocation` was live until `release`.
    kReserved,  // `allocation` belongs to a graph and is not live now. See GraphMemory.
    kPageable,
    kNothing,  // Neither CUDA nor the host has memory there.
  };

  Is is = Is::kUnknown;
  Allocation allocation;
  Release release;
  bool has_lost_its_graph = false;  // With kFreed: the graph that reserved it is destroyed.
};

// The part of a Region that each thread caches for the fast path.
struct CachedRegion : AllocationBounds {
  Region::Is is = Region::Is::kUnknown;
};

// Describes memory that cuvet allocated for the program (guard mode), as the driver cannot.
class OwnAllocations {
 public:
  virtual ~OwnAllocations() = default;

  // Like Driver::DescribePointer. Empty for memory that cuvet did not allocate.
  virtual std::optional<Allocation> Describe(Address address) const = 0;
  // The start of the allocation that contains `address`, or whose unmapped guard pages do.
  virtual std::optional<Address> FencedStartNear(Address address) const = 0;
};

// Classifies an address, using the allocation table, then the driver, then the host's mappings.
class AddressSpace {
 public:
  AddressSpace(Driver& driver, Host& host, const TraceDepot& traces)
      : driver_(driver), host_(host), tensors_(traces) {}

  // Fast but possibly stale: good enough to accept a call, never to report one.
  [[gnu::always_inline]] CachedRegion FindCached(Address address) const {
    return cache_.Get(address, [this, address] { return FindForCache(address); });
  }

  // Slow but up to date: the answer is confirmed with the driver.
  Region FindOrAskDriver(Address address) const;

  // The tensor as a live or freed region. Empty if its block is not known.
  std::optional<Region> RegionOf(const Tensor& tensor, Address address) const;
  // The tensor that has the address, live or freed, or else the live allocation. Only its range is
  // sure to be set. It is for PointerArguments.
  std::optional<Allocation> FindTensorOrAllocation(Address address) const;

  // The allocation that a destroyed graph had at `address`, even if the address has been reused.
  std::optional<Region> FindOfDestroyedGraph(Address address) const;

  // Call before any other method.
  void SetOwnAllocations(const OwnAllocations& own_allocations) {
    own_allocations_ = &own_allocations;
  }
  // The live guarded allocation that contains `address`, or whose unmapped guard pages do.
  std::optional<Allocation> FindFenced(Address address) const;

  // Treats `address` as a pointer truncated to 32 bits, perhaps sign-extended, and finds a live
  // allocation that it could have pointed into. Prefers one that starts there.
  std::optional<Allocation> FindTruncated(Address address) const;

  // The live allocation that ends just before `address`, within the driver's alignment padding. A
  // pointer to a workspace's last section lands there if that section is empty.
  std::optional<Allocation> FindJustBefore(Address address) const;
  // If `address` starts a cuMemAddressReserve range, the first mapping in that range. A paged cache
  // passes kernels such an unmapped base, and has them touch only the mapped pages.
  std::optional<Allocation> FindMappingPastSparseBase(Address address) const;

  // Whether any device but this one has ever held memory.
  bool HasOtherDevices(int device) const {
    return (devices_.load(std::memory_order_relaxed) & ~DeviceBit(device)) != 0;
  }

  const AllocationTable& table() const { return table_; }
  const TensorTable& tensors() const { return tensors_; }
  TensorTable& tensors() { return tensors_; }
  // Grows whenever a watched allocation or tensor is freed. Never zero.
  uint64_t watch_generation() const {
    return table_.watch_generation() + tensors_.watch_generation();
  }
  const VirtualRanges& virtual_ranges() const { return virtual_ranges_; }
  VirtualRanges& virtual_ranges() { return virtual_ranges_; }

  std::optional<Allocation> FindLiveOrReserved(Address address) const;

  // Returns a record whose `is_gone` is set when the allocation at `address` is freed, or null if
  // there is none. For a graph's reservation that is not live, it is set from the start.
  AllocationWatch WatchOrReservation(Address address) const;

  void Add(const Allocation& allocation);

  GraphMemory::Reservation Reserve(const Allocation& allocation);
  GraphMemory::Reservation MarkReservationFreed(Address address, const Release& release) {
    return reservations_.MarkFreed(address, release);
  }

  // For details that the threads do not cache.
  void Amend(Address address, absl::FunctionRef<void(Allocation&)> change) {
    table_.Amend(address, change);
  }

  // Every other change to the table must go through Update, which invalidates the threads' caches.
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
  TensorTable tensors_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_MEMORY_ADDRESS_SPACE_H_
