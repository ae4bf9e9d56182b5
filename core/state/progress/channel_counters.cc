#include "core/state/progress/channel_counters.h"

#include <algorithm>
#include <thread>

#include "core/base/host_memory.h"
#include "core/base/thread_cache.h"
#include "core/base/thread_stack.h"

namespace cuvet {
namespace {

// Racing threads can leave a launch without a position, or a wait ahead of the counter, even with
// the right layout. So it takes this many in a row to disprove it.
constexpr uint32_t kMostUnplacedLaunches = 32;
constexpr int kMostContradictedWaits = 2;
// A graph of copies or host functions may never use a channel for launches.
constexpr uint32_t kReplaysPerSearch = 64;

}  // namespace

void ChannelCounters::SwitchCursor(Thread& thread, const Call& call) {
  const auto place_of = [&](StreamId stream, ContextId context) -> Cursor& {
    const Address key = KeyOf(context, stream);
    return thread.other_cursors[SlotOf<std::extent_v<decltype(thread.other_cursors)>>(key)];
  };
  const Cursor wanted = place_of(call.stream, call.context.id);
  place_of(thread.cursor.stream, thread.cursor.context) = thread.cursor;
  const bool is_known = wanted.stream == call.stream && wanted.context == call.context.id;
  thread.cursor = is_known ? wanted : Cursor{call.stream, call.context.id};
}

void ChannelCounters::NoteAllNumbers(Thread& thread, CUstream stream, const Call& call) {
  thread.cursor.generation = 0;
  thread.cursor.current_id = CurrentId();
  thread.numbers.clear();
  // The driver crashes on a destroyed stream, and should do so in the program's own call.
  thread.owner_id =
      call.uses_destroyed_handle ? std::nullopt : driver_.OwnerOf(stream, call.context).id;
  const ReadLock lock(mutex_);
  if (pauses_ != 0) return;
  for (const Channel& channel : channels_) {
    if (channel.owner.id != thread.owner_id) continue;
    // A stream that has been found before moves only when all the channels for launches are in use,
    // and so only to one of those.
    if (!channel.has_launches && thread.cursor.structure != 0) continue;
    thread.numbers.emplace_back(channel.counter_id, NumberOf(channel.address));
  }
}

Position ChannelCounters::PlaceOn(Thread& thread,
                                  absl::FunctionRef<bool(const Channel&)> is_it) const {
  Cursor& cursor = thread.cursor;
  const ReadLock lock(mutex_);
  if (pauses_ != 0) return {};
  for (const Channel& channel : channels_) {
    if (channel.owner.id != thread.owner_id || !channel.has_launches || !is_it(channel)) continue;
    const uint32_t after = NumberOf(channel.address);
    const auto noted = std::ranges::find(thread.numbers, channel.counter_id,
                                         &std::pair<uint32_t, uint32_t>::first);
    // Where no earlier number was noted, the launch may have any that the GPU has not passed.
    const uint32_t before =
        noted != thread.numbers.end() ? noted->second : ReadMapped<uint32_t>(channel.counter) - 1;
    if (after == before) continue;
    cursor.generation = generation_;
    cursor.channel = channel.address;
    cursor.counter = channel.counter;
    cursor.counter_id = channel.counter_id;
    cursor.before = before;
    return {channel.counter_id, before, after};
  }
  return {};
}

Position ChannelCounters::FindPosition(Thread& thread, CUstream stream, const Call& call) {
  Cursor& cursor = thread.cursor;
  if (std::exchange(cursor.generation, 0) != 0) {
    // The launch did not go where it was expected, or another thread's has come after it.
    thread.numbers = {{cursor.counter_id, cursor.before}};
    thread.owner_id = driver_.OwnerOf(stream, call.context).id;
  }
  if (cursor.structure == 0 && !IsDefaultStream(call.stream)) {
    cursor.structure = layout_.StructureOf(stream).value_or(0);
  }
  Position position;
  if (cursor.structure != 0) {
    position = PlaceOn(thread, [&](const Channel& channel) {
      const auto is_noted = [&](const auto& noted) { return noted.first == channel.counter_id; };
      return std::ranges::any_of(thread.numbers, is_noted) &&
             ReadMapped<Address>(channel.address + layout_.stream_in_channel) == cursor.structure;
    });
  }
  const bool is_replay = call.kernel == nullptr;
  uint32_t& unplaced = is_replay ? thread.unplaced_replays : cursor.unplaced_launches;
  if (position.counter_id == 0 && (!is_replay || unplaced % kReplaysPerSearch == 0)) {
    position = Search(thread, stream, call.context);
  }
  if (position.counter_id != 0) {
    unplaced = 0;
  } else if (const ReadLock lock(mutex_);
             pauses_ == 0 && ++unplaced > kMostUnplacedLaunches && !is_replay) {
    is_disproved_ = true;
  }
  return position;
}

Position ChannelCounters::Search(Thread& thread, CUstream stream, Context context) {
  Cursor& cursor = thread.cursor;
  const uint32_t generation = generation_;
  // If another stream has used the channel since the launch, a default stream is not found again.
  cursor.structure = layout_.FindStream(stream, driver_).value_or(cursor.structure);
  const Address address = TryReadWord(cursor.structure + layout_.channel_in_stream).value_or(0);
  const auto is_it = [&](const Channel& channel) { return channel.address == address; };
  if (const Position position = PlaceOn(thread, is_it); position.counter_id != 0 || address == 0) {
    return position;
  }
  WithLargeStack([&] { AddChannel(address, stream, context, generation); });
  return PlaceOn(thread, is_it);
}

void ChannelCounters::AddChannel(Address address, CUstream stream, Context context,
                                 uint32_t generation) {
  const Owner owner = driver_.OwnerOf(stream, context);
  if (!owner.id) return;
  const auto find = [&](Address wanted) {
    return std::ranges::find_if(channels_, [&](const Channel& channel) {
      return channel.address == wanted && channel.owner.id == owner.id;
    });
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
    // FindCounter reads the counter, so hold the lock to keep its context from ending meanwhile.
    const ReadLock lock(mutex_);
    if (pauses_ != 0 || generation != generation_) return;
    for (const Address candidate : candidates) {
      if (const std::optional<Address> counter = layout_.FindCounter(candidate, mappings)) {
        found.push_back({.address = candidate, .counter = *counter, .owner = owner});
      }
    }
  }
  const WriteLock lock(mutex_);
  if (pauses_ != 0 || generation != generation_) return;
  // Drop the channels of a context that had this handle and ended without cuvet seeing it.
  std::erase_if(channels_, [&](const Channel& channel) {
    return channel.owner.handle == owner.handle && channel.owner.id != owner.id;
  });
  for (const Channel& channel : found) {
    if (find(channel.address) == channels_.end()) {
      channels_.emplace_back(channel).counter_id = ++last_counter_id_;
    }
  }
  if (const auto used = find(address); used != channels_.end() && !used->has_launches) {
    used->has_launches = true;
    used->owner.context = context;
  }
}

void ChannelCounters::CheckAfterWait(const Call& call, Context context) {
  Thread& thread = threads_.Mine();
  const Cursor& cursor = thread.cursor;
  const bool is_covered = call.stream == StreamId::kNone ? context.green == GreenId::kNone
                                                         : call.stream == cursor.stream;
  if (!is_covered || context.id != cursor.context || !IsStillCurrent(cursor)) return;
  const ChannelAccess access(*this, thread);
  if (!access) return;
  // The thread's latest launch has finished, so the counter must have passed the number before it.
  const uint32_t started = ReadMapped<uint32_t>(cursor.counter);
  const uint32_t latest = NumberOf(cursor.channel);
  if (latest - started < latest - cursor.before || latest == cursor.before) {
    thread.contradicted_waits = 0;
  } else if (++thread.contradicted_waits > kMostContradictedWaits) {
    is_disproved_ = true;
  }
}

Reading ChannelCounters::Read(Position position) const {
  const ReadLock lock(mutex_);
  const auto channel = std::ranges::find(channels_, position.counter_id, &Channel::counter_id);
  if (channel == channels_.end() || pauses_ != 0 || is_disproved_) return {};
  // The channel's context may have ended without cuvet seeing it, which unmaps the counter.
  if (!IsReadable(channel->counter)) return {};
  const uint32_t started = ReadMapped<uint32_t>(channel->counter);
  const std::optional<uint64_t> number = TryReadWord(channel->address + layout_.number_in_channel);
  if (!number) return {};
  // The numbers wrap, so each is taken as a distance back from the latest.
  const auto latest = static_cast<uint32_t>(*number);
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

void ChannelCounters::Resume(absl::FunctionRef<bool(const Owner&)> has_ended, GreenId green) {
  std::vector<Channel> gone;
  {
    const ReadLock lock(mutex_);
    gone = channels_;
  }
  std::erase_if(gone, [&](const Channel& channel) {
    // A green context may have channels of its own. Those that it only shared are found again.
    const bool may_be_greens =
        green != GreenId::kNone && (channel.owner.context.green == green || !channel.has_launches);
    return !may_be_greens && !has_ended(channel.owner);
  });
  const WriteLock lock(mutex_);
  std::erase_if(channels_, [&](const Channel& channel) {
    return std::ranges::count(gone, channel.counter_id, &Channel::counter_id) != 0;
  });
  --pauses_;
}

}  // namespace cuvet
