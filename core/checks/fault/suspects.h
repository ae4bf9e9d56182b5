// Narrows a context's launches down to those that may have faulted.
#ifndef CUVET_CORE_CHECKS_FAULT_SUSPECTS_H_
#define CUVET_CORE_CHECKS_FAULT_SUSPECTS_H_

#include <optional>
#include <vector>

#include "core/checks/fault/evidence.h"

namespace cuvet {

// The launches of one kernel from one stack, represented by the most suspicious of them.
struct Suspect {
  PastLaunch launch;  // For a graph's node, with the time and stream of the replay.
  Context context;
  TraceId replayed_at = TraceId::kNone;
  std::vector<Evidence> evidence;  // The strongest first.
  size_t count = 1;
  // Whether the failed assertion matches this launch: its function's name and its thread index.
  bool matches_assertion = false;
  bool are_alike = true;  // Whether all `count` launches have the same shape and arguments.

  Evidence::Weight weight() const {
    return evidence.empty() ? Evidence::kNone : evidence[0].weight;
  }
};

// The launches that may have caused a fault, and how far that list can be trusted.
struct SuspectList {
  // How sure it is that the first suspect caused the fault.
  enum class Certainty : uint8_t {
    kUnknown,
    kLikely,   // There is no other, or only it fits the assertion or has a bad pointer.
    kCertain,  // Nothing else was running.
  };

  // Why the cause may be other than the launches seen to be running. Ordered from mild to severe.
  enum class Doubt : uint8_t {
    kNone,
    kNoPosition,        // It is known only that all other launches had finished.
    kUntestedCounters,  // Progress counters may be off by one on this untested GPU or driver.
    kOtherWork,         // A copy, a fill or other work may have been running instead.
    kForgottenLaunch,
    kCoreDumps,  // With dumps on, the driver runs work behind a fault, and waits can succeed.
  };

  std::vector<Suspect> suspects;  // The most suspicious first.
  Certainty certainty = Certainty::kUnknown;
  Doubt doubt = Doubt::kNone;
  // If all the suspects are nodes of one graph, its replay.
  std::optional<PastLaunch> replay;
  // With kUntestedCounters, the launches before and after the only running one, on its stream.
  std::optional<PastLaunch> previous;
  std::optional<PastLaunch> next;
};

// `weighs_arguments` should be true only for a kind of fault that a bad pointer can cause.
SuspectList FindSuspects(const FaultInfo& info, bool weighs_arguments);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_FAULT_SUSPECTS_H_
