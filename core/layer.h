#ifndef CUVET_CORE_LAYER_H_
#define CUVET_CORE_LAYER_H_

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "absl/functional/function_ref.h"
#include "core/base/per_thread.h"
#include "core/base/thread_stack.h"
#include "core/fault/explain.h"
#include "core/fault/fault_watch.h"
#include "core/fault/watchdog.h"
#include "core/guard/guard.h"
#include "core/options/options.h"
#include "core/order/order_checker.h"
#include "core/progress/tracker.h"
#include "core/repair/repairer.h"
#include "core/report/failure_notes.h"
#include "core/report/reporter.h"
#include "core/rules/rules.h"
#include "core/state/state.h"

namespace cuvet {

// The dispatcher: checks each operation, decides whether it goes on to CUDA, or is repaired,
// and records or explains its outcome.
class Layer {
 public:
  // The status with which a call returns without reaching CUDA. Empty if it is to be forwarded.
  using Answer = std::optional<Status>;

  Layer(Options options, Driver& driver, Actions& actions, Host& host, Log& log,
        std::function<void()> on_first_error, Postmortem* postmortem = nullptr,
        ProgressDriver* progress_driver = nullptr, GuardDriver* guard_driver = nullptr);

  // Whether a runtime call is checked before it runs. For the rest it is enough to check the driver
  // calls that they make, and to explain their failures.
  template <typename Op>
  static bool ChecksAtRuntime(const Op& operation) {
    return MayBeErased(operation) || operation.null_argument != nullptr;
  }

  // For a driver call, or a runtime call of which ChecksAtRuntime. The latter is never answered.
  template <typename Op>
  [[gnu::always_inline]] Answer Before(const Op& operation, Call& call) {
    Count(call);
    if constexpr (std::is_same_v<Op, Copy> || std::is_same_v<Op, Fill>) {
      if (call.outermost().blocked_with != 0) return call.outermost().blocked_with;
    }
    state_.Resolve(operation, call);
    if (repairer_ != nullptr) [[unlikely]] {
      if (const Answer answer = JudgeAndRepair(operation, call)) return answer;
      if (!call.is_driver_running) return std::nullopt;
    } else if (!call.is_driver_running) {
      return std::nullopt;
    } else if (const Verdict verdict = Judge(operation, call)) [[unlikely]] {
      if (const Answer answer = Report(*verdict, call, /*can_block=*/true)) return answer;
    }
    if (call.level == Level::kRuntime) return std::nullopt;
    state_.Prepare(operation, call);
    if constexpr (kIsLaunch<Op>) {
      if (tracker_ != nullptr && !call.capturing)
        tracker_->BeforeLaunch(StreamOf(operation, call), call);
    }
    if constexpr (OrderChecker::kIsSeenBefore<Op>) {
      if (order_ != nullptr) [[unlikely]] {
        if (const Verdict verdict = order_->Before(operation, call)) Report(*verdict, call);
      }
    }
    if (watchdog_ != nullptr && MayBlock(operation)) [[unlikely]] {
      WatchWait(operation, call, std::is_same_v<Op, Wait>);
    }
    if constexpr (std::is_same_v<Op, EndContext>) BeforeEndOfContext(call);
    if constexpr (requires { guard_->Perform(operation, call); }) {
      if (guard_ != nullptr) [[unlikely]] {
        return OfferToGuard(operation, call);
      }
    }
    return std::nullopt;
  }

  template <typename Op>
  [[gnu::always_inline]] void After(const Op& operation, Call& call, Status status) {
    if constexpr (std::is_same_v<Op, EndContext>) AfterEndOfContext(operation, call, status);
    if (watchdog_ != nullptr && MayBlock(operation)) [[unlikely]] {
      watchdog_->Leave();
    }
    if (std::is_same_v<Op, Copy> && call.has_withheld_finding) [[unlikely]] {
      ReportWithheld(call, status == CUDA_SUCCESS, /*can_block=*/false);
    }
    if (status != CUDA_SUCCESS) [[unlikely]] {
      return Explain(operation, call, status);
    }
    if (call.level == Level::kRuntime) return;
    if (tracker_ != nullptr && !call.capturing) Track(operation, call);
    if constexpr (requires { guard_->Observe(operation, call); }) {
      if (guard_ != nullptr) [[unlikely]] {
        guard_->Observe(operation, call);
      }
    }
    Record(operation, call);
    if (order_ != nullptr) [[unlikely]] {
      CheckOrder(operation, call);
    }
    if (kIsLaunch<Op> && launches_block_ && !call.capturing) [[unlikely]] {
      AfterBlockingLaunch(call);
    }
  }

  // Logs the finding of a runtime call whose repair depended on how the call would end.
  void ReportWithheld(Call& call, bool has_succeeded, bool can_block);

  // For the start of the main thread's exit, while all contexts still work.
  void BeforeExit();
  // For just before the driver's own exit handlers, after which its memory must not be read.
  void BeforeDriverExits();

  // Logs leaks and the summary. Returns the status with which the process should exit.
  int Finish(int exit_status);

  const Options& options() const { return options_; }
  Reporter& reporter() { return reporter_; }

 private:
  struct Demand {
    size_t bytes = 0;
    bool on_host = false;
  };

  struct CallCount {
    void Absorb(const CallCount& exiting) { count += exiting.count; }

    std::atomic<uint64_t> count = 0;
  };

  struct Withheld {
    Finding finding;
    Trace trace;
  };

  // Whether the runtime may keep a mistake in this operation from the driver: by turning it into
  // other calls, or by refusing a kind that repair would replace.
  static bool MayBeErased(const Operation&) { return false; }
  static bool MayBeErased(const Allocate& allocate) { return allocate.slice_rows != 0; }
  static bool MayBeErased(const Fill& fill) { return fill.has_pitch; }
  static bool MayBeErased(const Copy& copy) {
    const bool to_host = copy.dst.label == Operand::Label::kHost;
    const bool from_host = copy.src.label == Operand::Label::kHost;
    return copy.has_pitch || copy.invalid_kind || (to_host && from_host) ||
           (to_host && copy.dst.form != Operand::Form::kPointer) ||
           (from_host && copy.src.form != Operand::Form::kPointer);
  }

  template <typename Op>
  static constexpr bool kIsLaunch = std::is_same_v<Op, Launch> || std::is_same_v<Op, LaunchGraph>;

  // Whether the call can block the host. A launch blocks when the driver's queue is full.
  template <typename Op>
  static bool MayBlock(const Op& operation) {
    if constexpr (std::is_same_v<Op, Wait>) return !operation.is_query;
    if constexpr (std::is_same_v<Op, Free>) return operation.way != Free::Way::kFreeAsync;
    return kIsLaunch<Op> || std::is_same_v<Op, Copy> || std::is_same_v<Op, Fill> ||
           std::is_same_v<Op, EndContext> || std::is_same_v<Op, UnloadCode>;
  }

  // Tells the tracker of a driver call that has succeeded.
  template <typename Op>
  [[gnu::always_inline]] void Track(const Op& operation, Call& call) {
    if constexpr (kIsLaunch<Op>) {
      call.position = tracker_->AfterLaunch(StreamOf(operation, call), call);
    } else if constexpr (std::is_same_v<Op, Wait>) {
      if (operation.events[0] == nullptr) tracker_->AfterWait(call, ContextOf(operation, call));
    } else if constexpr (std::is_same_v<Op, CreateContext> || std::is_same_v<Op, RetainContext>) {
      tracker_->OnContext(*operation.result);
    }
  }
  void BeforeEndOfContext(Call& call);
  void AfterEndOfContext(const EndContext& end, const Call& call, Status status);

  static bool IsAboutCapture(Status status);
  static bool MayBlameArguments(Status status);

  static Demand DemandOf(const Operation&) { return {}; }
  static Demand DemandOf(const Allocate& allocate);
  static Demand DemandOf(const CreatePhysical& create);
  static Demand DemandOf(const CreateHandle& create) { return {create.shape.bytes()}; }

  template <typename Op>
  Verdict Judge(const Op& operation, const Call& call) const {
    if (operation.null_argument != nullptr || call.has_destroyed_handle) [[unlikely]] {
      return CheckHandles(operation, call, state_);
    }
    return Check(operation, call, state_);
  }

  template <typename Op>
  [[gnu::noinline, gnu::cold]] Answer JudgeAndRepair(const Op& operation, Call& call) {
    // A copy with a bad kind may be the call that starts the driver.
    if (!call.is_driver_running && !std::is_same_v<Op, Copy>) return std::nullopt;
    const auto repair = [&](const Verdict& verdict) -> Answer {
      if (!verdict) return std::nullopt;
      return Repair(*verdict, call,
                    [&] { return repairer_->Repair(operation, verdict->rule, call); });
    };
    const bool has_sound_handles = operation.null_argument == nullptr && !call.has_destroyed_handle;
    if (call.level == Level::kDriver && has_sound_handles) {
      repairer_->Prepare(operation, call);
      if (const Answer answer = repairer_->Conceal(operation, call)) return answer;
      if (const Answer answer = repair(repairer_->Foresee(operation, call))) return answer;
    }
    return repair(Judge(operation, call));
  }

  template <typename Op>
  [[gnu::noinline]] void Explain(const Op& operation, Call& call, Status status) {
    Count(call);
    if (!NeedsExplaining(call, status)) return;
    WithLargeStack([&] { ExplainFailure(operation, call, status); });
  }

  template <typename Op>
  void ExplainFailure(const Op& operation, Call& call, Status status) {
    BeginFailure(operation, call, status);
    if (call.level == Level::kRuntime || !call.is_driver_running) state_.Resolve(operation, call);
    if (IsSticky(status)) {
      if (call.level == Level::kRuntime && call.has_met_fault) return;
      // With CUDA_LAUNCH_BLOCKING, a launch returns its own fault.
      if constexpr (kIsLaunch<Op>) {
        if (call.level == Level::kDriver && launches_block_ && !faults_.HasFaulted(std::nullopt)) {
          if (tracker_ != nullptr && !call.capturing) Track(operation, call);
          state_.Record(operation, call);
        }
      }
      call.outermost().has_met_fault = true;
      return faults_.OnStickyError(ContextOf(operation, call), call, status);
    }
    if (status == CUDA_ERROR_OUT_OF_MEMORY) {
      NoteOutOfMemory(DemandOf(operation), call);
    } else if (IsAboutCapture(status)) {
      if (Verdict verdict = ExplainCaptureFailure(operation, call, state_)) {
        ReportFailure(*std::move(verdict), call);
      }
    } else if (const Verdict verdict =
                   MayBlameArguments(status) ? Judge(operation, call) : Verdict()) {
      Report(*verdict, call);
    } else if (call.outer == nullptr && !operation.is_probe) {
      // Under a runtime call, that one's rules come first, and the runtime may yet recover.
      ReportFailure(DescribeFailure(call, state_), call);
    }
  }

  template <typename Op>
  void Record(const Op& operation, const Call& call) {
    state_.Record(operation, call);
  }
  void Record(const EndContext& end, const Call& call);

  template <typename Op>
  [[gnu::noinline]] void CheckOrder(const Op& operation, Call& call) {
    if (const Verdict verdict = order_->After(operation, call)) Report(*verdict, call);
  }

  // What the guard does in the driver's place is recorded or explained as the driver's work is.
  template <typename Op>
  [[gnu::noinline]] Answer OfferToGuard(const Op& operation, Call& call) {
    const Guard::Outcome outcome = guard_->Perform(operation, call);
    if (outcome) After(operation, call, *outcome);
    return outcome;
  }

  void Count(Call& call) {
    if (std::exchange(call.outermost().is_counted, true)) return;
    std::atomic<uint64_t>& calls = calls_.Mine().count;
    calls.store(calls.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  static bool NeedsExplaining(Call& call, Status status);
  // Readies `call` to be judged again.
  void BeginFailure(const Operation& operation, Call& call, Status status);

  [[gnu::cold]] Answer Report(const Finding& finding, Call& call, bool can_block = false);
  // The stack to report. Empty if the call already has its finding, or this one is not wanted.
  std::optional<Trace> Admit(const Finding& finding, Call& call);
  Fate FateOfUnrepaired(const Finding& finding, bool can_block) const;
  // Logs an admitted finding, and does what the options say should follow it.
  Answer Publish(const Finding& finding, const Trace& trace, Call& call, Fate fate);

  [[gnu::cold]] Answer Repair(const Finding& finding, Call& call,
                              absl::FunctionRef<Attempt()> try_repair);
  // For a driver call that is part of a runtime call under repair.
  Answer ContinueRepair(const Finding& finding, Call& call, const Attempt& attempt);

  // Of the event or context that the call names, or else the call's own.
  Context ContextOf(const Operation& operation, const Call& call) const;
  Context ContextOf(const Wait& wait, const Call& call) const;
  void AfterBlockingLaunch(Call& call);
  void WatchWait(const Operation& operation, const Call& call, bool is_a_wait);
  // For a finding that has its own stack.
  void ReportAlone(const Finding& finding);
  // These may hold the note back: see FailureNotes.
  void ReportFailure(Finding finding, Call& call);
  void NoteOutOfMemory(Demand demand, Call& call);
  void ReportHeldNotes();
  void ReportLeaks(std::optional<ContextId> context);

  const Options options_;
  State state_;
  Reporter reporter_;
  std::function<void()> on_first_error_;
  std::atomic<bool> has_error_ = false;
  std::optional<Tracker> tracker_storage_;
  // These are null without their options.
  Tracker* const tracker_;
  std::unique_ptr<Guard> guard_;
  std::unique_ptr<OrderChecker> order_;
  std::unique_ptr<Repairer> repairer_;
  std::unique_ptr<Watchdog> watchdog_;
  const bool launches_block_;
  PerThread<CallCount> calls_;
  PerThread<Withheld> withheld_;
  FaultWatch faults_;
  FailureNotes failure_notes_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_LAYER_H_
