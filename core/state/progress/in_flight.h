// Tells which launches were running when a fault stopped the GPU, or are running during a hang.
#ifndef CUVET_CORE_STATE_PROGRESS_IN_FLIGHT_H_
#define CUVET_CORE_STATE_PROGRESS_IN_FLIGHT_H_

#include <vector>

#include "core/state/progress/tracker.h"
#include "core/state/state.h"

namespace cuvet {

// A context's launches, sorted by what waits and their positions prove. Each list is oldest first.
struct InFlight {
  struct Launch : PastLaunch {
    Context context;
    bool has_started = false;  // Otherwise it only may have.
    // Whether work that is no launch has started after it, on what may be the same stream.
    bool is_overtaken = false;
  };

  static InFlight Find(const State& state, Context context);

  // Adds the launches of another context after these.
  void Append(InFlight other);

  std::vector<PastLaunch> finished;
  std::vector<Launch> running;  // Those that may be: with counters, at most one for each stream.
  std::vector<PastLaunch> waiting;
  // Whether a launch that is no longer in the history may be running too.
  bool has_forgotten_launch = false;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_PROGRESS_IN_FLIGHT_H_
