#include "core/state/context_table.h"

namespace cuvet {

Context ContextTable::FindUncached(CUcontext handle) const {
  if (handle == nullptr) return {};
  if (const Context created = FindCreated(handle); created.id != ContextId::kNone) return created;
  const std::optional<int> device = driver_.DeviceOf(handle);
  return device ? Primary(*device) : Context{};
}

Context ContextTable::FindRevived(CUcontext handle) const {
  const Context context = FindUncached(handle);
  if (context.id != ContextId::kNone) cache_.Invalidate();
  return context;
}

Context ContextTable::Primary(int device) const {
  {
    const ReadLock lock(mutex_);
    if (const auto known = primary_.find(device); known != primary_.end()) {
      return {known->second, device};
    }
  }
  const WriteLock lock(mutex_);
  ContextId& id = primary_[device];
  if (id == ContextId::kNone) id = ContextId{++last_id_};
  return {id, device};
}

void ContextTable::AddCreated(CUcontext handle, int device) {
  const WriteLock lock(mutex_);
  created_[handle] = {ContextId{++last_id_}, device};
  cache_.Invalidate();
}

Context ContextTable::FindCreated(CUcontext handle) const {
  const ReadLock lock(mutex_);
  const auto entry = created_.find(handle);
  return entry != created_.end() ? entry->second : Context{};
}

void ContextTable::Remove(Context context) {
  const WriteLock lock(mutex_);
  absl::erase_if(created_, [&](const auto& entry) { return entry.second.id == context.id; });
  const size_t primaries = primary_.size();
  absl::erase_if(primary_, [&](const auto& entry) { return entry.second == context.id; });
  // Access to a device is nearly always access to its primary context, and ends with that.
  const int lost_device = primary_.size() < primaries ? context.device : kUnknownDevice;
  absl::erase_if(peers_, [&](const auto& peer) {
    return peer.first == context.id || peer.second == lost_device;
  });
  cache_.Invalidate();
}

void ContextTable::SetPeerAccess(ContextId from, int device, bool enabled) {
  const WriteLock lock(mutex_);
  if (enabled) {
    peers_.emplace(from, device);
  } else {
    peers_.erase({from, device});
  }
}

bool ContextTable::HasPeerAccess(ContextId from, int device) const {
  const ReadLock lock(mutex_);
  return peers_.contains({from, device});
}

}  // namespace cuvet
