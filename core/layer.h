#ifndef CUVET_CORE_LAYER_H_
#define CUVET_CORE_LAYER_H_

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <type_traits>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "core/base/per_thread.h"
#include "core/options/options.h"
#include "core/report/reporter.h"
#include "core/rules/rules.h"
#include "core/state/state.h"

namespace cuvet {

// The dispatcher: checks each operation, decides whether it goes on to CUDA, and records or
// explains its outcome.
class Layer {
 public:
  Layer(Options options, Driver& driver, Host& host, Log& log,
        std::function<void()> on_first_error);

  // Whether a runtime call is checked before it runs. For the rest it is enough to check the driver
  // calls that they make, and to explain their failures.
  template <typename Op>
  static bool ChecksAtRuntime(const Op& operation) {
    return MayBeErased(operation) || operation.null_argument != nullptr;
  }

  // Returns zero if the call is to be forwarded, or else the error with which it is blocked.
  template <typename Op>
  [[gnu::always_inline]] Status Before(const Op& operation, Call& call) {
    if (call.level == Level::kRuntime && !ChecksAtRuntime(operation)) return 0;
    Count(call);
    if constexpr (std::is_same_v<Op, Copy> || std::is_same_v<Op, Fill>) {
      if (call.outermost().blocked_with != 0) return call.outermost().blocked_with;
    }
    state_.Resolve(operation, call);
    if (!call.is_driver_running) return 0;
    if (const Verdict verdict = Judge(operation, call)) [[unlikely]] {
      if (const Status blocked = Report(*verdict, call, /*can_block=*/true)) return blocked;
    }
    if (call.level == Level::kDriver) state_.Prepare(operation, call);
    return 0;
  }

  template <typename Op>
  [[gnu::always_inline]] void After(const Op& operation, Call& call, Status status) {
    if (status == CUDA_SUCCESS) [[likely]] {
      if (call.level == Level::kDriver) Record(operation, call);
      return;
    }
    Explain(operation, call, status);
  }

  // Logs leaks and the summary. Returns the status with which the process should exit.
  int Finish(int exit_status);

  const Options& options() const { return options_; }
  Reporter& reporter() { return reporter_; }

 private:
  struct Demand {
    size_t bytes = 0;
    bool on_host = false;
  };

  // Whether the runtime may turn this operation into driver calls that hide a mistake in it.
  static bool MayBeErased(const Operation&) { return false; }
  static bool MayBeErased(const Fill& fill) { return fill.has_pitch; }
  static bool MayBeErased(const Copy& copy) {
    return copy.has_pitch ||
           (copy.dst.label == Operand::Label::kHost && copy.src.label == Operand::Label::kHost);
  }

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
  [[gnu::noinline]] void Explain(const Op& operation, Call& call, Status status) {
    Count(call);
    if (!BeginFailure(operation, call, status)) return;
    if (call.level == Level::kRuntime) state_.Resolve(operation, call);
    if (IsSticky(status)) {
      // With CUDA_LAUNCH_BLOCKING, a launch returns its own fault.
      if constexpr (std::is_same_v<Op, Launch> || std::is_same_v<Op, LaunchGraph>) {
        if (call.level == Level::kDriver) state_.Record(operation, call);
      }
      ReportFault(call);
    } else if (status == CUDA_ERROR_OUT_OF_MEMORY) {
      const Demand demand = DemandOf(operation);
      if (IsOutOfMemoryNoteDue())
        Report(ExplainOutOfMemory(demand.bytes, demand.on_host, call, state_), call);
    } else if (const Verdict verdict =
                   MayBlameArguments(status) ? Judge(operation, call) : Verdict()) {
      Report(*verdict, call);
    } else if (call.outer == nullptr && !operation.is_probe) {
      // Under a runtime call, that one's rules come first, and the runtime may yet recover.
      Report(DescribeFailure(call, state_), call);
    }
  }

  template <typename Op>
  void Record(const Op& operation, const Call& call) {
    state_.Record(operation, call);
  }
  void Record(const EndContext& end, const Call& call);

  void Count(Call& call) {
    if (std::exchange(call.outermost().is_counted, true)) return;
    std::atomic<uint64_t>& calls = calls_.Mine();
    calls.store(calls.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  // Readies `call` to be judged again. False if its failure needs no explaining.
  bool BeginFailure(const Operation& operation, Call& call, Status status);

  // Returns the error with which to block the call, or zero.
  [[gnu::cold]] Status Report(const Finding& finding, Call& call, bool can_block = false);
  void ReportFault(Call& call);
  bool IsOutOfMemoryNoteDue();
  void ReportLeaks(std::optional<ContextId> context);

  const Options options_;
  State state_;
  Reporter reporter_;
  std::function<void()> on_first_error_;
  std::atomic<bool> has_error_ = false;
  PerThread<std::atomic<uint64_t>> calls_;

  std::mutex mutex_;
  absl::flat_hash_set<ContextId> faulted_;
  std::optional<std::chrono::steady_clock::time_point> last_out_of_memory_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_LAYER_H_
