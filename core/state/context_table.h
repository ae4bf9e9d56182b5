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

// Tracks the live contexts and their peer access. A context that cuCtxCreate did not make is taken
// to be its device's primary context, or a green context within that one.
class ContextTable {
 public:
  explicit ContextTable(Driver& driver) : driver_(driver) {}

  [[gnu::always_inline]] Context Find(CUcontext handle) const {
    const Context cached =
        cache_.Get(reinterpret_cast<Address>(handle), [&] { return FindUncached(handle); });
    if (cached.id == ContextId::kNone && handle != nullptr) [[unlikely]] {
      return FindRevived(handle);
    }
    return cached;
  }
  Context Primary(int device) const;

  // All live contexts, except green ones.
  std::vector<Context> All() const;

  void AddCreated(CUcontext handle, int device);
  // The result's id is kNone if cuCtxCreate did not make `handle`.
  Context FindCreated(CUcontext handle) const;
  void Remove(Context context);

  void Attach(ContextId context);
  // Drops a reference that Attach took. Returns false if there is none: the context then ends.
  bool Detach(ContextId context);

  void AddGreen(CUgreenCtx handle, int device);
  void AddHandleOfGreen(CUcontext handle, CUgreenCtx green);
  // Takes a CUgreenCtx or a CUcontext. The result's id is kNone if cuvet did not see the green
  // context being created.
  Context FindGreen(const void* handle) const;
  void RemoveGreen(GreenId green);

  // Records that a fault has killed the context. Returns false if that was already known.
  bool MarkFaulted(ContextId context);
  // Given no context, whether any context has faulted.
  bool HasFaulted(std::optional<ContextId> context) const;

  void SetPeerAccess(ContextId from, int device, bool enabled);
  bool HasPeerAccess(ContextId from, int device) const;

 private:
  Context FindUncached(CUcontext handle) const;
  // Retries a failed lookup: a reset primary context keeps its handle and can restart unseen.
  Context FindRevived(CUcontext handle) const;

  Driver& driver_;
  ReadMostlyMutex mutex_;
  absl::flat_hash_map<CUcontext, Context> created_;
  mutable absl::flat_hash_map<int, ContextId> primary_;
  absl::flat_hash_map<ContextId, int> attachments_;
  absl::flat_hash_set<ContextId> faulted_;
  // Keyed by CUgreenCtx and by CUcontext. The primary's id is left out, as a reset changes it.
  absl::flat_hash_map<const void*, Context> greens_;
  uint16_t last_green_ = 0;
  absl::flat_hash_set<std::pair<ContextId, int>> peers_;
  mutable uint32_t last_id_ = 0;
  mutable ThreadCache<Context, 64> cache_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_CONTEXT_TABLE_H_
