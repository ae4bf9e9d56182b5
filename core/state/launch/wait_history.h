#ifndef CUVET_CORE_STATE_LAUNCH_WAIT_HISTORY_H_
#define CUVET_CORE_STATE_LAUNCH_WAIT_HISTORY_H_

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/base/per_thread.h"
#include "core/state/launch/stream_times.h"
#include "core/state/launch/word_ring.h"
#include "core/state/memory/allocation.h"

namespace cuvet {

// For each stream, a time up to which its work is meant. StreamId::kNone stands for all streams.
class Frontier {
 public:
  void Advance(StreamId stream, Ticks time);
  bool Covers(StreamId stream, Ticks time) const { return time <= TimeOf(stream); }
  // Zero if none of the stream's work is meant.
  Ticks TimeOf(StreamId stream) const;

 private:
  absl::flat_hash_map<StreamId, Ticks> times_;
};

// What waits have proved of how far streams have come, and what streams wait for. Recording takes
// no lock and writes only the thread's memory; what is old is forgotten.
class WaitHistory {
 public:
  // Everything launched before `time` on the stream, or with none in the context, has finished.
  void AddCompletion(ContextId context, StreamId stream, Ticks time);

  // An event is known by its handle's id. Each `time` is from before the call.
  void AddEventRecord(uint64_t event, ContextId context, StreamId stream, Ticks time);
  void AddEventWait(uint64_t event, StreamId stream, Ticks time);
  void AddEventCompletion(uint64_t event, Ticks time);

  Frontier Finished(ContextId context) const;

  // Adds to work that has finished the work that it had to wait for, as far as events tell.
  void AddAwaited(Frontier& finished) const { FollowWaits(LinksOf(Uses()), finished); }

  // The work that must finish before a wait that began at `time` can, as far as events tell.
  Frontier AwaitedByStream(StreamId stream, Ticks time) const;
  Frontier AwaitedByEvent(uint64_t event, Ticks time) const;

 private:
  struct EventUse {
    enum class Kind : uint32_t { kRecord, kWait, kCompletion };

    uint64_t event;
    Ticks time;
    StreamId stream;
    ContextId context;
    Kind kind;
  };
  static constexpr size_t kUseWords = sizeof(EventUse) / sizeof(uint64_t);
  using EventRing = WordRing<4096 * kUseWords, kUseWords>;
  // A wait for an event, or its completion, with the record that the event held then.
  struct Link {
    EventUse use;
    EventUse record;
  };

  void Add(const EventUse& use) { EventRing::Writer(events_.Mine()).PutStruct(use); }
  std::vector<EventUse> Uses() const;
  // Oldest first.
  static std::vector<Link> LinksOf(std::vector<EventUse> uses);
  static void FollowWaits(const std::vector<Link>& links, Frontier& frontier);

  PerThread<StreamTimes> completions_;
  PerThread<EventRing> events_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_LAUNCH_WAIT_HISTORY_H_
