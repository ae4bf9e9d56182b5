#ifndef CUVET_CORE_CHECKS_GUARD_GUARD_CHECK_H_
#define CUVET_CORE_CHECKS_GUARD_GUARD_CHECK_H_

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "core/checks/check.h"
#include "core/checks/guard/block_table.h"
#include "core/checks/guard/inspector.h"
#include "core/checks/guard/pending_frees.h"
#include "core/operations/memory_query.h"

namespace cuvet {

// guard=1: serves plain device allocations from guarded memory, so that overruns are caught. It
// answers frees, queries and copies on that memory as the driver would for its own.
class GuardCheck {
 public:
  static bool IsOn(const Options& options) { return options.guard; }
  explicit GuardCheck(const CheckContext& context);

  Answer Intercept(const Allocate& allocate, const Call& call);
  void Intercept(const CreatePhysical&, const Call& call) { pending_frees_.ReleaseFinished(&call); }
  Answer Intercept(const Free& free, const Call& call);
  Answer Intercept(const MemoryQuery& query, const Call& call);
  void Intercept(const Launch& launch, const Call& call);
  Answer Intercept(const Copy& copy, const Call&) { return RefuseIf(IsOutOfBounds(copy)); }
  Answer Intercept(const Fill& fill, const Call&) { return RefuseIf(IsOutOfBounds(fill)); }
  Answer Intercept(const Batch<Copy>& batch, const Call&);
  Answer Intercept(const SetNode& set, const Call& call);
  void Intercept(const Capture&, const Call&) { has_captured_ = true; }
  void Intercept(const EndContext& end, const Call& call);

  void Observe(const Allocate& allocate, const Call& call);
  void Observe(const MemoryQuery& query, const Call&);
  void Observe(const Launch& launch, const Call& call);
  void Observe(const Batch<Launch>& batch, const Call& call);
  void Observe(const LaunchGraph&, const Call& call);
  void Observe(const Wait& wait, const Call& call);
  void Observe(const Copy& copy, const Call& call);
  void Observe(const Fill& fill, const Call& call);
  void Observe(const SetNode& set, const Call& call);
  void Observe(const PeerAccess& access, const Call& call);
  void Observe(const EndContext& end, const Call& call);

  void OnExit(ExitStage stage);

 private:
  static Answer RefuseIf(bool is_wrong) {
    return is_wrong ? Answer(CUDA_ERROR_INVALID_VALUE) : std::nullopt;
  }

  // Whether the access leaves a block's user range. The driver cannot tell, so cuvet refuses it.
  bool IsOutOfBounds(const Copy& copy) const;
  bool IsOutOfBounds(const Fill& fill) const { return IsOutOfBounds(fill.dst, fill.InBytes()); }
  bool IsOutOfBounds(const Operand& operand, const Extent& extent) const;

  // The driver does not support SYNC_MEMOPS on mapped pages, so these two emulate it.
  bool HasSyncMemops(Address address) const;
  void FinishSynchronousCall(const Operation& operation, std::initializer_list<Operand> operands,
                             const Call& call);
  // Stores a pointer attribute of a guarded block. Returns false if the driver must answer too.
  bool AnswerAttribute(CUpointer_attribute attribute, void* place,
                       const BlockTable::Entry& entry) const;

  void AfterLaunch(const Call& call);
  Status WaitBeforeFree(const Free& free, const Call& call, GuardedHeap& heap);
  Answer RefuseIpc(const Block& block, const Call& call);

  // Returns the context's heap, or null. It is created on first use if `handle` is given.
  std::shared_ptr<GuardedHeap> HeapOf(Context context, CUcontext handle = nullptr);

  GuardDriver& driver_;
  const State& state_;
  const CallCounts& calls_;
  const GuardedHeap::Settings settings_;
  Sink& sink_;
  Quarantine quarantine_{driver_};
  BlockTable blocks_{quarantine_};
  Inspector inspector_{blocks_, state_, sink_};
  PendingFrees pending_frees_{driver_, blocks_, inspector_};

  // Never cleared: another thread may begin the next capture at any moment.
  std::atomic<bool> has_captured_ = false;
  std::atomic<uint64_t> allocations_ = 0;
  std::atomic<uint64_t> fenced_ = 0;
  std::atomic<uint64_t> padded_ = 0;

  std::mutex mutex_;
  absl::flat_hash_map<ContextId, std::shared_ptr<GuardedHeap>> heaps_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_GUARD_GUARD_CHECK_H_
