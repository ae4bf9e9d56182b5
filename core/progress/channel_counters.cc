#include "core/progress/channel_counters.h"

#include <algorithm>
#include <thread>

#include "core/base/thread_cache.h"

namespace cuvet {
namespace {

// Either can happen now and then with the right layout, when threads race.
constexpr int kMostUnplacedLaunches = 32;
constexpr int kMostContradictedWaits = 2;

}  // namespace

void ChannelCounters::SwitchLane(Thread& thread, const Call& call) {
  const auto place_of = [&](StreamId stream, ContextId context) -> Lane& {
    const Address key = static_cast<Address>(stream) ^ (static_cast<Address>(context) << 32);
    return thread.other_lanes[SlotOf<std::extent_v<decltype(thread.other_lanes)>>(key)];
  };
  const Lane wanted = place_of(call.stream, call.context.id);
  place_of(thread.lane.stream, thread.lane.context) = thread.lane;
  const bool is_known = wanted.stream == call.stream && wanted.context == call.context.id;
  thread.lane = is_known ? wanted : Lane{call.stream, call.context.id};
}

void ChannelCounters::NoteAllNumbers(Thread& thread) const {
  thread.lane.generation = 0;
  thread.numbers.clear();
  const ReadLock lock(mutex_);
  if (pauses_ != 0) return;
  for (const Channel& channel : channels_) {
    if (channel.context.id != thread.lane.context) continue;
    // A stream has to move only once all the channels for launches are in use.
    if (!channel.has_launches && thread.lane.structure != 0) continue;
    thread.numbers.emplace_back(channel.sequence, NumberOf(channel.address));
  }
}

Position ChannelCounters::PlaceOn(Thread& thread,
                                  absl::FunctionRef<bool(const Channel&)> is_it) const {
  Lane& lane = thread.lane;
  const ReadLock lock(mutex_);
  if (pauses_ != 0) return {};
  for (const Channel& channel : channels_) {
    if (channel.context.id != lane.context || !channel.has_launches || !is_it(channel)) continue;
    const uint32_t after = NumberOf(channel.address);
    const auto noted = std::ranges::find(thread.numbers, channel.sequence,
                                         &std::pair<uint32_t, uint32_t>::first);
    // Where no earlier number was noted, the launch may have any that the GPU has not passed.
    const uint32_t before = noted != thread.numbers.end()
                                ? noted->second
                                : ReadMapped<uint32_t>(channel.counter) - 1;
    if (after == before) continue;
    lane.generation = generation_;
    lane.channel = channel.address;
    lane.counter = channel.counter;
    lane.sequence = channel.sequence;
    lane.before = before;
    return {channel.sequence, before, after};
  }
  return {};
}

Position ChannelCounters::FindPosition(Thread& thread, CUstream stream, const Call& call) {
  Lane& lane = thread.lane;
  if (std::exchange(lane.generation, 0) != 0) thread.numbers = {{lane.sequence, lane.before}};
  const uint32_t generation = generation_;
  Position position;
  if (lane.structure != 0) {
    position = PlaceOn(thread, [&](const Channel& channel) {
      const auto is_noted = [&](const auto& noted) { return noted.first == channel.sequence; };
      return std::ranges::any_of(thread.numbers, is_noted) &&
             ReadMapped<Address>(channel.address + layout_.stream_in_channel) == lane.structure;
    });
  }
  if (position.sequence == 0) {
    // If another stream has used the channel since the launch, a default stream is not found again.
    lane.structure = layout_.FindStream(stream, driver_).value_or(lane.structure);
    const Address address = TryReadWord(lane.structure + layout_.channel_in_stream).value_or(0);
    const auto is_it = [&](const Channel& channel) { return channel.address == address; };
    position = PlaceOn(thread, is_it);
    if (position.sequence == 0 && address != 0) {
      AddChannel(address, stream, call.context, generation);
      position = PlaceOn(thread, is_it);
    }
  }
  const ReadLock lock(mutex_);
  if (position.sequence != 0) {
    thread.unplaced_launches = 0;
  } else if (pauses_ == 0 && ++thread.unplaced_launches > kMostUnplacedLaunches) {
    is_disproved_ = true;
  }
  return position;
}

void ChannelCounters::AddChannel(Address address, CUstream stream, Context context,
                                 uint32_t generation) {
  const auto find = [&](Address wanted) {
    return std::ranges::find(channels_, wanted, &Channel::address);
  };
  bool is_known = false;
  {
    const ReadLock lock(mutex_);
    is_known = find(address) != channels_.end();
  }
  std::vector<Channel> found;
  if (!is_known) {
    const SharedMappings mappings;
    std::vector<Address> candidates = layout_.ReadTable(stream, driver_);
    candidates.push_back(address);
    // Finding a counter reads it, which a context's end must not come between.
    const ReadLock lock(mutex_);
    if (pauses_ != 0 || generation != generation_) return;
    for (const Address candidate : candidates) {
      if (const std::optional<Address> counter = layout_.FindCounter(candidate, mappings)) {
        found.push_back({.address = candidate, .counter = *counter, .context = context});
      }
    }
  }
  const WriteLock lock(mutex_);
  if (pauses_ != 0 || generation != generation_) return;
  for (const Channel& channel : found) {
    if (find(channel.address) == channels_.end()) {
      channels_.emplace_back(channel).sequence = ++last_sequence_;
    }
  }
  if (const auto used = find(address); used != channels_.end() && !used->has_launches) {
    used->has_launches = true;
    used->context = context;
  }
}

void ChannelCounters::CheckAfterWait(const Call& call, Context context) {
  Thread& thread = threads_.Mine();
  const Lane& lane = thread.lane;
  const bool is_covered =
      call.stream == StreamId::kNone ? context.green == GreenId::kNone : call.stream == lane.stream;
  if (!is_covered || context.id != lane.context) return;
  const ChannelAccess access(*this, thread);
  if (!access) return;
  // The thread's latest launch has finished, so the counter must have passed the number before it.
  const uint32_t started = ReadMapped<uint32_t>(lane.counter);
  const uint32_t latest = NumberOf(lane.channel);
  if (latest - started < latest - lane.before || latest == lane.before) {
    thread.contradicted_waits = 0;
  } else if (++thread.contradicted_waits > kMostContradictedWaits) {
    is_disproved_ = true;
  }
}

Reading ChannelCounters::Read(Position position) const {
  const ReadLock lock(mutex_);
  const auto channel = std::ranges::find(channels_, position.sequence, &Channel::sequence);
  if (channel == channels_.end() || pauses_ != 0 || is_disproved_) return {};
  // The numbers wrap, so each is taken as a distance back from the latest.
  const uint32_t started = ReadMapped<uint32_t>(channel->counter);
  const uint32_t latest = NumberOf(channel->address);
  if (latest - position.after >= latest - started) {
    return {Stage::kStarted, started - position.after};
  }
  return {latest - position.before <= latest - started ? Stage::kWaiting : Stage::kUnknown};
}

void ChannelCounters::Pause() {
  {
    const WriteLock lock(mutex_);
    ++pauses_;
    generation_ = std::max<uint32_t>(generation_ + 1, 1);
  }
  threads_.ForEach([](const Thread& thread) {
    while (thread.is_reading.load()) std::this_thread::yield();
  });
}

void ChannelCounters::Resume(Context ended) {
  const WriteLock lock(mutex_);
  // A green context may have channels of its own. Those that it only shared are found again.
  std::erase_if(channels_, [&](const Channel& channel) {
    return channel.context.id == ended.id &&
           (ended.green == GreenId::kNone || channel.context.green == ended.green ||
            !channel.has_launches);
  });
  --pauses_;
}

}  // namespace cuvet
