#include "core/state/launch/stream_times.h"

#include "core/base/thread_cache.h"

namespace cuvet {

void StreamTimes::Advance(ContextId context, StreamId stream, Ticks time) {
  Slot* oldest = nullptr;
  for (size_t tried = 0; tried < kSlotsTried; ++tried) {
    Slot& slot = slots_[(SlotOf<kSlots>(KeyOf(context, stream)) + tried) % kSlots];
    if (slot.stream == stream && slot.context == context) {
      if (slot.time < time) slot.time.store(time, std::memory_order_release);
      return;
    }
    if (oldest == nullptr || slot.time < oldest->time) oldest = &slot;
  }
  oldest->time.store(0, std::memory_order_release);
  oldest->context.store(context, std::memory_order_release);
  oldest->stream.store(stream, std::memory_order_release);
  oldest->time.store(time, std::memory_order_release);
}

void StreamTimes::ForEach(absl::FunctionRef<void(ContextId, StreamId, Ticks)> visit) const {
  for (const Slot& slot : slots_) {
    const Ticks time = slot.time;
    const ContextId context = slot.context;
    const StreamId stream = slot.stream;
    if (time != 0 && slot.time == time) visit(context, stream, time);
  }
}

void StreamTimes::Absorb(const StreamTimes& other) {
  other.ForEach(
      [&](ContextId context, StreamId stream, Ticks time) { Advance(context, stream, time); });
}

}  // namespace cuvet
