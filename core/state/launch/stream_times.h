#ifndef CUVET_CORE_STATE_LAUNCH_STREAM_TIMES_H_
#define CUVET_CORE_STATE_LAUNCH_STREAM_TIMES_H_

#include <atomic>

#include "absl/functional/function_ref.h"
#include "core/state/memory/allocation.h"

namespace cuvet {

// A fixed-size map from a stream to its latest time, which evicts the oldest entries. One thread
// writes it, and any thread may read it without blocking the writer.
class StreamTimes {
 public:
  void Advance(ContextId context, StreamId stream, Ticks time);
  void ForEach(absl::FunctionRef<void(ContextId, StreamId, Ticks)> visit) const;
  void Absorb(const StreamTimes& other);

 private:
  static constexpr size_t kSlots = 256;
  static constexpr size_t kSlotsTried = 8;

  struct Slot {
    std::atomic<ContextId> context;
    std::atomic<StreamId> stream;
    std::atomic<Ticks> time;  // Zero while the other fields are being changed.
  };

  Slot slots_[kSlots];
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_LAUNCH_STREAM_TIMES_H_
