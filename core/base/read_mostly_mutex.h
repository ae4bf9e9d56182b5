#ifndef CUVET_CORE_BASE_READ_MOSTLY_MUTEX_H_
#define CUVET_CORE_BASE_READ_MOSTLY_MUTEX_H_

#include <atomic>
#include <mutex>
#include <thread>

#include "core/base/per_thread.h"

namespace cuvet {

// A reader-writer lock whose readers write only their own cache line; a writer visits every
// running thread's. It is not reentrant. Never call CUDA or the loader while holding it.
class ReadMostlyMutex {
 public:
  class ReadLock {
   public:
    explicit ReadLock(const ReadMostlyMutex& mutex) : reading_(mutex.reading_.Mine()) {
      reading_.store(true);
      if (mutex.writing_.load()) [[unlikely]] {
        reading_.store(false);
        const std::lock_guard wait_for_writer(mutex.writer_);
        reading_.store(true);
      }
    }
    ReadLock(const ReadLock&) = delete;
    ~ReadLock() { reading_.store(false, std::memory_order_release); }

   private:
    std::atomic<bool>& reading_;
  };

  class WriteLock {
   public:
    explicit WriteLock(const ReadMostlyMutex& mutex) : mutex_(mutex), alone_(mutex.writer_) {
      mutex.writing_.store(true);
      mutex.reading_.ForEach([](const std::atomic<bool>& reading) {
        while (reading.load()) std::this_thread::yield();
      });
    }
    WriteLock(const WriteLock&) = delete;
    ~WriteLock() { mutex_.writing_.store(false, std::memory_order_release); }

   private:
    const ReadMostlyMutex& mutex_;
    std::lock_guard<std::mutex> alone_;
  };

 private:
  PerThread<std::atomic<bool>> reading_;
  mutable std::atomic<bool> writing_ = false;
  mutable std::mutex writer_;
};

using ReadLock = ReadMostlyMutex::ReadLock;
using WriteLock = ReadMostlyMutex::WriteLock;

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_READ_MOSTLY_MUTEX_H_
