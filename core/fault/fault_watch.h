#ifndef CUVET_CORE_FAULT_FAULT_WATCH_H_
#define CUVET_CORE_FAULT_FAULT_WATCH_H_

#include <atomic>
#include <functional>
#include <mutex>

#include "absl/container/flat_hash_set.h"
#include "core/fault/postmortem.h"
#include "core/progress/tracker.h"
#include "core/report/finding.h"
#include "core/state/state.h"

namespace cuvet {

// Reports each fault once, before any thread receives its error.
class FaultWatch {
 public:
  // Either pointer may be null.
  FaultWatch(const State& state, Postmortem* postmortem, const Tracker* tracker,
             std::function<void(const Finding&)> report)
      : state_(state), postmortem_(postmortem), tracker_(tracker), report_(std::move(report)) {}

  // For a call that failed with a sticky error.
  void OnStickyError(Context context, const Call& call, Status status);

  // For the end of a context or of the process. Reports a fault of the current context that the
  // driver has learnt of, and that no call has returned. It does not wait for one.
  void LookForUnseenFault();

  // Without a context, whether any has.
  bool HasFaulted(std::optional<ContextId> context) const;
  uint64_t later_failures() const { return later_failures_; }

 private:
  Context Current() const;
  void Report(Context context, Status status, const std::optional<Trace>& noticed);
  bool SharesEarlierFault(Context context) const;
  std::string NameGpu(int device) const;

  const State& state_;
  Postmortem* const postmortem_;
  const Tracker* const tracker_;
  const std::function<void(const Finding&)> report_;

  // Held while a finding is written, so that no thread can end the process over the error first.
  mutable std::mutex mutex_;
  absl::flat_hash_set<ContextId> faulted_;
  Ticks first_fault_ = 0;
  std::atomic<uint64_t> later_failures_ = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_FAULT_FAULT_WATCH_H_
