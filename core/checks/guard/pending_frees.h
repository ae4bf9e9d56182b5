#ifndef CUVET_CORE_CHECKS_GUARD_PENDING_FREES_H_
#define CUVET_CORE_CHECKS_GUARD_PENDING_FREES_H_

#include <atomic>
#include <deque>
#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/checks/guard/inspector.h"

namespace cuvet {

// Holds blocks that were freed in stream order, which stay mapped until the work before the free is
// done. In each method, `call` is the program's call in progress, if any.
class PendingFrees {
 public:
  PendingFrees(GuardDriver& driver, BlockTable& blocks, Inspector& inspector)
      : driver_(driver), blocks_(blocks), inspector_(inspector) {}

  // Takes ownership of `done`, an event recorded on the free's stream and in its context.
  void Add(BlockTable::Entry entry, CUevent done, const Call& free);

  void ReleaseFinished(const Call* call);
  // Waits for the heap's pending frees, with a timeout: their work may be waiting for this thread.
  // Returns whether the heap had any.
  bool AwaitAllOf(const GuardedHeap& heap, const Call& call);

  // Bracket a call that may end the context, so that its events are not used. `ended` is its heap.
  void BeforeEndOf(ContextId context);
  void AfterEndOf(ContextId context, bool has_ended, const GuardedHeap* ended);

 private:
  struct PendingFree {
    BlockTable::Entry entry;
    CUevent done = nullptr;  // Null once the work is known to be done.
    ContextId context = ContextId::kNone;
  };

  void ReleaseLocked(const Call* call);
  bool Release(PendingFree& pending, const Call* call);

  GuardDriver& driver_;
  BlockTable& blocks_;
  Inspector& inspector_;

  std::atomic<bool> has_any_ = false;
  std::mutex mutex_;
  absl::flat_hash_map<StreamId, std::deque<PendingFree>> by_stream_;
  absl::flat_hash_set<ContextId> ending_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_GUARD_PENDING_FREES_H_
