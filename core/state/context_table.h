#ifndef CUVET_CORE_STATE_CONTEXT_TABLE_H_
#define CUVET_CORE_STATE_CONTEXT_TABLE_H_

#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/base/read_mostly_mutex.h"
#include "core/base/thread_cache.h"
#include "core/state/driver.h"

namespace cuvet {

// The live contexts, and the devices that each has been given access to. A context that cuCtxCreate
// did not make is its device's primary one, or a green context within that one.
class ContextTable {
 public:
  explicit ContextTable(Driver& driver) : driver_(driver) {}

  Context Find(CUcontext handle) const {
    const Context cached =
        cache_.Get(reinterpret_cast<Address>(handle), [&] { return FindUncached(handle); });
    return cached.id != ContextId::kNone || handle == nullptr ? cached : FindRevived(handle);
  }
  Context Primary(int device) const;

  // All that are alive, without their green contexts.
  std::vector<Context> All() const;

  void AddCreated(CUcontext handle, int device);
  // None if cuCtxCreate did not make `handle`.
  Context FindCreated(CUcontext handle) const;
  void Remove(Context context);

  void Attach(ContextId context);
  // Gives back a reference that Attach took. False if there is none, so that the context ends.
  bool Detach(ContextId context);

  void AddGreen(CUgreenCtx handle, int device);
  void AddHandleOfGreen(CUcontext handle, CUgreenCtx green);
  // None if cuvet did not see it being made.
  Context FindGreen(CUgreenCtx handle) const;
  void RemoveGreen(GreenId green);

  // Notes that a fault has killed the context. False if that was known.
  bool MarkFaulted(ContextId context);
  // Without a context, whether any has.
  bool HasFaulted(std::optional<ContextId> context) const;

  void SetPeerAccess(ContextId from, int device, bool enabled);
  bool HasPeerAccess(ContextId from, int device) const;

 private:
  Context FindUncached(CUcontext handle) const;
  Context FindGreenByAnyHandle(const void* handle) const;
  // A primary context keeps its handle through a reset, and comes back unannounced.
  Context FindRevived(CUcontext handle) const;

  Driver& driver_;
  ReadMostlyMutex mutex_;
  absl::flat_hash_map<CUcontext, Context> created_;
  mutable absl::flat_hash_map<int, ContextId> primary_;
  absl::flat_hash_map<ContextId, int> attachments_;
  absl::flat_hash_set<ContextId> faulted_;
  // By either kind of handle. The primary context's id is left out, as a reset changes it.
  absl::flat_hash_map<const void*, Context> greens_;
  uint16_t last_green_ = 0;
  absl::flat_hash_set<std::pair<ContextId, int>> peers_;
  mutable uint32_t last_id_ = 0;
  mutable ThreadCache<Context, 64> cache_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_CONTEXT_TABLE_H_
