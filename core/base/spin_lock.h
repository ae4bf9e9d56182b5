#ifndef CUVET_CORE_BASE_SPIN_LOCK_H_
#define CUVET_CORE_BASE_SPIN_LOCK_H_

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "core/base/no_cancellation.h"
#include "core/base/processor.h"

// Null unless the program has ThreadSanitizer, which sees cuvet's calls of memcpy and malloc but
// not its atomics.
extern "C" [[gnu::weak]] void __tsan_acquire(void* lock);
extern "C" [[gnu::weak]] void __tsan_release(void* lock);

namespace cuvet {

// A lock that is held briefly and rarely wanted by two threads. Unlike std::mutex, it takes one
// atomic instruction and no call of glibc, whose code is cold after a framework's operation.
class SpinLock {
 public:
  void lock() {
    while (is_held_.exchange(true)) [[unlikely]] {
      WaitUntilFree();
    }
    if (__tsan_acquire != nullptr) [[unlikely]] {
      __tsan_acquire(this);
    }
  }
  void unlock() {
    if (__tsan_release != nullptr) [[unlikely]] {
      __tsan_release(this);
    }
    is_held_.store(false, std::memory_order_release);
  }
  bool is_held() const { return is_held_.load(); }

  // Sleeps longer and longer in the end. That lets a holder of lower priority run, and shows a
  // crash's stopped threads that they are in the way.
  [[gnu::noinline]] void WaitUntilFree() const {
    constexpr int kSpins = 200;
    constexpr std::chrono::microseconds kLongestSleep(64000);
    const NoCancellation no_cancellation;
    for (std::chrono::microseconds sleep(20);; sleep = std::min(2 * sleep, kLongestSleep)) {
      for (int spins = 0; spins < kSpins; ++spins) {
        if (!is_held()) return;
        PauseProcessor();
      }
      std::this_thread::sleep_for(sleep);
    }
  }

 private:
  std::atomic<bool> is_held_ = false;
};

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_SPIN_LOCK_H_
