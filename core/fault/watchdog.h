#ifndef CUVET_CORE_FAULT_WATCHDOG_H_
#define CUVET_CORE_FAULT_WATCHDOG_H_

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "core/base/per_thread.h"
#include "core/progress/tracker.h"
#include "core/report/finding.h"
#include "core/state/state.h"

namespace cuvet {

// Reports, from a thread of its own, each call that has waited for the GPU for too long.
class Watchdog {
 public:
  using Clock = std::chrono::steady_clock;

  struct Waiting {
    TraceId trace = TraceId::kNone;
    ContextId context = ContextId::kNone;
    StreamId stream = StreamId::kNone;  // With no event either, it waits for the whole context.
    uint64_t event = 0;
    // Any other call may be slow for other reasons, such as compiling a kernel.
    bool is_a_wait = false;
  };

  // `tracker` may be null.
  Watchdog(const State& state, const Tracker* tracker, Clock::duration timeout,
           std::function<void(const Finding&)> report);
  ~Watchdog();

  void Enter(const Waiting& waiting);
  void Leave();

 private:
  struct Entry : Waiting {
    Clock::time_point since;
    Ticks ticks = 0;
  };
  struct Slot {
    std::mutex mutex;
    std::optional<Entry> entry;
  };

  void Run();
  std::optional<Finding> Explain(const Entry& entry) const;

  const State& state_;
  const Tracker* const tracker_;
  const Clock::duration timeout_;
  const std::function<void(const Finding&)> report_;
  PerThread<Slot> slots_;

  std::mutex mutex_;
  std::condition_variable stopping_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_FAULT_WATCHDOG_H_
