#ifndef CUVET_CORE_STATE_CALL_COUNTS_H_
#define CUVET_CORE_STATE_CALL_COUNTS_H_

#include <atomic>
#include <chrono>
#include <cstdint>

#include "core/base/per_thread.h"
#include "core/operations/call.h"

namespace cuvet {

// Counts each thread's calls, and knows which threads are in one that may hold the driver's lock.
class CallCounts {
 public:
  // Gives the call its number, unless it has one.
  [[gnu::always_inline]] void Count(Call& call) {
    uint64_t& number = call.outermost().number;
    if (number != 0) [[unlikely]] {
      return;
    }
    std::atomic<uint64_t>& calls = threads_.Mine().count;
    number = calls.load(std::memory_order_relaxed) + 1;
    calls.store(number, std::memory_order_relaxed);
  }

  uint64_t Total() const;

  [[gnu::always_inline]] void SetMayHoldDriver(bool may_hold) {
    threads_.Mine().may_hold_driver.store(may_hold, std::memory_order_relaxed);
  }

  // A copy or a free keeps the driver's lock while it waits for the GPU, and a question of cuvet's
  // would wait with it, for ever if a kernel hangs. Gives each call that is under way a short while
  // to return, and says whether any has not.
  bool IsDriverHeld() const;

 private:
  struct Thread {
    void Absorb(const Thread& exiting) { count += exiting.count; }

    std::atomic<uint64_t> count = 0;
    std::atomic<bool> may_hold_driver = false;
    // The latest call that IsDriverHeld has found under way. ForEach's lock guards these.
    uint64_t watched = 0;
    std::chrono::steady_clock::time_point watched_since;
  };

  PerThread<Thread> threads_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_CALL_COUNTS_H_
