#ifndef CUVET_CORE_CHECKS_CHECK_H_
#define CUVET_CORE_CHECKS_CHECK_H_

#include <functional>
#include <variant>

#include "core/options/options.h"
#include "core/report/sink.h"
#include "core/state/call_counts.h"
#include "core/state/state.h"

namespace cuvet {

// A check is a class with
//
//   static bool IsOn(const Options&);  // Unless it is always on.
//   explicit MyCheck(const CheckContext&);
//
// and any of the hooks below. A hook is overloaded on the operations that the check cares about,
// and is called from any thread. In the order of a call:
//
//   Validate(op, Call&, Findings&)    Adds what is wrong with the call. The sink reports the first
//                                     finding that is not silenced, and may block the call.
//   Intercept(op, Call&)              The call is about to reach the driver.
//   OnReturn(op, Call&, Status)       It has returned, whatever its status.
//   Observe(op, Call&)                It has succeeded, and the state has recorded it.
//   OnFailure(op, Call&)              It has failed, and no error has explained that yet.
//   OnFault(KernelFault)              A fault is about to be reported. Answer if it is explained.
//   OnCrash(Crash, Call&)             A segmentation fault is about to end the process.
//   OnHostAccess(HostAccess, Call&)   The host uses memory that a check may have protected.
//   OnTestEnd()                       A test runner has ended a test, or a part of one.
//   OnExit(ExitStage)                 The process has reached that stage.
//   OnImmediateExit(before_finding)   It is ending without those stages, as by _exit. Be quick, and
//                                     call `before_finding` before making one, which takes longer.
//
// Validate and Intercept may return an Answer: a status that the program gets in place of the real
// call's. After an answer from Intercept, the later hooks run as if the driver had given it.
//
// Every hook sees every driver call. A call of the CUDA runtime reaches Validate only if
// Layer::ChecksRuntimeCall says so, and OnReturn only if it failed or had a finding.

enum class ExitStage : uint8_t {
  kMainThreadEnds,  // All contexts still work.
  kDriverEnds,      // The driver's own exit handlers come next.
  // In place of those two, if a signal handler calls exit inside the driver, which must not be
  // asked.
  kCutShort,
  kProcessEnds,  // Every destructor has run. The summary comes next.
};

// A kernel's fault, with the finding that the `fault` check would give for it.
struct KernelFault {
  Context context;
  Status status;
  const Finding& finding;
};

class BoundsDriver;
class RepairDriver;
class FaultDriver;
class GuardDriver;

// The real driver, as each part of the core needs it. All but `queries` may be null.
struct Drivers {
  Driver* queries = nullptr;
  ProgressDriver* progress = nullptr;
  FaultDriver* fault = nullptr;
  GuardDriver* guard = nullptr;
  RepairDriver* repair = nullptr;
  BoundsDriver* bounds = nullptr;
};

// Runs each const Validate on a call that is not being made, so that a repair can be tested first.
using DryRun =
    std::function<Findings(const std::variant<Copy, Fill, Prefetch, Launch>&, const Call&)>;

// What it refers to outlives the check.
struct CheckContext {
  const Options& options;
  State& state;
  const CallCounts& calls;
  Sink& sink;
  Drivers drivers;
  DryRun dry_run;
  // Runs each OnFault, and returns whether a check has reported the cause.
  std::function<bool(const KernelFault&)> is_fault_explained;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_CHECK_H_
