#include "core/checks/guard/block_table.h"

#include <algorithm>

namespace cuvet {
namespace {

constexpr size_t kMostLatelyRemoved = 64;
constexpr int kFirstWatches = 8;
constexpr int kWatchesOfASuspect = 4096;

Exposure ExposureTo(const Call& call) {
  return {call.context.id, call.stream, call.started, Now()};
}

}  // namespace

void Exposure::Add(const Exposure& later) {
  if (later.first == 0) return;
  if (first == 0) {
    *this = later;
    return;
  }
  if (stream != later.stream || context != later.context) stream = StreamId::kNone;
  context = later.context;
  is_watched |= later.is_watched;
  first = std::min(first, later.first);
  last = std::max(last, later.last);
}

void BlockTable::Add(const Block& block, std::shared_ptr<GuardedHeap> heap) {
  const std::lock_guard lock(mutex_);
  entries_[block.reserved.end() - 1] = {block, std::move(heap)};
  if (!block.has_canaries()) return;
  with_canaries_[block.backing.end() - 1] = {block.user.start,
                                             block.backing.end() - block.user.start};
  has_canaries_ = true;
}

void BlockTable::ForgetCanaries(const Block& block) {
  exposed_.erase(block.user.start);
  with_canaries_.erase(block.backing.end() - 1);
  has_canaries_ = !with_canaries_.empty();
}

std::optional<BlockTable::Entry> BlockTable::MarkFreed(Address user_start) {
  const std::lock_guard lock(mutex_);
  const Entry* found = Containing(user_start);
  if (found == nullptr || found->block.user.start != user_start) return std::nullopt;
  Entry entry = WithExposure(*found);
  entries_[entry.block.reserved.end() - 1].block = {.reserved = entry.block.reserved};
  ForgetCanaries(entry.block);
  if (entry.block.is_fenced()) lately_removed_.push_front(entry.block);
  if (lately_removed_.size() > kMostLatelyRemoved) lately_removed_.pop_back();
  return entry;
}

void BlockTable::Remove(const Block& block) {
  const std::lock_guard lock(mutex_);
  entries_.erase(block.reserved.end() - 1);
}

void BlockTable::RemoveAllOf(const GuardedHeap& heap) {
  const std::lock_guard lock(mutex_);
  absl::erase_if(entries_, [&](const auto& item) {
    if (item.second.heap.get() != &heap) return false;
    ForgetCanaries(item.second.block);
    return true;
  });
}

const BlockTable::Entry* BlockTable::Containing(Address address) const {
  const auto next = entries_.lower_bound(address);
  return next != entries_.end() && next->second.block.reserved.Contains(address) ? &next->second
                                                                                 : nullptr;
}

BlockTable::Entry BlockTable::WithExposure(const Entry& entry) const {
  Entry copy = entry;
  const auto exposed = exposed_.find(entry.block.user.start);
  if (exposed != exposed_.end()) copy.exposure = exposed->second;
  copy.exposure.Add(replays_);
  return copy;
}

std::optional<BlockTable::Entry> BlockTable::Find(Address address) const {
  {
    const std::lock_guard lock(mutex_);
    if (const Entry* entry = Containing(address)) return WithExposure(*entry);
  }
  return quarantine_.Has(address) ? std::optional(Entry{}) : std::nullopt;
}

std::optional<Allocation> BlockTable::Describe(Address address) const {
  const std::optional<Entry> entry = Find(address);
  if (!entry) return std::nullopt;
  const AddressRange user = entry->block.user;
  if (!user.Contains(address)) return Allocation{};
  return Allocation{
      .base = user.start, .size = user.size, .device = static_cast<int16_t>(entry->heap->device())};
}

std::optional<Address> BlockTable::FencedStartNear(Address address) const {
  const std::lock_guard lock(mutex_);
  if (const Entry* entry = Containing(address); entry != nullptr && entry->block.user.size != 0) {
    return entry->block.is_fenced() ? std::optional(entry->block.user.start) : std::nullopt;
  }
  for (const Block& block : lately_removed_) {
    if (block.reserved.Contains(address)) return block.user.start;
  }
  return std::nullopt;
}

template <typename Visit>
void BlockTable::ForEachGiven(const Launch& launch, const Kernel& kernel, Visit visit) const {
  for (const ArgumentWord& word : kernel.words) {
    const Address address = word.ReadFrom(launch);
    const auto next = with_canaries_.lower_bound(address);
    if (next != with_canaries_.end() && next->second.Contains(address)) visit(next->second.start);
  }
}

int& BlockTable::WatchesLeft(KernelId kernel) {
  return watches_left_.try_emplace(kernel, kFirstWatches).first->second;
}

void BlockTable::WatchLonger(KernelId kernel) {
  const std::lock_guard lock(mutex_);
  WatchesLeft(kernel) = kWatchesOfASuspect;
}

std::vector<BlockTable::Entry> BlockTable::DueBefore(const Launch& launch, const Call& call) {
  std::vector<Entry> due;
  const std::lock_guard lock(mutex_);
  ForEachGiven(launch, *call.kernel, [&](Address start) {
    const auto exposed = exposed_.find(start);
    if (exposed == exposed_.end() || exposed->second.stream != call.stream) return;
    if (!exposed->second.is_watched && WatchesLeft(call.kernel->id) == 0) return;
    const auto is_it = [&](const Entry& entry) { return entry.block.user.start == start; };
    if (std::ranges::none_of(due, is_it)) due.push_back(WithExposure(*Containing(start)));
    // Cleared so that a stream that stays busy does not delay every later launch.
    exposed->second.is_watched = false;
  });
  return due;
}

void BlockTable::Expose(const Launch& launch, const Call& call) {
  if (!has_canaries_.load(std::memory_order_relaxed)) return;
  Exposure exposure;
  const std::lock_guard lock(mutex_);
  ForEachGiven(launch, *call.kernel, [&](Address start) {
    if (exposure.first == 0) {
      exposure = ExposureTo(call);
      int& watches = WatchesLeft(call.kernel->id);
      exposure.is_watched = watches > 0;
      watches = std::max(watches - 1, 0);
      has_exposure_.store(true, std::memory_order_relaxed);
    }
    exposed_[start].Add(exposure);
  });
}

void BlockTable::ExposeToGraph(const Call& call) {
  if (!has_canaries_.load(std::memory_order_relaxed)) return;
  const std::lock_guard lock(mutex_);
  replays_.Add(ExposureTo(call));
  has_exposure_.store(true, std::memory_order_relaxed);
}

void BlockTable::SpreadReplays() {
  if (replays_.first == 0) return;
  for (const auto& [last_byte, range] : with_canaries_) exposed_[range.start].Add(replays_);
  replays_ = {};
}

std::vector<BlockTable::Entry> BlockTable::Due(const Completion& completion, size_t most) {
  const std::lock_guard lock(mutex_);
  SpreadReplays();
  has_exposure_.store(!exposed_.empty(), std::memory_order_relaxed);
  std::vector<std::pair<Ticks, Address>> due;
  for (const auto& [start, exposure] : exposed_) {
    if (exposure.inspected < exposure.last || completion.Covers(exposure)) {
      due.emplace_back(std::max(exposure.first, exposure.inspected), start);
    }
  }
  std::ranges::sort(due);
  due.resize(std::min(due.size(), most));
  std::vector<Entry> entries;
  entries.reserve(due.size());
  for (const auto& [since, start] : due) entries.push_back(WithExposure(*Containing(start)));
  return entries;
}

std::vector<BlockTable::Entry> BlockTable::WithCanaries(const GuardedHeap* heap) {
  const std::lock_guard lock(mutex_);
  std::vector<Entry> entries;
  for (const auto& [last_byte, entry] : entries_) {
    if (!entry.block.has_canaries() || (heap != nullptr && entry.heap.get() != heap)) continue;
    entries.push_back(WithExposure(entry));
  }
  return entries;
}

void BlockTable::MarkInspected(Address user_start, Ticks time, const Completion& completion) {
  const std::lock_guard lock(mutex_);
  const auto exposed = exposed_.find(user_start);
  if (exposed == exposed_.end()) return;
  if (completion.Covers(exposed->second)) {
    exposed_.erase(exposed);
  } else {
    exposed->second.inspected = time;
  }
}

}  // namespace cuvet
