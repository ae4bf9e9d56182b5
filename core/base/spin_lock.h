#ifndef CUVET_CORE_BASE_SPIN_LOCK_H_
#define CUVET_CORE_BASE_SPIN_LOCK_H_

#include <atomic>
#include <chrono>
#include <thread>

#include "core/base/no_cancellation.h"
#include "core/base/processor.h"

namespace cuvet {

// A lock that is held briefly and rarely wanted by two threads. Unlike std::mutex, it takes one
// atomic instruction and no call of glibc, whose code is cold after a framework's operation.
class SpinLock {
 public:
  void lock() {
    if (is_held_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
      Wait();
    }
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  // Sleeps in the end, so that a holder of lower priority gets to run.
  [[gnu::noinline]] void Wait() {
    const NoCancellation no_cancellation;
    constexpr int kSpins = 1000;
    for (int spins = 0; is_held_.load() || is_held_.exchange(true);) {
      ++spins < kSpins ? PauseProcessor()
                       : std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
  }

  std::atomic<bool> is_held_ = false;
};

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_SPIN_LOCK_H_
