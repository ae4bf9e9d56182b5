#ifndef CUVET_CORE_CHECKS_LEAK_LEAK_CHECK_H_
#define CUVET_CORE_CHECKS_LEAK_LEAK_CHECK_H_

#include "core/base/per_thread.h"
#include "core/checks/check.h"
#include "core/checks/common/memory_usage.h"

namespace cuvet {

// leak_check=1: reports what is still allocated when its context or the process ends.
class LeakCheck {
 public:
  static bool IsOn(const Options& options) { return options.leak_check; }
  explicit LeakCheck(const CheckContext& context) : state_(context.state), sink_(context.sink) {}

  // The state forgets a context's memory when the context ends, so take a snapshot beforehand.
  void Intercept(const EndContext&, const Call& call) {
    const auto is_its = [&](const Allocation& memory) { return memory.context == call.context.id; };
    before_end_.Mine() = OwnedMemory(is_its, state_);
  }

  void Observe(const EndContext& end, const Call& call) {
    const HoldingsByTrace owned = std::exchange(before_end_.Mine(), {});
    if (state_.HasEnded(end, call)) Report(owned, call.context.id, "the context ended");
  }

  void OnExit(ExitStage stage) {
    if (stage != ExitStage::kProcessEnds) return;
    Report(OwnedMemory([](const Allocation&) { return true; }, state_), std::nullopt, "exit");
  }

 private:
  void Report(const HoldingsByTrace& owned, std::optional<ContextId> context,
              std::string_view deadline) {
    // After a fault, no free can succeed.
    if (state_.contexts().HasFaulted(context)) return;
    for (const Finding& leak : DescribeLeaks(owned, deadline, state_)) sink_.Report(leak);
  }

  const State& state_;
  Sink& sink_;
  PerThread<HoldingsByTrace> before_end_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_LEAK_LEAK_CHECK_H_
