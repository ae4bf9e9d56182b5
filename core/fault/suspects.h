// Narrows a context's launches down to those that may have faulted.
#ifndef CUVET_CORE_FAULT_SUSPECTS_H_
#define CUVET_CORE_FAULT_SUSPECTS_H_

#include <string>
#include <vector>

#include "core/fault/core_dump.h"
#include "core/fault/driver_remarks.h"
#include "core/fault/evidence.h"

namespace cuvet {

// The launches of one kernel from one stack, of which the most doubtful stands for all.
struct Suspect {
  PastLaunch launch;  // For a graph's node, with the time and stream of the replay.
  TraceId replayed_at = TraceId::kNone;
  std::vector<Evidence> evidence;  // The heaviest first.
  size_t count = 1;
  bool is_named = false;  // The driver spoke of a function with its kernel's name.
  bool are_alike = true;  // In their shape and arguments.

  Evidence::Weight weight() const {
    return evidence.empty() ? Evidence::kNone : evidence[0].weight;
  }
};

struct Lineup {
  enum class Verdict : uint8_t {
    kOpen,
    kLikely,  // Only the first is named, or has a bad pointer.
    kOnly,    // There is no other.
  };

  std::vector<Suspect> suspects;  // The most doubtful first.
  Verdict verdict = Verdict::kOpen;
  std::string kernel;  // The symbol of the one that faulted. Empty if unknown.
};

// `dump` may be null. Arguments are weighed only if a bad pointer can cause such a fault.
Lineup FindSuspects(const Scene& scene, const CoreDump* dump, const DriverRemarks& remarks,
                    bool weighs_arguments);

}  // namespace cuvet

#endif  // CUVET_CORE_FAULT_SUSPECTS_H_
