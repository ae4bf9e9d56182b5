#ifndef CUVET_CORE_FAULT_FAULT_WATCH_H_
#define CUVET_CORE_FAULT_FAULT_WATCH_H_

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "core/fault/postmortem.h"
#include "core/report/finding.h"
#include "core/state/state.h"

namespace cuvet {

// Reports each fault once, before any thread receives its error, and undoes what core dumps do to
// that error: the wait that should fail succeeds, and an assertion loses its code.
class FaultWatch {
 public:
  // `postmortem` may be null.
  FaultWatch(const State& state, Postmortem* postmortem, std::function<void(const Finding&)> report)
      : state_(state), postmortem_(postmortem), report_(std::move(report)) {}

  bool doubts_waits() const {
    return postmortem_ != nullptr && postmortem_->is_armed() &&
           expects_dumps_.load(std::memory_order_relaxed);
  }
  // For when no dump can come any more.
  void StopDoubting() { expects_dumps_ = false; }

  // For a call that waited and succeeded: returns the error that it owes the program, if any. Where
  // a fault cannot be ruled out, it clears the call's start, so that it finishes no launch.
  Status Confirm(Context context, const Wait& wait, Call& call);

  // For a call that failed with a sticky error: returns the one that the program should get.
  Status OnStickyError(Context context, const Call& call, Status status);

  // Exiting or destroying a context as a dump starts crashes or hangs the driver. So these let any
  // dump run its course.
  void SettleBeforeExit();
  void SettleBefore(const EndContext& end, Context context);

  // For a fault that the driver will never deliver.
  void ReportUndelivered(std::string_view why);

  // Without a context, whether any has.
  bool HasFaulted(std::optional<ContextId> context) const;
  uint64_t later_failures() const { return later_failures_; }

 private:
  using Clock = std::chrono::steady_clock;

  struct LastWait {
    ContextId context = ContextId::kNone;
    StreamId stream = StreamId::kNone;
    Ticks started = 0;
  };

  bool PassesMark(Context context, bool is_query, bool may_be_frequent);
  bool MayBeRunning(Context context) const;
  Context Current() const;
  // Whether the GPU is running on, so that no dump can be under way.
  bool IsUndisturbed(Clock::duration patience);
  void Settle();
  void AwaitWritersRest();
  // `call` is the one that will return the error, if any.
  void AwaitDump(const Call* call);
  void Report(Context context, Status status, const CoreDump* dump,
              const std::optional<Trace>& noticed);
  DriverRemarks ReadRemarks();
  bool SharesEarlierFault(Context context) const;
  Status AsEchoOfLatestFault(Status status) const;
  Status KnownError(Context context) const;
  std::string NameGpu(int device) const;

  const State& state_;
  Postmortem* const postmortem_;
  const std::function<void(const Finding&)> report_;

  // Held while a finding is written, which so holds up every thread that meets the fault.
  mutable std::mutex mutex_;
  absl::flat_hash_map<ContextId, Status> errors_;
  Status latest_error_ = CUDA_SUCCESS;
  std::atomic<Ticks> first_fault_ = 0;
  // How many contexts have faulted with dumps on, and how many had when the writer last rested.
  std::atomic<uint64_t> dumped_faults_ = 0;
  std::atomic<uint64_t> rested_faults_ = 0;
  std::atomic<uint64_t> later_failures_ = 0;

  std::mutex marking_;
  Clock::time_point marks_paid_until_ = Clock::time_point::min();

  PerThread<LastWait> last_waits_;  // That were confirmed.
  std::atomic<bool> expects_dumps_ = true;
};

}  // namespace cuvet

#endif  // CUVET_CORE_FAULT_FAULT_WATCH_H_
