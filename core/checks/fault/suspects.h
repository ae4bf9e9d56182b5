// Narrows a context's launches down to those that may have faulted.
#ifndef CUVET_CORE_CHECKS_FAULT_SUSPECTS_H_
#define CUVET_CORE_CHECKS_FAULT_SUSPECTS_H_

#include <optional>
#include <vector>

#include "core/checks/fault/evidence.h"

namespace cuvet {

// The launches of one kernel from one stack, of which the most doubtful stands for all.
struct Suspect {
  PastLaunch launch;  // For a graph's node, with the time and stream of the replay.
  Context context;
  TraceId replayed_at = TraceId::kNone;
  std::vector<Evidence> evidence;  // The heaviest first.
  size_t count = 1;
  // The failed assertion is in a function with its kernel's name, and in a thread that it may have.
  bool is_named = false;
  bool are_alike = true;  // In their shape and arguments.

  Evidence::Weight weight() const {
    return evidence.empty() ? Evidence::kNone : evidence[0].weight;
  }
};

struct SuspectList {
  // What can be said of the first suspect.
  enum class Certainty : uint8_t {
    kOpen,
    kLikely,   // There is no other, or only it fits the assertion or has a bad pointer.
    kCertain,  // Nothing else was running.
  };

  // What keeps the work that was running from being the whole story. The milder ones come first.
  enum class Doubt : uint8_t {
    kNone,
    kNoPosition,       // It is known only that all other launches had finished.
    kUntriedCounters,  // They may be off by one on this GPU or driver.
    kOtherWork,        // Something that is no launch may have been running.
    kForgottenLaunch,
    kCoreDumps,
  };

  std::vector<Suspect> suspects;  // The most doubtful first.
  Certainty certainty = Certainty::kOpen;
  Doubt doubt = Doubt::kNone;
  // If all the suspects are nodes of one graph, its replay.
  std::optional<PastLaunch> replay;
  // With untried counters, the launches around the only one that was running.
  std::optional<PastLaunch> previous;
  std::optional<PastLaunch> next;
};

// Arguments are weighed only if a bad pointer can cause such a fault.
SuspectList FindSuspects(const FaultScene& scene, bool weighs_arguments);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_FAULT_SUSPECTS_H_
