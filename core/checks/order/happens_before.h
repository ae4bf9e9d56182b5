#ifndef CUVET_CORE_CHECKS_ORDER_HAPPENS_BEFORE_H_
#define CUVET_CORE_CHECKS_ORDER_HAPPENS_BEFORE_H_

#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "core/state/memory/allocation.h"

namespace cuvet {

// Which work on streams is sure to finish before which other starts, by vector clocks.
//
// The host counts as one thread, since how its threads synchronise cannot be seen. So what any of
// them has waited for precedes all later work, and needs no place in a clock. What is forgotten
// counts as finished. Not thread-safe.
class HappensBefore {
 public:
  // Of streams that have been destroyed or were never created, how many are remembered.
  static constexpr size_t kLooseStreams = 512;

  // Each context has default streams of its own.
  using Queue = std::pair<StreamId, ContextId>;
  struct Point {
    Queue queue;
    uint64_t tick = 0;
  };
  // An event's id, or any other number for a place that one stream marks and another waits for.
  using Marker = uint64_t;

  // A stream that is not added is a blocking one.
  void AddStream(Queue queue, bool is_blocking);
  void RemoveStream(Queue queue);
  void RemoveContext(ContextId context);

  // Adds a piece of work.
  Point Enqueue(Queue queue);
  // Adds a wait for something unknown, perhaps for work that is yet to be enqueued.
  void EnqueueGate(Queue queue);

  void Mark(Marker marker, Queue queue);
  void Await(Marker marker, Queue queue);
  void CopyMarker(Marker from, Marker to);
  void RemoveMarker(Marker marker) { markers_.erase(marker); }

  // The host has seen these finish. Without a context, all has.
  void FinishMarker(Marker marker);
  void FinishStream(Queue queue);
  void FinishContext(std::optional<ContextId> context);
  // The host may learn, in a way that cannot be seen, that the stream's work has finished, or
  // without one that all has. That opens no gate.
  void PresumeFinished(std::optional<Queue> queue);

  bool HasFinished(Point point) const;
  // Whether `point` precedes the latest work of `queue`.
  bool Precedes(Point point, Queue queue) const;
  // Whether that work may wait for a gate, so that nothing can be said of its order.
  bool IsGated(Queue queue) const;

  // For a test that the state is bounded.
  size_t size() const;

 private:
  using Clock = absl::InlinedVector<Point, 2>;

  struct Lane {
    Clock others;  // What its latest work follows.
    uint64_t latest = 0;
    uint64_t finished = 0;
    uint64_t seen = 0;  // Of that, what is more than presumed.
    uint64_t first_gate = 0;
    uint64_t last_gate = 0;
    uint64_t legacy_followed = 0;
    bool is_blocking = true;
    bool is_loose = true;
  };

  Lane& LaneOf(Queue queue);
  Clock FrontOf(Queue queue) const;
  void Join(Lane& lane, Queue own, const Clock& clock);
  void Finish(const Clock& clock, bool is_seen = true);
  bool IsPastGate(Point point) const;
  void ForgetLooseLanes();

  absl::flat_hash_map<Queue, Lane> lanes_;
  absl::flat_hash_map<Marker, Clock> markers_;
  // The blocking streams that have work which their legacy stream does not follow yet.
  absl::flat_hash_set<Queue> ahead_of_legacy_;
  size_t loose_lanes_ = 0;
  uint64_t tick_ = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_ORDER_HAPPENS_BEFORE_H_
