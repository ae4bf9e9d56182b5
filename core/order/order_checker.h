#ifndef CUVET_CORE_ORDER_ORDER_CHECKER_H_
#define CUVET_CORE_ORDER_ORDER_CHECKER_H_

#include <mutex>

#include "absl/container/btree_map.h"
#include "core/order/access_table.h"
#include "core/rules/rules.h"

namespace cuvet {

// What stream_order=1 adds: follows the driver's calls, and finds work that nothing orders.
class OrderChecker {
 public:
  explicit OrderChecker(State& state) : state_(state) {}

  // Once the call is made, another thread may act on its outcome before it is recorded.
  template <typename Op>
  static constexpr bool kIsSeenBefore = std::is_same_v<Op, Free> || std::is_same_v<Op, Signal> ||
                                        std::is_same_v<Op, Wait> || std::is_same_v<Op, RecordEvent>;
  Verdict Before(const Free& free, const Call& call);
  Verdict Before(const Signal& signal, const Call& call);
  Verdict Before(const Wait& wait, const Call& call);
  Verdict Before(const RecordEvent& record, const Call& call);

  // For a call that has succeeded, once the state has recorded it.
  template <typename Op>
  [[gnu::noinline]] Verdict After(const Op& operation, const Call& call) {
    if constexpr (requires { Follow(operation, call); }) {
      const std::lock_guard lock(mutex_);
      call_ = &call;
      trace_ = TraceId::kNone;
      Follow(operation, call);
      return std::exchange(verdict_, std::nullopt);
    }
    return std::nullopt;
  }
  Verdict After(const Operation& operation, const Call& call);

 private:
  using Queue = HappensBefore::Queue;

  // Stream-ordered memory.
  struct Pooled {
    Address base = 0;
    HappensBefore::Point allocated;
    std::vector<MemoryAccess> uses;  // The latest on each stream.
  };

  void Follow(const Copy& copy, const Call& call);
  void Follow(const Fill& fill, const Call& call);
  void Follow(const Prefetch& prefetch, const Call& call);
  void Follow(const Launch& launch, const Call& call);
  void Follow(const LaunchGraph& replay, const Call& call);
  void Follow(const Batch<Copy>& batch, const Call& call);
  void Follow(const Allocate& allocate, const Call& call);
  void Follow(const PointerQuery& query, const Call& call);
  void Follow(const Wait& wait, const Call& call);
  void Follow(const AwaitEvent& await, const Call& call);
  void Follow(const DestroyExecutable& destroy, const Call& call);
  void Follow(const SetNode& set, const Call& call);
  void Follow(const CreateHandle& create, const Call& call);
  void Follow(const DestroyHandle& destroy, const Call& call);
  void Follow(const EndContext& end, const Call& call);

  Queue QueueOf(const Operation& operation, const Call& call) const;
  // What all accesses of the call's work have in common. Empty if they are not to be judged.
  std::optional<MemoryAccess> Enqueue(const Operation& operation, const Call& call);
  void AddAccesses(const Copy& copy, const MemoryAccess& work);
  void AddAccesses(const Fill& fill, const MemoryAccess& work);
  void AddAccesses(const Launch& launch, const Kernel& kernel, MemoryAccess work);
  void AddSpan(const Operand& operand, const Extent& extent, bool writes, MemoryAccess access);
  void AddToTable(MemoryAccess& access);
  void AddToPool(MemoryAccess& access);
  // Whether SYNC_MEMOPS, of this memory or of the context, makes a synchronous call wait.
  bool HasSyncMemops(const Operand& operand) const;
  void EndSynchronousCall(Queue queue, bool has_waited);
  TraceId TraceInHand();
  bool IsEndPointer(const ArgumentWord& word, const Launch& launch, const Kernel& kernel) const;
  void FollowFlag(const Signal& signal, Queue queue);
  void FinishEvent(CUevent event);
  bool IsOpaque(uint64_t event) const { return event == 0 || shared_events_.contains(event); }

  State& state_;
  std::mutex mutex_;
  HappensBefore order_;
  AccessTable accesses_{order_};
  absl::btree_map<Address, Pooled> pooled_;  // By last byte.
  absl::flat_hash_set<uint64_t> shared_events_;
  absl::flat_hash_set<size_t> threads_with_synchronous_calls_;
  // Of each flag: the value of a write that no wait has met, or nothing for such a wait.
  absl::flat_hash_map<Address, std::optional<uint64_t>> flags_;
  // Whether any graph may wait for, or signal, something outside itself.
  bool graphs_have_edges_ = false;
  // Of the call in hand. Most launches add no access, and so need no trace.
  const Call* call_ = nullptr;
  TraceId trace_ = TraceId::kNone;
  Verdict verdict_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_ORDER_ORDER_CHECKER_H_
