#ifndef CUVET_CORE_STATE_LAUNCH_STREAM_TIMES_H_
#define CUVET_CORE_STATE_LAUNCH_STREAM_TIMES_H_

#include <atomic>

#include "absl/functional/function_ref.h"
#include "core/state/memory/allocation.h"

namespace cuvet {

// The latest time for each of the streams that were set most recently. One thread writes it, and
// any may read it without holding that one up.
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
    std::atomic<Ticks> time;  // Zero while the others change.
  };

  Slot slots_[kSlots];
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_LAUNCH_STREAM_TIMES_H_
