#include "core/state/memory/address_space.h"

namespace cuvet {
namespace {

using Is = Region::Is;

// Whether the driver disagrees with the table about this memory, as after a free that bypassed the
// hooks, or under another interposer that makes all memory managed.
bool Contradicts(const Allocation& driver, const Allocation& table) {
  // The driver is sure to know live memory only if that memory belongs to a context.
  if (driver.size == 0) return table.context != ContextId::kNone;
  return table.kind == MemoryKind::kDevice &&
         (driver.kind != table.kind || driver.base != table.base || driver.size > table.size);
}

}  // namespace

void AddressSpace::Add(const Allocation& allocation) {
  if (const uint64_t bit = DeviceBit(allocation.device); (devices_.load() & bit) != bit) {
    devices_ |= bit;
  }
  // Tensors that are still known here belong to a block that has gone.
  tensors_.RemoveOverlapping(allocation.base, allocation.size);
  Update([&](AllocationTable& table) { table.Add(allocation); });
}

std::optional<Region> AddressSpace::RegionOf(const Tensor& tensor, Address address) const {
  const std::optional<Allocation> block = table_.Find(address);
  if (!block) return std::nullopt;
  return Region{tensor.is_live() ? Is::kCuda : Is::kFreed, tensor.Within(*block),
                Release{.time = tensor.freed, .at = tensor.freed_at}};
}

std::optional<Allocation> AddressSpace::FindTensorOrAllocation(Address address) const {
  const std::optional<Tensor> tensor = tensors_.Find(address);
  return tensor ? Allocation{.base = tensor->base, .size = tensor->size} : table_.Find(address);
}

GraphMemory::Reservation AddressSpace::Reserve(const Allocation& allocation) {
  GraphMemory::Reservation reservation = reservations_.Reserve(allocation);
  cache_.Invalidate();
  return reservation;
}

std::optional<Allocation> AddressSpace::FindLiveOrReserved(Address address) const {
  if (const std::optional<Allocation> live = table_.Find(address)) return live;
  const std::optional<FreedAllocation> reserved = reservations_.Find(address);
  return reserved ? std::optional(reserved->allocation) : std::nullopt;
}

AllocationWatch AddressSpace::WatchOrReservation(Address address) const {
  if (AllocationWatch watch = table_.WatchAt(address)) return watch;
  const std::optional<FreedAllocation> reserved = reservations_.Find(address);
  if (!reserved) return nullptr;
  return std::make_shared<WatchedAllocation>(reserved->allocation, Release{}, /*is_gone=*/true);
}

CachedRegion AddressSpace::FindForCache(Address address) const {
  if (const auto live = table_.FindBounds(address)) return {*live, Is::kCuda};
  const Region region = FindOrAskDriver(address);
  return {AllocationBounds::Of(region.allocation), region.is};
}

Region AddressSpace::FindOrAskDriver(Address address) const {
  std::optional<Allocation> known;
  if (own_allocations_ != nullptr) known = own_allocations_->Describe(address);
  if (!known) known = driver_.DescribePointer(address);
  const bool is_known = known && known->size != 0;
  if (const auto live = table_.Find(address); live && !(known && Contradicts(*known, *live))) {
    return {Is::kCuda, *live};
  }
  if (!known) return {};
  // The driver may keep a graph's memory mapped between replays.
  if (const auto reserved = reservations_.Find(address); reserved && !host_.IsReadable(address)) {
    return {Is::kReserved, reserved->allocation, reserved->release};
  }
  const std::optional<FreedAllocation> freed = table_.FindFreed(address);
  // A pool keeps freed memory mapped, so the driver knowing the address does not prove it live.
  const bool is_back_in_pool =
      freed && known->pool != nullptr && freed->allocation.pool == known->pool;
  if (is_known && !is_back_in_pool) return {Is::kCuda, *known};
  if (freed && (is_known || IsStillFreed(address, freed->allocation))) {
    return {Is::kFreed, freed->allocation, freed->release};
  }
  if (host_.IsReadable(address)) return {Is::kPageable};
  return FindOfDestroyedGraph(address).value_or(Region{Is::kNothing});
}

std::optional<Region> AddressSpace::FindOfDestroyedGraph(Address address) const {
  const std::optional<FreedAllocation> former = reservations_.FindOfDestroyedGraph(address);
  if (!former) return std::nullopt;
  return Region{Is::kFreed, former->allocation, former->release, /*has_lost_its_graph=*/true};
}

std::optional<Allocation> AddressSpace::FindJustBefore(Address address) const {
  const std::optional<Allocation> below = table_.FindBelow(address);
  return below && address <= RoundUpTo(kAllocationAlignment, below->end()) ? below : std::nullopt;
}

std::optional<Allocation> AddressSpace::FindMappingPastSparseBase(Address address) const {
  const std::optional<Address> end = virtual_ranges_.EndOfRangeFrom(address);
  return end ? table_.FindOverlapping(address, *end - address) : std::nullopt;
}

std::optional<Allocation> AddressSpace::FindFenced(Address address) const {
  if (own_allocations_ == nullptr) return std::nullopt;
  const std::optional<Address> start = own_allocations_->FencedStartNear(address);
  return start ? table_.Find(*start) : std::nullopt;
}

bool AddressSpace::IsStillFreed(Address address, const Allocation& freed) const {
  if (freed.kind == MemoryKind::kRegistered) return false;
  if (!host_.IsReadable(address)) return true;
  // Freed memory that is readable has usually been reused by the host's allocator, but not while
  // the driver still uses the rest of the block.
  if (freed.kind != MemoryKind::kPinned && freed.kind != MemoryKind::kManaged) return false;
  const Address block = address & ~(kBlockBytes - 1);
  const auto neighbour = table_.FindOverlapping(block, kBlockBytes);
  return neighbour && neighbour->kind == freed.kind && neighbour->base >= block &&
         neighbour->size < kBlockBytes / 2;
}

std::optional<Allocation> AddressSpace::FindTruncated(Address address) const {
  constexpr Address kWindow = Address{1} << 32;
  const Address low = address % kWindow;
  const bool is_sign_extended = address == static_cast<Address>(static_cast<int32_t>(low));
  if (low == 0 || (address != low && !is_sign_extended)) return std::nullopt;
  std::optional<Allocation> found;
  Address window = kWindow;
  while (const auto next = table_.FindOverlapping(window, UINTPTR_MAX)) {
    window = std::max(window, next->base - next->base % kWindow);
    if (const auto candidate = table_.Find(window + low)) {
      if (candidate->base == window + low) return candidate;
      if (!found) found = candidate;
    }
    window += kWindow;
    if (window == 0) break;
  }
  return found;
}

}  // namespace cuvet
