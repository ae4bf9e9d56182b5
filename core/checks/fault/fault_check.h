#ifndef CUVET_CORE_CHECKS_FAULT_FAULT_CHECK_H_
#define CUVET_CORE_CHECKS_FAULT_FAULT_CHECK_H_

#include <atomic>
#include <mutex>
#include <set>

#include "core/base/per_thread.h"
#include "core/checks/check.h"
#include "core/checks/fault/fault_driver.h"

namespace cuvet {

// Reports each GPU fault once, with the launch that caused it, before any thread gets its error.
class FaultCheck {
 public:
  explicit FaultCheck(const CheckContext& context)
      : state_(context.state),
        calls_(context.calls),
        sink_(context.sink),
        driver_(*context.drivers.fault),
        is_explained_(context.is_fault_explained) {}

  // Just before a context ends is the last moment at which its progress can be read.
  void Validate(const EndContext& end, const Call& call, Findings&) {
    if (!call.is_driver_running) return;
    // Libraries release a primary context often, and mostly without ending it.
    end.only_if_unused || end.detaches ? LookForUnseenFault() : LookBeforeEnd("a context");
  }

  void Observe(const RetainContext& retain, const Call&);

  // A poll would invalidate a capture, even one that has begun and is not yet in the state.
  void Intercept(const Capture& capture, const Call&) { CountStart(capture, 1); }
  void OnReturn(const Capture& capture, const Call& call, Status status) {
    if (status != CUDA_SUCCESS && call.level == Level::kDriver && call.is_driver_running)
      CountStart(capture, -1);
  }
  void Observe(const Capture& capture, const Call&) { CountStart(capture, -1); }

  template <typename Op>
  void OnFailure(const Op& operation, Call& call) {
    if (IsSticky(call.status)) OnStickyError(state_.ContextOf(operation, call), call);
  }

  // Waits a while for the test's launches, so that its fault does not surface in the next test.
  void OnTestEnd();

  void OnExit(ExitStage stage);
  void OnImmediateExit(absl::FunctionRef<void()> before_finding);

 private:
  void CountStart(const Capture& capture, int change);
  void OnStickyError(Context context, Call& call);
  // Reports a fault of the current context that the driver knows of but that no call has returned
  // yet. Does not wait for the GPU.
  void LookForUnseenFault(absl::FunctionRef<void()> before_finding = [] {});
  // The same for every context. If launches are still running, the summary says so.
  void LookBeforeEnd(std::string_view what_ends);
  // Reports any fault of the work so far. False if some of it outlasts `timeout`.
  bool PollContexts(
      std::chrono::milliseconds timeout, absl::FunctionRef<void()> before_finding = [] {});
  void ReportUnseen(Context context, Status status, absl::FunctionRef<void()> before_finding);

  Context Current() const;
  void Report(Context context, Status status, const std::optional<Trace>& noticed);
  bool SharesEarlierFault(Context context) const;
  std::string NameGpu(int device) const;

  State& state_;
  const CallCounts& calls_;
  Sink& sink_;
  FaultDriver& driver_;
  const std::function<bool(const KernelFault&)> is_explained_;
  PerThread<uint64_t> latest_failed_call_;  // The Call::number of each thread's latest failure.

  // Held while a finding is written, so that no other thread sees the error and exits first.
  std::mutex mutex_;
  Ticks first_fault_ = 0;
  std::atomic<uint64_t> later_failures_ = 0;
  bool has_endless_work_ = false;  // The latest OnTestEnd gave up waiting.

  std::atomic<bool> has_driver_ended_ = false;

  std::mutex captures_mutex_;
  int starting_captures_ = 0;
  std::mutex primaries_mutex_;
  std::set<CUcontext> primaries_;  // A primary context's handle stays valid after a reset.
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_FAULT_FAULT_CHECK_H_
