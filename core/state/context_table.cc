#include "core/state/context_table.h"

#include <algorithm>

namespace cuvet {

Context ContextTable::FindUncached(CUcontext handle) const {
  if (handle == nullptr) return {};
  if (const Context created = FindCreated(handle); created.id != ContextId::kNone) return created;
  if (const Context green = FindGreen(handle); green.id != ContextId::kNone) return green;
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

std::vector<Context> ContextTable::All() const {
  const ReadLock lock(mutex_);
  std::vector<Context> all;
  all.reserve(created_.size() + primary_.size());
  for (const auto& [handle, context] : created_) all.push_back(context);
  for (const auto& [device, id] : primary_) all.push_back({id, device});
  return all;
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
  attachments_.erase(context.id);
  const bool was_primary =
      absl::erase_if(primary_, [&](const auto& entry) { return entry.second == context.id; }) != 0;
  // Access to a device is nearly always access to its primary context, and ends with that.
  const int lost_device = was_primary ? context.device : kUnknownDevice;
  absl::erase_if(peers_, [&](const auto& peer) {
    return peer.first == context.id || peer.second == lost_device;
  });
  cache_.Invalidate();
}

void ContextTable::Attach(ContextId context) {
  const WriteLock lock(mutex_);
  ++attachments_[context];
}

bool ContextTable::Detach(ContextId context) {
  const WriteLock lock(mutex_);
  const auto entry = attachments_.find(context);
  if (entry == attachments_.end()) return false;
  if (--entry->second == 0) attachments_.erase(entry);
  return true;
}

void ContextTable::AddGreen(CUgreenCtx handle, int device) {
  const WriteLock lock(mutex_);
  const auto is_taken = [&](const auto& entry) {
    return entry.second.green == GreenId{last_green_};
  };
  do {
    ++last_green_;
  } while (last_green_ == 0 || std::ranges::any_of(greens_, is_taken));
  greens_[handle] = {.device = device, .green = GreenId{last_green_}};
  cache_.Invalidate();
}

void ContextTable::AddHandleOfGreen(CUcontext handle, CUgreenCtx green) {
  const WriteLock lock(mutex_);
  const auto entry = greens_.find(green);
  if (entry == greens_.end()) return;
  const Context context = entry->second;
  greens_[handle] = context;
  cache_.Invalidate();
}

Context ContextTable::FindGreen(const void* handle) const {
  Context context;
  {
    const ReadLock lock(mutex_);
    const auto entry = greens_.find(handle);
    if (entry == greens_.end()) return {};
    context = entry->second;
  }
  context.id = Primary(context.device).id;
  return context;
}

void ContextTable::RemoveGreen(GreenId green) {
  const WriteLock lock(mutex_);
  absl::erase_if(greens_, [&](const auto& entry) { return entry.second.green == green; });
  cache_.Invalidate();
}

bool ContextTable::MarkFaulted(ContextId context) {
  const WriteLock lock(mutex_);
  return faulted_.insert(context).second;
}

bool ContextTable::HasFaulted(std::optional<ContextId> context) const {
  const ReadLock lock(mutex_);
  return context ? faulted_.contains(*context) : !faulted_.empty();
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
