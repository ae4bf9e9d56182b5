#include "core/checks/guard/heap.h"

#include <algorithm>
#include <thread>

#include "core/base/per_thread.h"

namespace cuvet {
namespace {

// Timeouts. This one is short, as the program's running work may be stalling the canary stream.
constexpr std::chrono::milliseconds kTimeoutBesideWork(20);
// At a free the program's work has finished, but other processes may share the GPU.
constexpr std::chrono::seconds kTimeoutAtFree(1);
constexpr std::chrono::milliseconds kTimeoutAtLaunch(2);

// Larger pages are not kept as spares: a program that frees much memory may need it back.
constexpr size_t kLargestSpare = 64 << 20;
constexpr size_t kBudgetPerSpareByte = 4;
// Fenced blocks leave 1/8 of the budget to padded ones, which guard more allocations per byte.
constexpr size_t kBudgetPerPaddingByte = 8;

// What the driver takes for an allocation: large ones get whole blocks.
size_t Footprint(size_t bytes) {
  return RoundUpTo(IsLarge(bytes) ? kBlockBytes : kGuardAlignment, bytes);
}

}  // namespace

bool GuardedHeap::Open() {
  if (canaries_) return true;
  const auto channel = driver_.OpenChannel(Canaries::kBufferBytes);
  if (!channel) return false;
  canaries_.emplace(driver_, *channel);
  if (settings_.uses_pages) granularity_ = driver_.Granularity(device_);
  return true;
}

std::optional<Block> GuardedHeap::Allocate(size_t bytes) {
  const std::lock_guard lock(mutex_);
  std::optional<Block> block;
  is_out_of_memory_ = false;
  driver_.Within(context_, [&] {
    // Undoing an allocation would wait for the program's work, so check first that canaries work.
    if (!Open() || !canaries_->IsReady()) return;
    if (granularity_ != 0) block = Fence(bytes);
    if (!block) block = Pad(bytes);
    if (!block) block = PlaceBare(bytes);
  });
  if (!block) {
    DropSpares(0);  // The driver's own allocation, which comes next, may need the memory.
    return std::nullopt;
  }
  live_extra_bytes_ += block->extra_bytes;
  blocks_[block->user.start] = *block;
  return block;
}

Pages GuardedHeap::TakeSpare(SpareKey wanted) {
  auto spare = spares_.find(wanted);
  if (spare == spares_.end()) spare = spares_.lower_bound({wanted.first, 0});
  if (spare == spares_.end() || spare->first.first != wanted.first) return 0;
  spare_bytes_ -= wanted.first;
  return spares_.extract(spare).mapped();
}

std::optional<Block> GuardedHeap::MapBetweenFences(size_t bytes, Pages pages) {
  Block block{.pages = pages != 0 ? pages : driver_.CreatePages(bytes, device_)};
  if (block.pages == 0) {
    is_out_of_memory_ = true;
    DropSpares(0);
    return std::nullopt;
  }
  const size_t reserved = bytes + 2 * granularity_;
  block.reserved = {quarantine_.Reserve(reserved, granularity_), reserved};
  block.backing = {block.reserved.start + granularity_, bytes};
  if (block.reserved.start != 0 && MapPages(block)) return block;
  if (block.reserved.start != 0) quarantine_.Add(block.reserved);
  driver_.DestroyPages(block.pages);
  return std::nullopt;
}

std::optional<Block> GuardedHeap::Fence(size_t bytes) {
  const size_t mapped = RoundUpTo(granularity_, bytes);
  const size_t extra_bytes = mapped - std::min(mapped, Footprint(bytes));
  const size_t limit = settings_.budget_bytes - settings_.budget_bytes / kBudgetPerPaddingByte;
  if (extra_bytes != 0 && live_extra_bytes_ + extra_bytes > limit) return std::nullopt;

  const bool has_canaries_in_place = spares_.contains({mapped, bytes});
  const Pages spare = TakeSpare({mapped, bytes});
  MakeRoom(extra_bytes);
  std::optional<Block> block = MapBetweenFences(mapped, spare);
  if (!block) return std::nullopt;
  block->extra_bytes = extra_bytes;
  block->user = {block->backing.end() - RoundUpTo(AlignmentOf(bytes), bytes), bytes};
  const bool needs_canaries = block->has_canaries() && !has_canaries_in_place;
  return needs_canaries ? WithCanaries(*block) : block;
}

std::optional<Block> GuardedHeap::WithCanaries(const Block& block) {
  if (canaries_->Write(block, kTimeoutBesideWork)) return block;
  canaries_->Drain();
  Discard(block, std::nullopt);
  return std::nullopt;
}

bool GuardedHeap::MapPages(const Block& block) {
  const auto [start, size] = block.backing;
  if (!driver_.Map(start, size, block.pages)) return false;
  bool is_open = driver_.SetAccess(start, size, device_, true);
  const std::lock_guard lock(peers_mutex_);
  for (const auto& [peer, device] : peers_) is_open &= driver_.SetAccess(start, size, device, true);
  if (!is_open) driver_.Unmap(start, size);
  return is_open;
}

Address GuardedHeap::TakeFromSharedPage(size_t bytes) {
  if (bytes > granularity_) return 0;
  if (const Address start = shared_pages_.Take(bytes)) return start;
  const std::optional<Block> page = MapBetweenFences(granularity_, TakeSpare({granularity_, 0}));
  if (!page) return 0;
  shared_pages_.Add(*page);
  return shared_pages_.Take(bytes);
}

void GuardedHeap::Discard(const Block& block, std::optional<CUstream> stream,
                          bool has_intact_canaries) {
  if (block.is_fenced()) return RetirePages(block, has_intact_canaries);
  if (!block.is_in_shared_page) return driver_.Free(block.reserved.start, stream);
  if (const std::optional<Block> page = shared_pages_.Return(block.reserved)) RetirePages(*page);
}

std::optional<Block> GuardedHeap::Pad(size_t bytes) {
  // IPC opens at the start of the driver's allocation, so guard_pages=0 puts no canary before it.
  const size_t before = settings_.uses_pages ? AlignmentOf(bytes) : 0;
  const size_t padded = before + RoundUpTo(kGuardAlignment, bytes + kLeastPadding);
  Block block{.extra_bytes = Footprint(padded) - Footprint(bytes)};
  if (!MakeRoom(block.extra_bytes)) return std::nullopt;
  Address start = IsLarge(bytes) ? 0 : TakeFromSharedPage(padded);
  block.is_in_shared_page = start != 0;
  if (start == 0) start = driver_.Allocate(padded);
  is_out_of_memory_ = start == 0;
  if (start == 0) return std::nullopt;
  block.reserved = block.backing = {start, padded};
  block.user = {start + before, bytes};
  return WithCanaries(block);
}

std::optional<Block> GuardedHeap::PlaceBare(size_t bytes) {
  const size_t rounded = RoundUpTo(kGuardAlignment, bytes);
  const Address start = IsLarge(bytes) ? 0 : TakeFromSharedPage(rounded);
  if (start == 0) return std::nullopt;
  return Block{.user = {start, bytes},
               .backing = {start, bytes},
               .reserved = {start, rounded},
               .is_in_shared_page = true};
}

bool GuardedHeap::MakeRoom(size_t bytes) {
  if (live_extra_bytes_ + bytes > settings_.budget_bytes) return false;
  DropSpares(settings_.budget_bytes - live_extra_bytes_ - bytes);
  return true;
}

void GuardedHeap::DropSpares(size_t bytes_to_keep) {
  while (spare_bytes_ > bytes_to_keep) {
    const auto largest = spares_.extract(std::prev(spares_.end()));
    spare_bytes_ -= largest.key().first;
    driver_.DestroyPages(largest.mapped());
  }
}

bool GuardedHeap::WaitUntilIdle(CUstream stream) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  bool is_idle = false;
  if (lock && canaries_) {
    driver_.Within(context_,
                   [&] { is_idle = canaries_->Poll(stream, kTimeoutAtLaunch) == CUDA_SUCCESS; });
  }
  return is_idle;
}

void GuardedHeap::NoteSynchronousCall(CUstream stream) {
  CUevent event = driver_.MarkEndOf(stream);
  if (event == nullptr) return;
  {
    const std::lock_guard lock(events_mutex_);
    std::swap(event, after_synchronous_call_[ThreadIndex()]);
  }
  if (event != nullptr) driver_.DestroyEvent(event);
}

absl::flat_hash_map<size_t, CUevent> GuardedHeap::TakeEvents() {
  const std::lock_guard lock(events_mutex_);
  return std::exchange(after_synchronous_call_, {});
}

void GuardedHeap::AwaitSynchronousCalls() {
  for (const auto& [thread, done] : TakeEvents()) {
    while (driver_.IsPending(done)) std::this_thread::yield();
    driver_.DestroyEvent(done);
  }
}

std::optional<Block> GuardedHeap::Take(Address user_start) {
  const auto entry = blocks_.extract(user_start);
  if (!entry) return std::nullopt;
  live_extra_bytes_ -= entry.mapped().extra_bytes;
  return entry.mapped();
}

void GuardedHeap::ReleaseBesideWork(Address user_start) {
  const std::lock_guard lock(mutex_);
  const std::optional<Block> block = Take(user_start);
  if (!block) return;
  driver_.Within(context_, [&] { Discard(*block, canaries_->stream()); });
}

std::vector<Damage> GuardedHeap::Release(Address user_start) {
  const std::lock_guard lock(mutex_);
  const std::optional<Block> taken = Take(user_start);
  if (!taken) return {};
  const Block& block = *taken;
  std::optional<std::vector<Damage>> damages;
  driver_.Within(context_, [&] {
    if (block.has_canaries()) {
      // If the first read timed out, a second succeeds once the stream has drained.
      for (int attempt = 0; attempt < 2 && !damages; ++attempt) {
        damages = canaries_->Inspect({&block, 1}, kTimeoutAtFree);
        canaries_->Drain();
      }
    }
    Discard(block, std::nullopt, damages && damages->empty());
  });
  return damages.value_or(std::vector<Damage>());
}

void GuardedHeap::RetirePages(const Block& block, bool has_intact_canaries) {
  const size_t mapped = block.backing.size;
  const bool is_unmapped = driver_.Unmap(block.backing.start, mapped);
  if (is_unmapped) quarantine_.Add(block.reserved);
  const size_t most_spare_bytes = std::min(settings_.budget_bytes / kBudgetPerSpareByte,
                                           settings_.budget_bytes - live_extra_bytes_);
  if (!is_unmapped || mapped > std::min(kLargestSpare, most_spare_bytes)) {
    return driver_.DestroyPages(block.pages);
  }
  DropSpares(most_spare_bytes - mapped);
  spares_.emplace(SpareKey{mapped, has_intact_canaries ? block.user.size : 0}, block.pages);
  spare_bytes_ += mapped;
}

std::optional<std::vector<Damage>> GuardedHeap::Inspect(std::span<const Address> user_starts) {
  // Do not wait for the lock: its holder may be inside a call that waits for the GPU.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || !canaries_) return std::nullopt;
  std::vector<Block> blocks;
  for (const Address start : user_starts) {
    if (const auto live = blocks_.find(start); live != blocks_.end())
      blocks.push_back(live->second);
  }
  std::optional<std::vector<Damage>> damages;
  driver_.Within(context_, [&] { damages = canaries_->Inspect(blocks, kTimeoutBesideWork); });
  return damages;
}

void GuardedHeap::SetPeer(CUcontext peer, int device, bool is_allowed) {
  if (device == device_) return;
  const std::lock_guard lock(mutex_);
  const std::lock_guard peers_lock(peers_mutex_);
  const bool was_peer = peers_.erase(peer) != 0;
  // Access is granted per device, so it must stay while any context on that device is a peer.
  const bool is_shared =
      std::ranges::any_of(peers_, [&](const auto& other) { return other.second == device; });
  if (is_allowed) peers_[peer] = device;
  if (is_shared || was_peer == is_allowed) return;
  driver_.Within(context_, [&] {
    for (const auto& [start, block] : blocks_) {
      if (!block.is_fenced()) continue;
      driver_.SetAccess(block.backing.start, block.backing.size, device, is_allowed);
    }
    for (const auto& [start, page] : shared_pages_.pages()) {
      driver_.SetAccess(start, page.backing.size, device, is_allowed);
    }
  });
}

std::vector<CUcontext> GuardedHeap::Users() {
  const std::lock_guard lock(peers_mutex_);
  std::vector<CUcontext> users = {context_};
  for (const auto& [peer, device] : peers_) users.push_back(peer);
  return users;
}

void GuardedHeap::ReleaseAfterContext() {
  const std::lock_guard lock(mutex_);
  for (const auto& [start, block] : std::exchange(blocks_, {})) {
    if (block.is_fenced()) RetirePages(block);
  }
  for (const auto& [start, page] : shared_pages_.pages()) RetirePages(page);
  shared_pages_ = {};
  TakeEvents();  // The events were destroyed with the context.
  DropSpares(0);
  live_extra_bytes_ = 0;
  canaries_.reset();
}

size_t GuardedHeap::extra_bytes() {
  const std::lock_guard lock(mutex_);
  return live_extra_bytes_ + spare_bytes_;
}

}  // namespace cuvet
