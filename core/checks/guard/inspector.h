#ifndef CUVET_CORE_CHECKS_GUARD_INSPECTOR_H_
#define CUVET_CORE_CHECKS_GUARD_INSPECTOR_H_

#include <chrono>
#include <mutex>
#include <span>

#include "core/checks/guard/block_table.h"
#include "core/report/sink.h"
#include "core/state/state.h"

namespace cuvet {

// Decides when canaries are read, and reports those that are damaged. In each method, `call` is the
// program's call in progress, if any.
class Inspector {
 public:
  Inspector(BlockTable& blocks, const State& state, Sink& sink)
      : blocks_(blocks), state_(state), sink_(sink) {}

  // Reads the blocks that launches were given. `is_rationed` limits that to a share of run time.
  void AfterWait(const Completion& completion, const Call& call, bool is_rationed);
  // Reads the launch's blocks if it or an earlier launch on them is watched, so that damage can be
  // traced to one launch. Skipped unless the stream becomes idle soon.
  void BeforeLaunch(const Launch& launch, const Call& call);
  // Reads a block that the table has marked as freed. False if it cannot be read now.
  bool InspectFreed(const BlockTable::Entry& entry, const Call* call);
  // Reads all blocks of `heap`. A null `heap` means every heap.
  void Sweep(const GuardedHeap* heap, const Call* call);

  void Report(const Damage& damage, Exposure exposure, const Call* call);

 private:
  using Clock = std::chrono::steady_clock;

  void Inspect(std::vector<BlockTable::Entry> entries, const Completion& completion,
               const Call* call);
  void InspectBatch(std::span<const BlockTable::Entry> batch, const Completion& completion,
                    const Call* call);

  BlockTable& blocks_;
  const State& state_;
  Sink& sink_;

  std::mutex rationing_;
  Clock::time_point paid_until_ = Clock::time_point::min();
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_GUARD_INSPECTOR_H_
