#include "core/state/memory/tensor_table.h"

#include <algorithm>
#include <span>
#include <utility>

namespace cuvet {

Allocation Tensor::Within(const Allocation& block) const {
  return {.id = made,
          .base = base,
          .size = size,
          .context = block.context,
          .allocated_at = made_at,
          .device = block.device,
          .kind = block.kind == MemoryKind::kMapping ? MemoryKind::kDevice : block.kind,
          .is_device_mapped = block.is_device_mapped,
          .is_tensor = true,
          .is_rounded = !is_exact};
}

[[gnu::hot]] TensorTable::Entry* TensorTable::StartingAt(Address base) const {
  Entry*& recent = recent_[SlotOf(base)];
  if (recent != nullptr && recent->tensor.base == base) [[likely]] {
    return recent;
  }
  const auto entry = entries_.find(base);
  return entry != entries_.end() ? recent = entry->second.get() : nullptr;
}

TensorTable::Entries::const_iterator TensorTable::FirstEndingAfter(Address address) const {
  const auto next = entries_.upper_bound(address);
  const bool is_inside =
      next != entries_.begin() && std::prev(next)->second->tensor.end() > address;
  return is_inside ? std::prev(next) : next;
}

[[gnu::hot]] void TensorTable::Enqueue(const Tensor& change) {
  queue_[queued_++] = change;
  // A replay reads only the watches' generation, so that must be up to date.
  if (queued_ == std::size(queue_) || has_watches_) [[unlikely]] {
    ApplyChanges();
  }
}

[[gnu::hot]] void TensorTable::Add(const Tensor& tensor) {
  const std::lock_guard lock(mutex_);
  may_have_any_.store(true, std::memory_order_relaxed);
  Enqueue(tensor);
}

[[gnu::hot]] void TensorTable::Free(Address base, Ticks time, TraceId trace) {
  const std::lock_guard lock(mutex_);
  Enqueue({.base = base, .freed = time, .freed_at = trace});
}

void TensorTable::ApplyChanges() const {
  const std::span changes(queue_, std::exchange(queued_, 0));
  for (const Tensor& change : changes) __builtin_prefetch(&recent_[SlotOf(change.base)]);
  for (const Tensor& change : changes) {
    const auto entry = reinterpret_cast<Address>(recent_[SlotOf(change.base)]);
    __builtin_prefetch(reinterpret_cast<const void*>(entry));
    __builtin_prefetch(reinterpret_cast<const void*>(entry + offsetof(Entry, room)));
  }
  for (Tensor& change : changes) {
    if (change.size == 0) {
      ApplyFree(change);
    } else if (Entry* entry = StartingAt(change.base);
               entry != nullptr && change.size <= entry->room && !entry->tensor.is_live()) {
      change.predecessor_freed_at = entry->tensor.freed_at;
      entry->tensor = change;
    } else {
      Insert(change);
    }
  }
}

void TensorTable::Insert(Tensor& tensor) const {
  auto next = FirstEndingAfter(tensor.base);
  while (next != entries_.end() && next->first < tensor.end()) {
    tensor.predecessor_freed_at = next->second->tensor.freed_at;
    next = Erase(next);
  }
  if (next != entries_.begin()) {
    Entry& previous = *std::prev(next)->second;
    previous.room = std::min(previous.room, tensor.base - previous.tensor.base);
  }
  const size_t room = (next != entries_.end() ? next->first : UINTPTR_MAX) - tensor.base;
  recent_[SlotOf(tensor.base)] =
      entries_.emplace_hint(next, tensor.base, std::make_unique<Entry>(tensor, room))->second.get();
}

TensorTable::Entries::const_iterator TensorTable::Erase(Entries::const_iterator entry) const {
  EndWatch(entry->second->tensor);
  if (Entry*& recent = recent_[SlotOf(entry->first)]; recent == entry->second.get())
    recent = nullptr;
  return entries_.erase(entry);
}

void TensorTable::SetExactSize(Address base, size_t size) {
  const std::lock_guard lock(mutex_);
  ApplyChanges();
  Entry* entry = StartingAt(base);
  if (entry == nullptr || size == 0 || size > entry->tensor.size) return;
  entry->tensor.size = size;
  entry->tensor.is_exact = true;
}

void TensorTable::ApplyFree(const Tensor& change) const {
  Entry* entry = StartingAt(change.base);
  if (entry == nullptr || !entry->tensor.is_live()) return;
  entry->tensor.freed = change.freed;
  entry->tensor.freed_at = change.freed_at;
  EndWatch(entry->tensor);
}

void TensorTable::EndWatch(const Tensor& tensor) const {
  if (!has_watches_) return;
  const auto watch = watches_.extract(tensor.base);
  has_watches_ = !watches_.empty();
  const std::shared_ptr<WatchedAllocation> watched = watch ? watch.mapped().lock() : nullptr;
  if (watched == nullptr) return;
  watched->release = {.time = tensor.freed, .at = tensor.freed_at};
  watched->is_gone = true;
  ++watch_generation_;
}

void TensorTable::RemoveOverlapping(Address base, size_t size) {
  if (!may_have_any()) return;
  const std::lock_guard lock(mutex_);
  ApplyChanges();
  auto entry = FirstEndingAfter(base);
  while (entry != entries_.end() && entry->first < base + size) entry = Erase(entry);
}

[[gnu::hot]] std::optional<Tensor> TensorTable::Search(Address address) const {
  const std::lock_guard lock(mutex_);
  ApplyChanges();
  Entry* entry = recent_[SlotOf(address)];
  if (entry == nullptr || entry->tensor.base != address) {
    const auto found = FirstEndingAfter(address);
    if (found == entries_.end() || found->first > address) return std::nullopt;
    entry = found->second.get();
  }
  entry->tensor.is_in_graph_pool |= IsInGraphTreesLocked(entry->tensor.made_at);
  return entry->tensor;
}

void TensorTable::ForEachIn(Address base, size_t size,
                            absl::FunctionRef<void(const Tensor&)> visit) const {
  const std::lock_guard lock(mutex_);
  ApplyChanges();
  for (auto entry = FirstEndingAfter(base); entry != entries_.end() && entry->first < base + size;
       ++entry) {
    visit(entry->second->tensor);
  }
}

bool TensorTable::IsInGraphTrees(TraceId trace) const {
  const std::lock_guard lock(mutex_);
  return IsInGraphTreesLocked(trace);
}

[[gnu::hot]] bool TensorTable::IsInGraphTreesLocked(TraceId id) const {
  const auto index = static_cast<size_t>(id);
  if (index >= is_in_graph_trees_.size()) is_in_graph_trees_.resize(index + 1);
  std::optional<bool>& known = is_in_graph_trees_[index];
  if (!known) [[unlikely]] {
    const Trace trace = traces_.Find(id);
    // A full depot keeps no frames, and then any stack may be such a one.
    known = (trace.pcs.empty() && trace.python.empty() && trace.backward == nullptr) ||
            std::ranges::any_of(trace.python, [](const PythonFrame* frame) {
              return frame->file.ends_with("/_inductor/cudagraph_trees.py");
            });
  }
  return *known;
}

AllocationWatch TensorTable::Watch(const Allocation& tensor) const {
  const std::lock_guard lock(mutex_);
  ApplyChanges();
  const Entry* entry = StartingAt(tensor.base);
  if (entry == nullptr || !entry->tensor.is_live()) return nullptr;
  has_watches_ = true;
  std::weak_ptr<WatchedAllocation>& known = watches_[tensor.base];
  std::shared_ptr<WatchedAllocation> watch = known.lock();
  if (watch == nullptr) known = watch = std::make_shared<WatchedAllocation>(tensor);
  return watch;
}

}  // namespace cuvet
