#include "core/state/launch/wait_history.h"

#include <algorithm>
#include <cstring>

namespace cuvet {

void WorkSet::Advance(StreamId stream, Ticks time) {
  Ticks& known = times_[stream];
  known = std::max(known, time);
}

Ticks WorkSet::TimeOf(StreamId stream) const {
  const auto time_of = [&](StreamId key) {
    const auto entry = times_.find(key);
    return entry != times_.end() ? entry->second : 0;
  };
  return std::max(time_of(stream), time_of(StreamId::kNone));
}

void WaitHistory::AddCompletion(ContextId context, StreamId stream, Ticks time) {
  if (time != 0) completions_.Mine().Advance(context, stream, time);
}

void WaitHistory::AddEventRecord(uint64_t event, ContextId context, StreamId stream, Ticks time) {
  Add({event, time, stream, context, EventUse::Kind::kRecord});
}

void WaitHistory::AddEventWait(uint64_t event, StreamId stream, Ticks time) {
  Add({event, time, stream, ContextId::kNone, EventUse::Kind::kWait});
}

void WaitHistory::AddEventCompletion(uint64_t event, Ticks time) {
  if (time != 0) Add({event, time, StreamId::kNone, ContextId::kNone, EventUse::Kind::kCompletion});
}

std::vector<WaitHistory::EventUse> WaitHistory::Uses() const {
  std::vector<EventUse> uses;
  events_.ForEach([&](EventRing& ring) {
    const std::vector<uint64_t> words = ring.Snapshot();
    for (size_t end = words.size(); end >= kUseWords; end -= kUseWords) {
      std::memcpy(&uses.emplace_back(), &words[end - kUseWords], sizeof(EventUse));
    }
  });
  return uses;
}

std::vector<WaitHistory::Link> WaitHistory::LinksOf(std::vector<EventUse> uses) {
  std::ranges::sort(uses, {}, &EventUse::time);
  absl::flat_hash_map<uint64_t, EventUse> records;
  std::vector<Link> links;
  for (const EventUse& use : uses) {
    if (use.event == 0) continue;
    if (use.kind == EventUse::Kind::kRecord) {
      records[use.event] = use;
    } else if (const auto record = records.find(use.event); record != records.end()) {
      links.push_back({use, record->second});
    }
  }
  return links;
}

WorkSet WaitHistory::Finished(ContextId context) const {
  WorkSet finished;
  completions_.ForEach([&](const StreamTimes& completions) {
    completions.ForEach([&](ContextId owner, StreamId stream, Ticks time) {
      if (owner == context) finished.Advance(stream, time);
    });
  });
  for (const auto& [use, record] : LinksOf(Uses())) {
    if (use.kind == EventUse::Kind::kCompletion && record.context == context) {
      finished.Advance(record.stream, record.time);
    }
  }
  return finished;
}

// A wait depends only on earlier waits, so one pass from the newest finds them all.
void WaitHistory::FollowWaits(const std::vector<Link>& links, WorkSet& frontier) {
  for (auto link = links.rbegin(); link != links.rend(); ++link) {
    const auto& [use, record] = *link;
    if (use.kind == EventUse::Kind::kWait && frontier.Covers(use.stream, use.time)) {
      frontier.Advance(record.stream, record.time);
    }
  }
}

WorkSet WaitHistory::AwaitedByStream(StreamId stream, Ticks time) const {
  WorkSet awaited;
  awaited.Advance(stream, time);
  AddAwaited(awaited);
  return awaited;
}

WorkSet WaitHistory::AwaitedByEvent(uint64_t event, Ticks time) const {
  // Model the host's wait as that of an extra stream.
  constexpr StreamId kHost{UINT64_MAX};
  std::vector<EventUse> uses = Uses();
  uses.push_back({event, time, kHost, ContextId::kNone, EventUse::Kind::kWait});
  WorkSet awaited;
  awaited.Advance(kHost, time);
  FollowWaits(LinksOf(std::move(uses)), awaited);
  return awaited;
}

}  // namespace cuvet
