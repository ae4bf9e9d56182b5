#include "core/state/graph/graph_contents.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"

namespace cuvet {
namespace {

// Confirms that an address missing from the table is freed. Empty if it may still have memory.
std::optional<FreedAllocation> ConfirmGone(Address address, const WatchedAllocation& watched,
                                           const AddressSpace& memory) {
  const Region region = memory.FindOrAskDriver(address);
  const Allocation& was = watched.allocation;
  const FreedAllocation as_watched = {was, watched.release};
  switch (region.is) {
    case Region::Is::kFreed:
    case Region::Is::kReserved:
      // The table's history may have a later owner of the address, which the node never knew.
      return was.kind == MemoryKind::kGraph && watched.release.at == TraceId::kNone
                 ? FreedAllocation{region.allocation, region.release}
                 : as_watched;
    case Region::Is::kNothing:
      return as_watched;
    case Region::Is::kPageable:
      return was.IsDeviceOnly() ? std::optional(as_watched) : std::nullopt;
    case Region::Is::kCuda: {
      // A pool keeps freed memory mapped, for longer than the table remembers the free.
      const bool is_back_in_pool =
          region.allocation.id == 0 && was.pool != nullptr && region.allocation.pool == was.pool;
      return is_back_in_pool ? std::optional(as_watched) : std::nullopt;
    }
    case Region::Is::kUnknown:
      break;
  }
  return std::nullopt;
}

absl::flat_hash_set<GraphMemory::Reservation> AllocatedBy(const GraphContents& contents) {
  absl::flat_hash_set<GraphMemory::Reservation> reservations;
  for (const GraphContents::Item& item : contents.items) {
    if (const auto* allocates = std::get_if<GraphNode::Allocates>(&item.node->work)) {
      reservations.insert(allocates->memory);
    }
  }
  return reservations;
}

}  // namespace

GraphContents::GraphContents(uint64_t id, std::vector<Item> items)
    : id(id), items(std::move(items)) {
  absl::flat_hash_set<GraphMemory::Reservation> lasting = AllocatedBy(*this);
  for (const Item& item : this->items) {
    const auto* frees = std::get_if<GraphNode::Frees>(&item.node->work);
    if (frees != nullptr && lasting.erase(frees->memory) == 0) outside_frees.push_back(item.node);
  }
  lasting_allocations.assign(lasting.begin(), lasting.end());
}

UseIndex::UseIndex(std::shared_ptr<const GraphContents> contents) : contents_(std::move(contents)) {
  absl::flat_hash_set<Address> own;
  for (const GraphMemory::Reservation& memory : AllocatedBy(*contents_)) own.insert(memory->base);
  for (const GraphContents::Item& item : contents_->items) {
    if (item.is_device_updatable) continue;
    for (const MemoryUse& use : item.node->uses) {
      const Allocation& allocation = use.watch->allocation;
      if (allocation.kind == MemoryKind::kGraph && own.contains(allocation.base)) continue;
      entries_[use.watch].push_back({&item, &use});
    }
  }
}

std::vector<StaleUse> UseIndex::FindStale(const AddressSpace& memory) {
  std::vector<std::pair<AllocationWatch, Entry>> moved;
  std::vector<std::pair<Entry, FreedAllocation>> stale;
  for (auto& group : entries_) {
    const WatchedAllocation& watched = *group.first;
    if (!watched.is_gone.load(std::memory_order_acquire)) continue;
    std::erase_if(group.second, [&](const Entry& entry) {
      const MemoryUse& use = *entry.use;
      // A cache hands the address to whichever tensor comes next, so that one is no successor.
      if (watched.allocation.is_tensor) {
        stale.emplace_back(entry, FreedAllocation{watched.allocation, watched.release});
        return false;
      }
      AllocationWatch successor = memory.table().WatchAt(use.address);
      if (successor == nullptr && use.way == MemoryUse::Way::kArgument) {
        const std::optional<Allocation> mapping = memory.FindMappingPastSparseBase(use.address);
        if (mapping) successor = memory.table().WatchAt(mapping->base);
      }
      if (successor != nullptr) {
        moved.emplace_back(std::move(successor), entry);
        return true;
      }
      const bool was_there = watched.allocation.Contains(use.address);
      if (const auto freed = ConfirmGone(use.address, was_there ? watched : *use.watch, memory)) {
        stale.emplace_back(entry, *freed);
      }
      return false;
    });
  }
  if (!moved.empty()) {
    absl::erase_if(entries_, [](const auto& group) { return group.second.empty(); });
    for (const auto& [watch, entry] : moved) entries_[watch].push_back(entry);
  }
  std::ranges::sort(stale, {},
                    [](const auto& found) { return std::pair(found.first.item, found.first.use); });
  std::vector<StaleUse> uses;
  uses.reserve(stale.size());
  for (const auto& [entry, freed] : stale) uses.push_back({*entry.item, *entry.use, freed});
  return uses;
}

}  // namespace cuvet
