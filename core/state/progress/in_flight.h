// Tells which launches were running when a fault stopped the GPU, or are running during a hang.
#ifndef CUVET_CORE_STATE_PROGRESS_IN_FLIGHT_H_
#define CUVET_CORE_STATE_PROGRESS_IN_FLIGHT_H_

#include <vector>

#include "core/state/progress/tracker.h"
#include "core/state/state.h"

namespace cuvet {

// A context's launches, classified by what waits and positions prove. Each list is oldest first.
struct InFlight {
  struct Launch : PastLaunch {
    Context context;
    bool has_started = false;  // If false, the launch may or may not have started.
    // Whether later work other than a launch has started, possibly on the same stream.
    bool is_overtaken = false;
  };

  static InFlight Find(const State& state, Context context);

  // Adds the launches of another context after these.
  void Append(InFlight other);

  std::vector<PastLaunch> finished;
  std::vector<Launch> running;  // Possibly running. With counters, at most one per stream.
  std::vector<PastLaunch> waiting;
  // Whether a launch that is no longer in the history may be running too.
  bool has_forgotten_launch = false;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_PROGRESS_IN_FLIGHT_H_
