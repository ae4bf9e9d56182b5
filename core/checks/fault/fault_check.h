#ifndef CUVET_CORE_CHECKS_FAULT_FAULT_CHECK_H_
#define CUVET_CORE_CHECKS_FAULT_FAULT_CHECK_H_

#include <atomic>
#include <mutex>

#include "core/base/per_thread.h"
#include "core/checks/check.h"
#include "core/checks/fault/fault_driver.h"

namespace cuvet {

// Reports each GPU fault once, with the launch that caused it, before any thread gets its error.
class FaultCheck {
 public:
  static bool IsOn(const Options&) { return true; }
  explicit FaultCheck(const CheckContext& context)
      : state_(context.state), sink_(context.sink), driver_(*context.drivers.fault) {}

  // Just before a context ends is the last moment at which its progress can be read.
  void Validate(const EndContext&, const Call& call, Findings&) {
    if (call.is_driver_running) LookForUnseenFault();
  }

  template <typename Op>
  void OnFailure(const Op& operation, Call& call) {
    if (IsSticky(call.status)) OnStickyError(state_.ContextOf(operation, call), call);
  }

  void OnExit(ExitStage stage);

 private:
  void OnStickyError(Context context, Call& call);
  // Reports a fault of the current context that the driver knows of but that no call has returned
  // yet. Does not wait for the GPU.
  void LookForUnseenFault();

  Context Current() const;
  void Report(Context context, Status status, const std::optional<Trace>& noticed);
  bool SharesEarlierFault(Context context) const;
  std::string NameGpu(int device) const;

  State& state_;
  Sink& sink_;
  FaultDriver& driver_;
  PerThread<uint64_t> latest_failed_call_;  // The Call::number of each thread's latest failure.

  // Held while a finding is written, so that no other thread sees the error and exits first.
  std::mutex mutex_;
  Ticks first_fault_ = 0;
  std::atomic<uint64_t> later_failures_ = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_FAULT_FAULT_CHECK_H_
