#ifndef CUVET_CORE_CHECKS_ORDER_ORDER_CHECK_H_
#define CUVET_CORE_CHECKS_ORDER_ORDER_CHECK_H_

#include <mutex>

#include "absl/container/btree_map.h"
#include "core/checks/check.h"
#include "core/checks/order/access_table.h"
#include "core/checks/order/host_watch.h"
#include "core/operations/library_call.h"

namespace cuvet {

// stream_order=1: finds accesses to the same memory from streams that nothing orders.
class OrderCheck {
 public:
  static bool IsOn(const Options& options) { return options.stream_order; }
  explicit OrderCheck(const CheckContext& context) : state_(context.state), sink_(context.sink) {}

  // These calls are recorded before they run, as another thread may act on their outcome at once.
  void Intercept(const Free& free, Call& call);
  void Intercept(const Signal& signal, const Call& call);
  void Intercept(const Wait& wait, const Call& call);
  void Intercept(const RecordEvent& record, const Call& call);
  void Intercept(const EndContext&, const Call&) { host_.Clear(); }
  // A library may wait for its own work, so its accesses are added before that work.
  void Validate(const LibraryCall& library, const Call& call, Findings& findings);
  Answer OnHostAccess(const HostAccess& access, Call& call);

  template <typename Op>
  [[gnu::noinline]] void Observe(const Op& operation, Call& call) {
    if constexpr (requires { Follow(operation, call); }) {
      std::unique_lock lock(mutex_);
      call_ = &call;
      trace_ = TraceId::kNone;
      Follow(operation, call);
      ReleaseHostMemory();
      if (found_.empty()) return;
      Findings findings = std::exchange(found_, {});
      lock.unlock();
      sink_.Report(std::move(findings), call);
    }
  }
  void Observe(const Operation& operation, Call& call);

 private:
  using Queue = HappensBefore::Queue;

  // A live stream-ordered allocation, as from cudaMallocAsync.
  struct Pooled {
    Address base = 0;
    HappensBefore::Point allocated;
    std::vector<MemoryAccess> uses;  // The latest use on each stream.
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
  void Follow(const Capture& capture, const Call& call);
  void Follow(const DestroyExecutable& destroy, const Call& call);
  void Follow(const SetNode& set, const Call& call);
  void Follow(const CreateHandle& create, const Call& call);
  void Follow(const DestroyHandle& destroy, const Call& call);
  void Follow(const EndContext& end, const Call& call);

  Queue QueueOf(const Operation& operation, const Call& call) const;
  // Enqueues the call's work and returns a template for its accesses. Empty if captured or gated.
  std::optional<MemoryAccess> Enqueue(const Operation& operation, const Call& call);
  void AddAccesses(const Copy& copy, const MemoryAccess& work);
  void AddAccesses(const Fill& fill, const MemoryAccess& work);
  void AddAccesses(const Launch& launch, const Kernel& kernel, MemoryAccess work);
  void AddTensorAccesses(const Launch& launch, const Kernel& kernel, MemoryAccess work);
  void AddSpan(const Operand& operand, const Extent& extent, bool writes, MemoryAccess access);
  void AddSpan(MemoryAccess& access);
  // Sets the access's tensor, or clears it and returns false.
  bool FindTensor(MemoryAccess& access) const;
  // An array or a symbol is taken to be on the device of the call that is being observed.
  CachedRegion MemoryOf(const Operand& side) const;
  void WatchHostSide(const Copy& copy, MemoryAccess work);
  // The queue's latest work may set a flag at `address`. If the host can see that, it may learn
  // that earlier copies have finished, so their watch ends.
  void AllowForFlag(Address address, Queue queue);
  // Ends the watch of pinned memory whose copies are known to have finished.
  void ReleaseHostMemory();
  void AddToTable(MemoryAccess& access);
  void AddToPool(MemoryAccess& access);
  // Whether SYNC_MEMOPS, of this memory or of the context, makes a synchronous call wait.
  bool HasSyncMemops(const Operand& operand) const;
  void EndSynchronousCall(Queue queue, bool has_waited);
  MaybeFinding FollowFree(const Free& free, const Call& call);
  bool HasFound(Rule rule) const { return std::ranges::count(found_, rule, &Finding::rule) != 0; }
  TraceId CurrentTrace();
  bool IsEndPointer(const ArgumentWord& word, const Launch& launch, const Kernel& kernel) const;
  void FollowFlag(const Signal& signal, Queue queue);
  void FinishEvent(CUevent event);
  bool IsOpaque(uint64_t event) const { return event == 0 || shared_events_.contains(event); }

  State& state_;
  Sink& sink_;
  std::mutex mutex_;
  HappensBefore order_;
  AccessTable accesses_{order_};
  HostWatch host_;
  uint64_t finishes_released_ = 0;
  // By thread, the depth of its NCCL groups, and the accesses that wait for the outermost to end.
  absl::flat_hash_map<size_t, std::pair<int, std::vector<MemoryAccess>>> groups_;
  absl::btree_map<Address, Pooled> pooled_;  // By last byte.
  absl::flat_hash_set<uint64_t> shared_events_;
  absl::flat_hash_set<size_t> threads_with_synchronous_calls_;
  // By flag address: the value of a write that no wait has matched, or nullopt for a lone wait.
  absl::flat_hash_map<Address, std::optional<uint64_t>> flags_;
  // Whether any graph may wait for, or signal, something outside itself.
  bool graphs_have_edges_ = false;
  // The call being observed, and its trace. The trace is lazy, as most launches add no access.
  const Call* call_ = nullptr;
  TraceId trace_ = TraceId::kNone;
  Findings found_;  // At most one of each rule.
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_ORDER_ORDER_CHECK_H_
