#ifndef CUVET_CORE_STATE_MEMORY_TENSOR_TABLE_H_
#define CUVET_CORE_STATE_MEMORY_TENSOR_TABLE_H_

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "core/base/spin_lock.h"
#include "core/base/thread_cache.h"
#include "core/state/memory/allocation_table.h"

namespace cuvet {

enum class Framework : uint8_t { kTorch, kCupy, kXla };

// A piece of memory that a framework's allocator has carved from one of its blocks. It is a
// tensor's whole storage, which all views of the tensor share.
struct Tensor {
  Address end() const { return base + size; }
  bool is_live() const { return freed == 0; }
  // The tensor as an allocation of the same kind as its block.
  Allocation Within(const Allocation& block) const;

  Address base = 0;
  size_t size = 0;
  Ticks made = 0;  // Also tells it from other tensors that have had its address.
  Ticks freed = 0;
  CUstream stream = nullptr;  // If `has_stream`, the one whose cache it comes from.
  TraceId made_at = TraceId::kNone;
  TraceId freed_at = TraceId::kNone;
  TraceId predecessor_freed_at = TraceId::kNone;  // Of the tensor that last had its memory.
  Framework framework = Framework::kTorch;
  bool is_exact = false;  // Otherwise `size` is as the allocator rounded it up.
  bool has_stream = false;
  // Replays use a graph's pool without the allocator's knowing, so such a tensor accuses nobody.
  bool is_in_graph_pool = false;
};

// Tracks the live tensors, and each freed one until its memory is used again.
//
// A framework evicts the table from the CPU caches between operations. So changes are only queued,
// and applied in a batch, whose misses overlap, when the queue is full or the table is read.
// Most reads only ask whether an operand fits its live tensor, which is answered without that.
class TensorTable {
 public:
  explicit TensorTable(const TraceDepot& traces) : traces_(traces) {}

  // Replaces any tensors that it overlaps.
  [[gnu::always_inline]] void Add(const Tensor& tensor) {
    const std::lock_guard lock(mutex_);
    may_have_any_.store(true, std::memory_order_relaxed);
    LiveAt(tensor.base) = {tensor.base, tensor.end()};
    Enqueue(tensor);
  }
  void SetExactSize(Address base, size_t size);
  [[gnu::always_inline]] void Free(Address base, Ticks time, TraceId trace) {
    const std::lock_guard lock(mutex_);
    LiveAt(base) = {};
    Enqueue({.base = base, .freed = time, .freed_at = trace});
    if (has_watches_) [[unlikely]] {
      ApplyIfWatched(base);
    }
  }

  // Forgets the tensors in memory that the framework has given back to CUDA.
  void RemoveOverlapping(Address base, size_t size);

  bool may_have_any() const { return may_have_any_.load(std::memory_order_relaxed); }
  // The live or freed tensor that has the address.
  std::optional<Tensor> Find(Address address) const {
    return may_have_any() ? Search(address) : std::nullopt;
  }
  // Whether no tensor speaks against an access to [begin, end).
  bool Allows(Address begin, Address end) const {
    return !may_have_any() || IsInLiveTensor(begin, end) || SearchAllows(begin, end);
  }
  // Visits the tensors that have a byte in the range, in order, under the table's lock.
  void ForEachIn(Address base, size_t size, absl::FunctionRef<void(const Tensor&)> visit) const;

  // Whether the stack is inside torch.compile's CUDA graphs, which allocate from a graph's pool
  // outside captures too, and check their inputs' addresses before each replay.
  bool IsInGraphTrees(TraceId trace) const;

  // These are as AllocationTable's. `tensor` is the result of Tensor::Within.
  AllocationWatch Watch(const Allocation& tensor) const;
  uint64_t watch_generation() const { return watch_generation_.load(std::memory_order_acquire); }

 private:
  struct Entry {
    Tensor tensor;
    size_t room = 0;  // No other entry starts within this many bytes of its base.
  };
  using Entries = absl::btree_map<Address, std::unique_ptr<Entry>>;

  struct Range {
    Address base = 0;
    Address end = 0;
  };
  static constexpr size_t kSlots = 1 << 13;

  // False if that is not known, as for any address but a tensor's base.
  bool IsInLiveTensor(Address begin, Address end) const {
    const std::lock_guard lock(mutex_);
    return LiveAt(begin).base == begin && end <= LiveAt(begin).end;
  }
  bool SearchAllows(Address begin, Address end) const;

  std::optional<Tensor> Search(Address address) const;
  // These require `mutex_` to be held.
  Range& LiveAt(Address base) const { return live_[SlotOf<kSlots>(base)]; }
  Entry*& RecentAt(Address base) const { return recent_[SlotOf<kSlots>(base)]; }
  [[gnu::always_inline]] void Enqueue(const Tensor& change) {
    queue_[queued_++] = change;
    if (queued_ == std::size(queue_)) [[unlikely]] {
      ApplyChanges();
    }
  }
  void ApplyIfWatched(Address base) const;
  void ApplyChanges() const;
  void Amend(const Tensor& change) const;
  Entry* StartingAt(Address base) const;
  Entries::const_iterator FirstEndingAfter(Address address) const;
  void Insert(Tensor& tensor) const;
  Entries::const_iterator Erase(Entries::const_iterator entry) const;
  void EndWatch(const Tensor& tensor) const;
  bool IsInGraphTreesLocked(TraceId trace) const;

  alignas(kCacheLineBytes) mutable SpinLock mutex_;
  std::atomic<bool> may_have_any_ = false;
  mutable bool has_watches_ = false;
  mutable uint32_t queued_ = 0;
  // By base.
  mutable absl::flat_hash_map<Address, std::weak_ptr<WatchedAllocation>> watches_;
  mutable Entries entries_;
  mutable std::atomic<uint64_t> watch_generation_ = 0;
  const TraceDepot& traces_;
  mutable std::vector<std::optional<bool>> is_in_graph_trees_;  // By TraceId.
  // A loop gets the same addresses again and again, and finds their entries here without the tree.
  mutable Entry* recent_[kSlots] = {};
  // Some of the live tensors. An allocation or a free changes these at once.
  mutable Range live_[kSlots];
  // New tensors. Those without `made` amend an existing one: they free it, or give its exact size.
  alignas(kCacheLineBytes) mutable Tensor queue_[128];
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_MEMORY_TENSOR_TABLE_H_
