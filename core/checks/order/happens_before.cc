#include "core/checks/order/happens_before.h"

#include <algorithm>
#include <vector>

namespace cuvet {

HappensBefore::Lane& HappensBefore::LaneOf(Queue queue) {
  if (const auto known = lanes_.find(queue); known != lanes_.end()) return known->second;
  if (loose_lanes_ >= kLooseStreams) ForgetLooseLanes();
  ++loose_lanes_;
  return lanes_[queue] = {.finished = tick_, .seen = tick_};
}

void HappensBefore::ForgetLooseLanes() {
  std::vector<std::pair<uint64_t, Queue>> loose;
  for (const auto& [queue, lane] : lanes_) {
    // Streams whose work has finished are forgotten first, as nothing is lost with them.
    if (lane.is_loose) loose.emplace_back(lane.latest > lane.seen ? lane.latest : 0, queue);
  }
  std::ranges::sort(loose);
  loose.resize(loose.size() - std::min(loose.size(), kLooseStreams / 2));
  for (const auto& [latest, queue] : loose) {
    Finish(FrontOf(queue));
    lanes_.erase(queue);
    ahead_of_legacy_.erase(queue);
    --loose_lanes_;
  }
}

void HappensBefore::AddStream(Queue queue, bool is_blocking) {
  Lane& lane = LaneOf(queue);
  lane.is_blocking = is_blocking;
  if (std::exchange(lane.is_loose, false)) --loose_lanes_;
}

void HappensBefore::RemoveStream(Queue queue) {
  const auto lane = lanes_.find(queue);
  if (lane != lanes_.end() && !std::exchange(lane->second.is_loose, true)) ++loose_lanes_;
}

void HappensBefore::RemoveContext(ContextId context) {
  FinishContext(context);
  for (const auto& [queue, lane] : lanes_) {
    if (queue.second == context) RemoveStream(queue);
  }
}

HappensBefore::Clock HappensBefore::FrontOf(Queue queue) const {
  const auto lane = lanes_.find(queue);
  if (lane == lanes_.end()) return {};
  Clock front = lane->second.others;
  front.push_back({queue, lane->second.latest});
  return front;
}

void HappensBefore::Join(Lane& lane, Queue own, const Clock& clock) {
  Clock& others = lane.others;
  const auto is_spent = [&](const Point& point) {
    return HasFinished(point) && !IsPastGate(point);
  };
  others.erase(std::remove_if(others.begin(), others.end(), is_spent), others.end());
  for (const Point& point : clock) {
    if (point.queue == own || is_spent(point)) continue;
    const auto known = std::ranges::find(others, point.queue, &Point::queue);
    if (known == others.end()) {
      others.push_back(point);
    } else {
      known->tick = std::max(known->tick, point.tick);
    }
  }
}

HappensBefore::Point HappensBefore::Enqueue(Queue queue) {
  Lane& lane = LaneOf(queue);
  const Queue legacy = {kLegacyStream, queue.second};
  if (queue == legacy) {
    absl::erase_if(ahead_of_legacy_, [&](const Queue& other) {
      if (other.second == queue.second) Join(lane, queue, FrontOf(other));
      return other.second == queue.second;
    });
  } else if (lane.is_blocking) {
    const auto other = lanes_.find(legacy);
    if (other != lanes_.end() && other->second.latest != lane.legacy_followed) {
      lane.legacy_followed = other->second.latest;
      Join(lane, queue, FrontOf(legacy));
    }
    ahead_of_legacy_.insert(queue);
  }
  lane.latest = ++tick_;
  return {queue, tick_};
}

void HappensBefore::EnqueueGate(Queue queue) {
  const uint64_t tick = Enqueue(queue).tick;
  Lane& lane = LaneOf(queue);
  if (lane.last_gate <= lane.seen) lane.first_gate = tick;
  lane.last_gate = tick;
  has_had_gates_ = true;
}

void HappensBefore::Mark(Marker marker, Queue queue) {
  Enqueue(queue);
  markers_[marker] = FrontOf(queue);
}

void HappensBefore::Await(Marker marker, Queue queue) {
  Enqueue(queue);
  const auto clock = markers_.find(marker);
  if (clock != markers_.end()) Join(LaneOf(queue), queue, clock->second);
}

void HappensBefore::CopyMarker(Marker from, Marker to) {
  const auto clock = markers_.find(from);
  Clock copy = clock != markers_.end() ? clock->second : Clock();
  markers_[to] = std::move(copy);
}

void HappensBefore::Finish(const Clock& clock, bool is_seen) {
  ++finishes_;
  for (const Point& point : clock) {
    const auto known = lanes_.find(point.queue);
    if (known == lanes_.end()) continue;
    Lane& lane = known->second;
    lane.finished = std::max(lane.finished, point.tick);
    if (is_seen) lane.seen = std::max(lane.seen, point.tick);
  }
}

void HappensBefore::PresumeFinished(std::optional<Queue> queue) {
  if (queue) {
    Enqueue(*queue);
    return Finish(FrontOf(*queue), /*is_seen=*/false);
  }
  ++finishes_;
  for (auto& [each, lane] : lanes_) lane.finished = std::max(lane.finished, lane.latest);
}

void HappensBefore::FinishMarker(Marker marker) {
  if (const auto clock = markers_.find(marker); clock != markers_.end()) Finish(clock->second);
}

void HappensBefore::FinishStream(Queue queue) {
  Enqueue(queue);
  Finish(FrontOf(queue));
}

void HappensBefore::FinishContext(std::optional<ContextId> context) {
  for (const auto& [queue, lane] : lanes_) {
    const bool is_in_it = !context || queue.second == *context || queue.second == ContextId::kNone;
    if (is_in_it && lane.latest > lane.seen) Finish(FrontOf(queue));
  }
}

bool HappensBefore::HasFinished(Point point) const {
  const auto lane = lanes_.find(point.queue);
  return lane == lanes_.end() || point.tick <= lane->second.finished;
}

bool HappensBefore::Precedes(Point point, Queue queue) const {
  if (point.queue == queue || HasFinished(point)) return true;
  const auto lane = lanes_.find(queue);
  return lane != lanes_.end() && std::ranges::any_of(lane->second.others, [&](const Point& known) {
           return known.queue == point.queue && known.tick >= point.tick;
         });
}

bool HappensBefore::IsPastGate(Point point) const {
  const auto lane = lanes_.find(point.queue);
  return lane != lanes_.end() && lane->second.last_gate > lane->second.seen &&
         point.tick >= lane->second.first_gate;
}

bool HappensBefore::IsGated(Queue queue) const {
  if (!has_had_gates_) return false;
  const auto is_past_gate = [&](const Point& point) { return IsPastGate(point); };
  const auto lane = lanes_.find(queue);
  return lane != lanes_.end() && (is_past_gate({queue, lane->second.latest}) ||
                                  std::ranges::any_of(lane->second.others, is_past_gate));
}

size_t HappensBefore::size() const {
  size_t size = lanes_.size() + markers_.size() + ahead_of_legacy_.size();
  for (const auto& [queue, lane] : lanes_) size += lane.others.size();
  for (const auto& [marker, clock] : markers_) size += clock.size();
  return size;
}

}  // namespace cuvet
