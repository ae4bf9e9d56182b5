#include "core/state/handle_table.h"

namespace cuvet {

Allocation AsAllocation(const Handle& array) {
  return {.id = array.id,
          .base = array.value,
          .size = array.shape.bytes(),
          .context = array.context.id,
          .allocated_at = array.created_at,
          .device = static_cast<int16_t>(array.context.device),
          .kind = MemoryKind::kArray};
}

void HandleTable::Add(Handle handle) {
  const WriteLock lock(mutex_);
  handle.id = ++last_id_;
  handles_[handle.value] = handle;
  cache_.Invalidate();
}

void HandleTable::Destroy(Address value, uint64_t id, const Release& release) {
  const WriteLock lock(mutex_);
  const auto entry = handles_.find(value);
  if (entry != handles_.end() && entry->second.id == id) Retire(entry->second, release);
  TrimHistory();
}

void HandleTable::DestroyContext(ContextId context, const Release& release) {
  const WriteLock lock(mutex_);
  for (auto& [value, handle] : handles_) {
    if (handle.context.id == context) Retire(handle, release);
  }
  TrimHistory();
}

void HandleTable::Retire(Handle& handle, const Release& release) {
  if (handle.destroyed) return;
  handle.destroyed = release;
  destroyed_order_.emplace_back(handle.value, handle.id);
  cache_.Invalidate();
}

void HandleTable::TrimHistory() {
  for (; destroyed_order_.size() > kDestroyedHistory; destroyed_order_.pop_front()) {
    const auto [value, id] = destroyed_order_.front();
    const auto entry = handles_.find(value);
    if (entry != handles_.end() && entry->second.id == id) handles_.erase(entry);
  }
}

Handle HandleTable::FindUncached(Address value) const {
  const ReadLock lock(mutex_);
  const auto entry = handles_.find(value);
  return entry != handles_.end() ? entry->second : Handle{.value = value};
}

void HandleTable::ForEach(absl::FunctionRef<void(const Handle&)> visit) const {
  const ReadLock lock(mutex_);
  for (const auto& [value, handle] : handles_) visit(handle);
}

}  // namespace cuvet
