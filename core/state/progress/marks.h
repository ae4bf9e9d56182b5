#ifndef CUVET_CORE_STATE_PROGRESS_MARKS_H_
#define CUVET_CORE_STATE_PROGRESS_MARKS_H_

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <vector>

#include "core/base/thread_cache.h"
#include "core/operations/call.h"
#include "core/state/progress/progress_driver.h"
#include "core/state/progress/stage.h"

namespace cuvet {

// Tracks streams' progress using only documented API, by enqueuing a mark (a write to pinned
// memory) after a launch. A mark costs the host about as much as a launch. So every launch gets one
// only while its stream has a backlog, which hides that cost; otherwise marks are limited to a
// share of the thread's time.
class Marks {
 public:
  explicit Marks(ProgressDriver& driver) : driver_(driver) {}

  static bool Owns(Position position) { return position.counter_id >= kFirstCounterId; }

  // The position has no counter if the launch got no mark.
  Position AfterLaunch(CUstream stream, const Call& call);

  Reading Read(Position position) const;

  // Ending a context unpins its marks' memory, so no mark is enqueued between Pause and Resume.
  void Pause() { ++pauses_; }
  void Resume(absl::FunctionRef<bool(const Owner&)> has_ended);

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr uint32_t kFirstCounterId = uint32_t{1} << 31;

  // One context's marks. Mark N writes N to slot N % kPlaces, which is not reused until it has.
  struct alignas(kPageBytes) MarkBuffer {
    static constexpr uint32_t kPlaces = 8192;

    bool IsDone(uint32_t mark) const {
      return enqueued[mark % kPlaces] != mark || written[mark % kPlaces] == mark;
    }

    std::atomic<uint32_t> written[kPlaces] = {};  // By the GPU.
    std::atomic<uint32_t> enqueued[kPlaces] = {};
    std::atomic<uint32_t> last_mark = 0;
    std::atomic<Address> device_address = 0;  // The device's address for `written`.
    std::atomic<uint32_t> counter_id = 0;
    Owner owner;  // Has no context while the buffer is unused.
  };

  struct PendingMark {
    uint32_t mark;
    Clock::time_point enqueued;
  };
  struct StreamMarks {
    StreamId stream = StreamId::kNone;
    uint32_t counter_id = 0;
    std::vector<PendingMark> pending;  // The oldest few marks not yet seen written.
  };
  struct Thread {
    StreamMarks streams[32];
    Clock::time_point paid_until;
  };

  // The buffer has no device address if it could not be pinned.
  MarkBuffer* FindOrPinBuffer(CUstream stream, Context context);
  // Returns the mark, or zero.
  uint32_t Enqueue(CUstream stream, MarkBuffer& buffer);

  ProgressDriver& driver_;
  std::atomic<int> pauses_ = 0;
  PerThread<Thread> threads_;
  ThreadCache<MarkBuffer*, 8> cache_;

  mutable std::mutex mutex_;
  // Never freed, since a thread may read a buffer as its context ends. Later contexts reuse them.
  std::vector<std::unique_ptr<MarkBuffer>> buffers_;
  uint32_t next_counter_id_ = kFirstCounterId;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_PROGRESS_MARKS_H_
