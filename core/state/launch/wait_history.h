#ifndef CUVET_CORE_STATE_LAUNCH_WAIT_HISTORY_H_
#define CUVET_CORE_STATE_LAUNCH_WAIT_HISTORY_H_

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/base/per_thread.h"
#include "core/state/launch/stream_times.h"
#include "core/state/launch/word_ring.h"
#include "core/state/memory/allocation.h"

namespace cuvet {

// A set of GPU work: on each stream, all that was enqueued up to some time. A time given for
// StreamId::kNone applies to every stream.
class WorkSet {
 public:
  void Advance(StreamId stream, Ticks time);
  bool Covers(StreamId stream, Ticks time) const { return time <= TimeOf(stream); }
  // Zero if the set has none of the stream's work.
  Ticks TimeOf(StreamId stream) const;

 private:
  absl::flat_hash_map<StreamId, Ticks> times_;
};

// Records synchronisation: which work host waits have proved finished, and which events streams
// wait for. Recording takes no lock and writes only the thread's memory. Old entries are dropped.
class WaitHistory {
 public:
  // Work launched before `time` on `stream` (if kNone, anywhere in `context`) has finished.
  void AddCompletion(ContextId context, StreamId stream, Ticks time);

  // `event` is the id of the event's Handle. Each `time` is taken before the real call.
  void AddEventRecord(uint64_t event, ContextId context, StreamId stream, Ticks time);
  void AddEventWait(uint64_t event, StreamId stream, Ticks time);
  void AddEventCompletion(uint64_t event, Ticks time);

  WorkSet Finished(ContextId context) const;

  // Extends `finished` with the work that it waited for through events.
  void AddAwaited(WorkSet& finished) const { FollowWaits(LinksOf(Uses()), finished); }

  // The work that must finish before a wait that began at `time` can, as far as events tell.
  WorkSet AwaitedByStream(StreamId stream, Ticks time) const;
  WorkSet AwaitedByEvent(uint64_t event, Ticks time) const;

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
  // Pairs a wait for an event, or its completion, with the event's latest record at that time.
  struct Link {
    EventUse use;
    EventUse record;
  };

  void Add(const EventUse& use) { EventRing::Writer(events_.Mine()).PutStruct(use); }
  std::vector<EventUse> Uses() const;
  // Oldest first.
  static std::vector<Link> LinksOf(std::vector<EventUse> uses);
  static void FollowWaits(const std::vector<Link>& links, WorkSet& frontier);

  PerThread<StreamTimes> completions_;
  PerThread<EventRing> events_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_LAUNCH_WAIT_HISTORY_H_
