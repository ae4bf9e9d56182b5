#ifndef CUVET_CORE_GUARD_GUARD_H_
#define CUVET_CORE_GUARD_GUARD_H_

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "core/guard/block_table.h"
#include "core/guard/departures.h"
#include "core/guard/inspector.h"
#include "core/guard/memory_query.h"
#include "core/report/record.h"
#include "core/state/state.h"

namespace cuvet {

// guard=1: serves the driver's plain device allocations from guarded memory, and answers for that
// memory as the driver would for its own.
class Guard {
 public:
  // The status of a call that was dealt with here. Empty if it is for the driver.
  using Outcome = std::optional<Status>;

  Guard(GuardDriver& driver, const State& state, Heap::Settings settings,
        const std::function<void(const Finding&)>& report)
      : driver_(driver),
        state_(state),
        settings_(settings),
        report_(report),
        inspector_(blocks_, state, report) {}

  // Just before the real call. Here and below, other operations are of no concern.
  Outcome Perform(const Allocate& allocate, const Call& call);
  Outcome Perform(const CreatePhysical&, const Call& call);
  Outcome Perform(const Free& free, const Call& call);
  Outcome Perform(const MemoryQuery& query, const Call& call);
  Outcome Perform(const Launch& launch, const Call& call);
  Outcome Perform(const Copy& copy, const Call&) { return RefuseIf(Strays(copy)); }
  Outcome Perform(const Fill& fill, const Call&) { return RefuseIf(Strays(fill)); }
  Outcome Perform(const Batch<Copy>& batch, const Call&);
  Outcome Perform(const SetNode& set, const Call& call);
  Outcome Perform(const Capture&, const Call&);
  Outcome Perform(const EndContext& end, const Call& call);

  // After a call has succeeded, and before the state records it.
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

  void AfterBlockingLaunch(const Call& call);
  void BeforeExit();

  const Disguise& disguise() const { return blocks_; }
  GuardCounts counts() const;

 private:
  static Outcome RefuseIf(bool is_wrong) {
    return is_wrong ? Outcome(CUDA_ERROR_INVALID_VALUE) : std::nullopt;
  }

  // Whether it leaves the program's part of a block, which the driver would no longer notice.
  bool Strays(const Copy& copy) const;
  bool Strays(const Fill& fill) const;
  bool Strays(const Operand& operand, const Extent& extent) const;

  // The driver has no SYNC_MEMOPS for mapped pages, so these stand in for it.
  bool HasSyncMemops(Address address) const;
  void FinishSynchronousCall(const Operation& operation, std::initializer_list<Operand> operands,
                             const Call& call);
  // False if the driver is to answer too.
  bool AnswerAttribute(CUpointer_attribute attribute, void* place,
                       const BlockTable::Entry& entry) const;

  Status WaitBeforeFree(const Free& free, const Call& call, Heap& heap);
  Outcome RefuseIpc(const Block& block, const Call& call);

  // Made on first use, if `handle` is given.
  std::shared_ptr<Heap> HeapOf(Context context, CUcontext handle = nullptr);

  GuardDriver& driver_;
  const State& state_;
  const Heap::Settings settings_;
  const std::function<void(const Finding&)> report_;
  Quarantine quarantine_{driver_};
  BlockTable blocks_{quarantine_};
  Inspector inspector_;
  Departures departures_{driver_, blocks_, inspector_};

  // Never cleared: another thread may begin the next capture at any moment.
  std::atomic<bool> has_captured_ = false;
  std::atomic<uint64_t> allocations_ = 0;
  std::atomic<uint64_t> fenced_ = 0;
  std::atomic<uint64_t> padded_ = 0;

  std::mutex mutex_;
  absl::flat_hash_map<ContextId, std::shared_ptr<Heap>> heaps_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_GUARD_GUARD_H_
