#include "core/state/progress/in_flight.h"

#include <algorithm>
#include <iterator>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace cuvet {
namespace {

// A time just before the launch's call began. PastLaunch::time is when a call ended, so this covers
// only the launches that certainly precede this one.
Ticks JustBefore(const PastLaunch& launch) { return std::max<Ticks>(launch.started, 1) - 1; }

// Classifies one context's launches as finished, running or waiting, for InFlight::Find.
class Analysis {
 public:
  Analysis(const State& state, Context context)
      : state_(state),
        context_(context),
        launches_(state.launches().In(context.id)),
        finished_(state.waits().Finished(context.id)) {
    for (const PastLaunch& launch : launches_) {
      readings_.push_back(state.tracker() != nullptr ? state.tracker()->Read(launch.position)
                                                     : Reading{});
    }
    state.handles(HandleKind::kStream).ForEach([&](const Handle& stream) {
      if (stream.is_non_blocking || stream.context.id != context.id) return;
      legacy_of_[StreamId{stream.id}] = DefaultStreamIn(stream.context.green, kLegacyStream);
    });
    for (const PastLaunch& launch : launches_) {
      if (!IsDefaultStream(launch.stream) || IsLegacyStream(launch.stream)) continue;
      legacy_of_[launch.stream] =
          DefaultStreamIn(GreenOfDefaultStream(launch.stream), kLegacyStream);
    }
  }

  InFlight Run() && {
    if (ContradictsWaits()) std::ranges::fill(readings_, Reading{});
    for (const auto& [stream, legacy] : legacy_of_)
      legacy_reached_[legacy] = finished_.TimeOf(legacy);
    FollowReadings();
    FollowOrderBetweenStreams();
    InFlight in_flight{.has_forgotten_launch = HasForgottenLaunch()};
    for (size_t i = 0; i < launches_.size(); ++i) {
      const PastLaunch& launch = launches_[i];
      const Stage stage = readings_[i].stage;
      const auto blocked = blocked_from_.find(launch.stream);
      if (stage == Stage::kFinished || finished_.Covers(launch.stream, launch.time)) {
        in_flight.finished.push_back(launch);
      } else if (stage == Stage::kWaiting ||
                 (blocked != blocked_from_.end() && launch.started > blocked->second)) {
        in_flight.waiting.push_back(launch);
      } else {
        in_flight.running.push_back({launch, context_, stage == Stage::kStarted, IsOvertaken(i)});
      }
    }
    return in_flight;
  }

 private:
  // A launch that a wait has seen finish cannot be waiting, unless the counters are misread.
  bool ContradictsWaits() const {
    for (size_t i = 0; i < launches_.size(); ++i) {
      if (readings_[i].stage == Stage::kWaiting &&
          finished_.Covers(launches_[i].stream, launches_[i].time)) {
        return true;
      }
    }
    return false;
  }

  // A stream starts a launch only when its earlier ones have finished.
  void FollowReadings() {
    for (size_t i = 0; i < launches_.size(); ++i) {
      const PastLaunch& launch = launches_[i];
      const Stage stage = readings_[i].stage;
      if (stage == Stage::kWaiting || stage == Stage::kUnfinished) {
        blocked_from_.try_emplace(launch.stream, launch.time);
      } else if (stage == Stage::kFinished ||
                 (stage == Stage::kStarted && !launch.may_overlap_previous)) {
        finished_.Advance(launch.stream, JustBefore(launch));
        const auto legacy = legacy_of_.find(launch.stream);
        if (legacy != legacy_of_.end()) finished_.Advance(legacy->second, JustBefore(launch));
        if (IsLegacyStream(launch.stream)) {
          Ticks& reached = legacy_reached_[launch.stream];
          reached = std::max(reached, JustBefore(launch));
        }
      }
    }
  }

  // Work also waits for events, and on a legacy default stream for all blocking streams.
  void FollowOrderBetweenStreams() {
    for (const auto& [stream, legacy] : legacy_of_) {
      finished_.Advance(stream, legacy_reached_[legacy]);
    }
    state_.waits().AddAwaited(finished_);
  }

  bool IsOvertaken(size_t index) const {
    const uint32_t later_work = readings_[index].started_since;
    const Position own = launches_[index].position;
    // Streams share channels. If launches explain the counter, this stream need not have moved.
    uint64_t explained = 0;
    for (const PastLaunch& other : launches_) {
      if (other.position.counter_id == own.counter_id &&
          other.position.after - own.after - 1 < later_work) {
        explained += other.position.after - other.position.before;
      }
    }
    return explained < later_work;
  }

  bool HasForgottenLaunch() const {
    absl::flat_hash_map<StreamId, Ticks> latest;
    for (const PastLaunch& launch : launches_) latest[launch.stream] = launch.time;
    // Either a stream has not got as far as the launches that are remembered of it...
    const Ticks horizon = state_.launches().CompleteSince();
    absl::flat_hash_set<StreamId> reached;
    for (size_t i = 0; i < launches_.size(); ++i) {
      const Stage stage = readings_[i].stage;
      if (stage == Stage::kStarted || stage == Stage::kFinished)
        reached.insert(launches_[i].stream);
    }
    bool has_one = std::ranges::any_of(latest, [&](const auto& entry) {
      return !reached.contains(entry.first) && !finished_.Covers(entry.first, horizon);
    });
    // ...or its last launch is not remembered.
    state_.launches().ForEachStream(context_.id, [&](StreamId stream, Ticks time) {
      has_one |= time > latest[stream] && !finished_.Covers(stream, time);
    });
    return has_one;
  }

  const State& state_;
  const Context context_;
  const std::vector<PastLaunch> launches_;
  std::vector<Reading> readings_;  // One for each launch.
  WorkSet finished_;
  // For each stream, a time from which none of its launches has started.
  absl::flat_hash_map<StreamId, Ticks> blocked_from_;
  // For each blocking stream, the legacy default stream with which it synchronises implicitly.
  absl::flat_hash_map<StreamId, StreamId> legacy_of_;
  // For each legacy default stream, the time of its latest wait that has ended or launch that has
  // started.
  absl::flat_hash_map<StreamId, Ticks> legacy_reached_;
};

}  // namespace

InFlight InFlight::Find(const State& state, Context context) {
  return Analysis(state, context).Run();
}

void InFlight::Append(InFlight other) {
  std::ranges::move(other.finished, std::back_inserter(finished));
  std::ranges::move(other.running, std::back_inserter(running));
  std::ranges::move(other.waiting, std::back_inserter(waiting));
  has_forgotten_launch |= other.has_forgotten_launch;
}

}  // namespace cuvet
