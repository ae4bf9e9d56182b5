#ifndef CUVET_CORE_CHECKS_CHECK_H_
#define CUVET_CORE_CHECKS_CHECK_H_

#include <functional>
#include <variant>

#include "core/options/options.h"
#include "core/report/sink.h"
#include "core/state/state.h"

namespace cuvet {

// A check is a class with
//
//   static bool IsOn(const Options&);
//   explicit MyCheck(const CheckContext&);
//
// and any of the hooks below. A hook is overloaded on the operations that the check cares about,
// and is called from any thread. In the order of a call:
//
//   Validate(op, Call&, Findings&)    Adds what is wrong with the call. The sink reports the first
//                                     wanted finding of all the checks', and may block the call.
//   Intercept(op, Call&)              The call is about to reach the driver.
//   OnReturn(op, Call&, Status)       It has returned, whatever its status.
//   Observe(op, Call&)                It has succeeded, and the state has recorded it.
//   OnFailure(op, Call&)              It has failed, and no error has explained that yet.
//   OnExit(ExitStage)
//
// Validate and Intercept may return an Answer, which stands in for the real call. That of Intercept
// is then recorded and observed like the driver's own. Any hook may hand findings to the sink
// itself.
//
// Every hook sees the driver's calls. A runtime's call reaches OnReturn and OnFailure if it fails,
// and Validate if Layer::ChecksAtRuntime says so. One that has a finding always reaches OnReturn.

enum class ExitStage : uint8_t {
  kMainThreadEnds,  // All contexts still work.
  kDriverEnds,      // The driver's own exit handlers come next.
  kProcessEnds,     // Every destructor has run. The summary comes next.
};

class RepairDriver;
class FaultDriver;
class GuardDriver;

// The real driver, as each part of the core needs it. Only the first is never null.
struct Drivers {
  Driver* queries = nullptr;
  ProgressDriver* progress = nullptr;
  FaultDriver* fault = nullptr;
  GuardDriver* guard = nullptr;
  RepairDriver* repair = nullptr;
};

// What the checks would find in a call that is not being made. It runs each Validate that is const.
using DryRun =
    std::function<Findings(const std::variant<Copy, Fill, Prefetch, Launch>&, const Call&)>;

// What it refers to outlives the check.
struct CheckContext {
  const Options& options;
  State& state;
  Sink& sink;
  Drivers drivers;
  DryRun dry_run;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_CHECK_H_
