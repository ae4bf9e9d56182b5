#include "core/checks/guard/pending_frees.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace cuvet {
namespace {

constexpr std::chrono::seconds kPendingFreeTimeout(2);
constexpr std::chrono::microseconds kPauseBetweenTries(100);

}  // namespace

void PendingFrees::Add(BlockTable::Entry entry, CUevent done, const Call& free) {
  const std::lock_guard lock(mutex_);
  by_stream_[free.stream].push_back({std::move(entry), done, free.context.id});
  has_any_ = true;
}

bool PendingFrees::Release(PendingFree& pending, const Call* call) {
  if (ending_.contains(pending.context)) return false;
  if (pending.done != nullptr) {
    if (driver_.IsPending(pending.done)) return false;
    driver_.DestroyEvent(std::exchange(pending.done, nullptr));
  }
  const BlockTable::Entry& entry = pending.entry;
  if (!inspector_.InspectFreed(entry, call)) return false;
  blocks_.Remove(entry.block);
  entry.heap->ReleaseBesideWork(entry.block.user.start);
  return true;
}

void PendingFrees::ReleaseLocked(const Call* call) {
  for (auto& [stream, queue] : by_stream_) {
    while (!queue.empty() && Release(queue.front(), call)) queue.pop_front();
  }
  absl::erase_if(by_stream_, [](const auto& item) { return item.second.empty(); });
  has_any_ = !by_stream_.empty();
}

void PendingFrees::ReleaseFinished(const Call* call) {
  if (!has_any_.load(std::memory_order_relaxed)) return;
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) ReleaseLocked(call);
}

bool PendingFrees::AwaitAllOf(const GuardedHeap& heap, const Call& call) {
  const auto has_one = [&](const auto& item) {
    return std::ranges::any_of(
        item.second, [&](const PendingFree& pending) { return pending.entry.heap.get() == &heap; });
  };
  const auto deadline = std::chrono::steady_clock::now() + kPendingFreeTimeout;
  bool had_any = false;
  while (std::chrono::steady_clock::now() < deadline) {
    {
      const std::lock_guard lock(mutex_);
      if (std::ranges::none_of(by_stream_, has_one)) break;
      had_any = true;
      ReleaseLocked(&call);
    }
    std::this_thread::sleep_for(kPauseBetweenTries);
  }
  return had_any;
}

void PendingFrees::BeforeEndOf(ContextId context) {
  const std::lock_guard lock(mutex_);
  ending_.insert(context);
}

void PendingFrees::AfterEndOf(ContextId context, bool has_ended, const GuardedHeap* ended) {
  const std::lock_guard lock(mutex_);
  ending_.erase(context);
  if (!has_ended) return;
  for (auto& [stream, queue] : by_stream_) {
    for (PendingFree& pending : queue) {
      if (pending.context == context) pending.done = nullptr;
    }
    std::erase_if(queue, [&](const PendingFree& left) { return left.entry.heap.get() == ended; });
  }
}

}  // namespace cuvet
