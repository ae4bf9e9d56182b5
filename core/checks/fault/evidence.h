// What the arguments of a launch say about a fault.
#ifndef CUVET_CORE_CHECKS_FAULT_EVIDENCE_H_
#define CUVET_CORE_CHECKS_FAULT_EVIDENCE_H_

#include <optional>
#include <string>
#include <vector>

#include "core/checks/fault/assertion.h"
#include "core/report/finding.h"
#include "core/state/progress/tracker.h"
#include "core/state/state.h"

namespace cuvet {

// The circumstances of a fault.
struct FaultInfo {
  const State& state;
  Context context;
  Status status = 0;
  // The process's other contexts. A fault kills them all, so it may have come from any of them.
  std::vector<Context> other_contexts;
  std::vector<FailedAssertion> assertions;
  bool are_core_dumps_on = false;  // With GPU core dumps, work runs on after a fault.
};

// Something wrong with one word of a launch's arguments.
struct Evidence {
  // How strongly this points to the launch. Correct programs pass stale bytes and nulls too.
  enum Weight : int { kNone, kFaint, kWeak, kFair, kStrong };

  Weight weight = kNone;
  std::string what;  // "argument 1 (int*), 0x0, is null"
  std::optional<Subject> subject;
  Address on_host = 0;
  const ArgumentWord* word = nullptr;
  Address value = 0;
  bool may_be_optional = false;  // Null: it may be an optional argument, so it blames no launch.
};

// Finds the suspicious arguments. `launched` is when the kernel was launched or its graph replayed.
std::vector<Evidence> WeighArguments(const KernelLaunch& launch, Ticks launched,
                                     const FaultInfo& info);

// Says so if a buffer or the grid is too large for a 32-bit index.
std::string HintAtOverflow(const KernelLaunch& launch, const State& state);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_FAULT_EVIDENCE_H_
