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

TensorTable::Entry* TensorTable::StartingAt(Address base) const {
  Entry*& recent = RecentAt(base);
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

// A replay reads only the watches' generation, so that must be up to date.
void TensorTable::ApplyIfWatched(Address base) const {
  if (watches_.contains(base)) ApplyChanges();
}

void TensorTable::ApplyChanges() const {
  const std::span changes(queue_, std::exchange(queued_, 0));
  for (const Tensor& change : changes) __builtin_prefetch(&RecentAt(change.base));
  for (const Tensor& change : changes) {
    const auto entry = reinterpret_cast<Address>(RecentAt(change.base));
    __builtin_prefetch(reinterpret_cast<const void*>(entry));
    __builtin_prefetch(reinterpret_cast<const void*>(entry + offsetof(Entry, room)));
  }
  for (Tensor& change : changes) {
    if (change.made == 0) {
      Amend(change);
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
  RecentAt(tensor.base) =
      entries_.emplace_hint(next, tensor.base, std::make_unique<Entry>(tensor, room))->second.get();
}

TensorTable::Entries::const_iterator TensorTable::Erase(Entries::const_iterator entry) const {
  EndWatch(entry->second->tensor);
  if (entry->second->tensor.is_live()) LiveAt(entry->first) = {};
  if (Entry*& recent = RecentAt(entry->first); recent == entry->second.get()) recent = nullptr;
  return entries_.erase(entry);
}

void TensorTable::SetExactSize(Address base, size_t size) {
  const std::lock_guard lock(mutex_);
  if (size == 0) return;
  if (Range& live = LiveAt(base); live.base == base) live.end = std::min(live.end, base + size);
  Enqueue({.base = base, .size = size});
}

void TensorTable::Amend(const Tensor& change) const {
  Entry* entry = StartingAt(change.base);
  if (entry == nullptr || !entry->tensor.is_live()) return;
  Tensor& tensor = entry->tensor;
  if (!change.is_live()) {
    tensor.freed = change.freed;
    tensor.freed_at = change.freed_at;
    EndWatch(tensor);
  } else if (change.size <= tensor.size) {
    tensor.size = change.size;
    tensor.is_exact = true;
  }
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

std::optional<Tensor> TensorTable::Search(Address address) const {
  const std::lock_guard lock(mutex_);
  ApplyChanges();
  Entry* entry = RecentAt(address);
  if (entry == nullptr || entry->tensor.base != address) {
    const auto found = FirstEndingAfter(address);
    if (found == entries_.end() || found->first > address) return std::nullopt;
    entry = found->second.get();
  }
  entry->tensor.is_in_graph_pool |= IsInGraphTreesLocked(entry->tensor.made_at);
  const Tensor& tensor = entry->tensor;
  if (tensor.is_live()) LiveAt(tensor.base) = {tensor.base, tensor.end()};
  return tensor;
}

bool TensorTable::SearchAllows(Address begin, Address end) const {
  const std::optional<Tensor> tensor = Search(begin);
  return !tensor || tensor->is_in_graph_pool || (tensor->is_live() && end <= tensor->end());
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

bool TensorTable::IsInGraphTreesLocked(TraceId id) const {
  const auto index = static_cast<size_t>(id);
  if (index >= is_in_graph_trees_.size()) is_in_graph_trees_.resize(index + 1);
  std::optional<bool>& known = is_in_graph_trees_[index];
  if (!known) [[unlikely]] {
    known = traces_.Find(id).is_in_graph_trees;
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
