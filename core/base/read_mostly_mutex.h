#ifndef CUVET_CORE_BASE_READ_MOSTLY_MUTEX_H_
#define CUVET_CORE_BASE_READ_MOSTLY_MUTEX_H_

#include <atomic>
#include <mutex>
#include <thread>

#include "core/base/per_thread.h"
#include "core/base/spin_lock.h"

namespace cuvet {

// A reader-writer lock whose readers count themselves on separate cache lines, all of which a
// writer reads. It is not reentrant. Never call CUDA or the loader while holding it.
class ReadMostlyMutex {
 public:
  class ReadLock {
   public:
    explicit ReadLock(const ReadMostlyMutex& mutex)
        : readers_(mutex.groups_[ThreadIndex() % std::size(mutex.groups_)].readers) {
      for (++readers_; mutex.writer_.is_held(); ++readers_) [[unlikely]] {
        --readers_;
        mutex.writer_.WaitUntilFree();
      }
    }
    ReadLock(const ReadLock&) = delete;
    ~ReadLock() { --readers_; }

   private:
    std::atomic<int>& readers_;
  };

  class WriteLock {
   public:
    explicit WriteLock(const ReadMostlyMutex& mutex) : alone_(mutex.writer_) {
      for (const Group& group : mutex.groups_) {
        while (group.readers.load() != 0) [[unlikely]] {
          std::this_thread::yield();
        }
      }
    }

   private:
    std::lock_guard<SpinLock> alone_;
  };

 private:
  struct alignas(kCacheLineBytes) Group {
    std::atomic<int> readers = 0;
  };

  mutable Group groups_[16];
  mutable SpinLock writer_;
};

using ReadLock = ReadMostlyMutex::ReadLock;
using WriteLock = ReadMostlyMutex::WriteLock;

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_READ_MOSTLY_MUTEX_H_
