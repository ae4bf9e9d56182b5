#ifndef CUVET_CORE_CHECKS_ORDER_HAPPENS_BEFORE_H_
#define CUVET_CORE_CHECKS_ORDER_HAPPENS_BEFORE_H_

#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "core/state/memory/allocation.h"

namespace cuvet {

// Tracks, with vector clocks, which work on streams is sure to finish before other work starts.
//
// The host counts as one thread, since cuvet cannot see how host threads synchronise. So work that
// any thread has waited for precedes all later work, and needs no place in a clock. Work that has
// been forgotten counts as finished. Not thread-safe.
class HappensBefore {
 public:
  // The most streams to remember that were destroyed, or whose creation was not seen ("loose").
  static constexpr size_t kLooseStreams = 512;

  // A stream with its context, since each context has default streams of its own.
  using Queue = std::pair<StreamId, ContextId>;
  struct Point {
    Queue queue;
    uint64_t tick = 0;
  };
  // Identifies a point that one stream marks and another waits for, such as an event by its id.
  using Marker = uint64_t;

  // A stream that was never added is taken to be a blocking stream.
  void AddStream(Queue queue, bool is_blocking);
  void RemoveStream(Queue queue);
  void RemoveContext(ContextId context);

  // Adds a piece of work.
  Point Enqueue(Queue queue);
  // Adds a gate: a wait for something unknown, perhaps for work that is yet to be enqueued.
  void EnqueueGate(Queue queue);

  void Mark(Marker marker, Queue queue);
  void Await(Marker marker, Queue queue);
  void CopyMarker(Marker from, Marker to);
  void RemoveMarker(Marker marker) { markers_.erase(marker); }

  // Record that the host has waited for this work. With no context, FinishContext covers all work.
  void FinishMarker(Marker marker);
  void FinishStream(Queue queue);
  void FinishContext(std::optional<ContextId> context);
  // Assumes that the stream's work (with no stream, all work) has finished, since the host may
  // learn so in a way that cuvet cannot see. Unlike a real wait, this does not clear gates.
  void PresumeFinished(std::optional<Queue> queue);

  bool HasFinished(Point point) const;
  // Grows whenever more work may have finished.
  uint64_t finishes() const { return finishes_; }
  // Whether `point` precedes the latest work of `queue`.
  bool Precedes(Point point, Queue queue) const;
  // Whether the latest work of `queue` may be behind a gate, so that its order is unknown.
  bool IsGated(Queue queue) const;

  // For a test that the state is bounded.
  size_t size() const;

 private:
  using Clock = absl::InlinedVector<Point, 2>;

  struct Lane {
    Clock others;  // The points on other streams that this stream's latest work follows.
    uint64_t latest = 0;
    uint64_t finished = 0;
    uint64_t seen = 0;  // Like `finished`, but counts only real waits, not PresumeFinished.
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
  uint64_t finishes_ = 0;
  bool has_had_gates_ = false;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_ORDER_HAPPENS_BEFORE_H_
