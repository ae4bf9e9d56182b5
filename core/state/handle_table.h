#ifndef CUVET_CORE_STATE_HANDLE_TABLE_H_
#define CUVET_CORE_STATE_HANDLE_TABLE_H_

#include <deque>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "core/base/read_mostly_mutex.h"
#include "core/base/thread_cache.h"
#include "core/operations/operations.h"
#include "core/state/memory/allocation.h"

namespace cuvet {

// A stream, event or array.
struct Handle {
  uint64_t id = 0;  // Zero if cuvet did not see the handle being created.
  Address value = 0;
  Context context;
  TraceId created_at = TraceId::kNone;
  std::optional<Release> destroyed;
  ArrayShape shape;
  bool is_non_blocking = false;  // Streams only.
};

Allocation AsAllocation(const Handle& array);

// Tracks the live handles of one kind, and the most recently destroyed ones. The driver cannot be
// asked whether a handle is valid: it dereferences whatever it is given.
class HandleTable {
 public:
  static constexpr size_t kDestroyedHistory = 1024;

  // Gives `handle` an id.
  void Add(Handle handle);

  // Does nothing if CUDA has reused `value` for a handle with another id.
  void Destroy(Address value, uint64_t id, const Release& release);
  void DestroyContext(ContextId context, const Release& release);

  // The reference lasts until this thread's next Find.
  [[gnu::always_inline]] const Handle& Find(Address value) const {
    return cache_.Get(value, [&] { return FindUncached(value); });
  }

  // `visit` runs under the table's lock.
  void ForEach(absl::FunctionRef<void(const Handle&)> visit) const;

 private:
  Handle FindUncached(Address value) const;
  void Retire(Handle& handle, const Release& release);
  void TrimHistory();

  ReadMostlyMutex mutex_;
  absl::flat_hash_map<Address, Handle> handles_;
  std::deque<std::pair<Address, uint64_t>> destroyed_order_;  // Value and id, oldest first.
  uint64_t last_id_ = 0;
  ThreadCache<Handle, 64> cache_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_HANDLE_TABLE_H_
