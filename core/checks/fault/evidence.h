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
struct FaultScene {
  const State& state;
  Context context;
  Status status = 0;
  // A fault takes all of a process's contexts down, so any of them may have had it.
  std::vector<Context> other_contexts;
  std::optional<FailedAssertion> assertion;
  bool are_core_dumps_on = false;  // The user's, with which work runs on after a fault.
};

// Something wrong with one word of the arguments.
struct Evidence {
  // Correct programs are full of stale bytes and optional pointers.
  enum Weight : int { kNone, kFaint, kWeak, kFair, kStrong };

  Weight weight = kNone;
  std::string what;  // "argument 1 (int*), 0x0, is null"
  std::optional<Subject> subject;
  Address on_host = 0;
  const ArgumentWord* word = nullptr;
  Address value = 0;
  bool may_be_optional = false;  // As a null pointer may, which so singles no launch out.
};

// `launched` is when the kernel was launched, or its graph replayed.
std::vector<Evidence> WeighArguments(const KernelLaunch& launch, Ticks launched,
                                     const FaultScene& scene);

// Under guard=1, names the argument whose allocation the launch most likely left, and the side.
std::string HintAtOverrun(const KernelLaunch& launch, const State& state);

// Says why an index may have overflowed, if anything suggests it.
std::string HintAtOverflow(const KernelLaunch& launch, const State& state);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_FAULT_EVIDENCE_H_
