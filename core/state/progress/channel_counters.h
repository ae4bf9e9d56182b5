#ifndef CUVET_CORE_STATE_PROGRESS_CHANNEL_COUNTERS_H_
#define CUVET_CORE_STATE_PROGRESS_CHANNEL_COUNTERS_H_

#include <atomic>
#include <vector>

#include "core/base/read_mostly_mutex.h"
#include "core/operations/call.h"
#include "core/state/progress/driver_layout.h"
#include "core/state/progress/stage.h"

namespace cuvet {

// Finds each launch's Position by reading its channel's work number before and after the call (see
// driver_layout.h). That costs the GPU nothing, and the host a few loads of warm cache lines.
class ChannelCounters {
 public:
  explicit ChannelCounters(ProgressDriver& driver) : driver_(driver) {}

  // Call once, before any other method but Pause and Resume.
  void SetLayout(const DriverLayout& layout) { layout_ = layout; }

  [[gnu::always_inline]] void BeforeLaunch(const Operation& launch, const Call& call) {
    Thread& thread = threads_.Mine();
    Cursor& cursor = thread.cursor;
    if (cursor.stream != call.stream || cursor.context != call.context.id) [[unlikely]] {
      SwitchCursor(thread, call);
    }
    if (!__builtin_expect(IsDefaultStream(call.stream), true) || IsStillCurrent(cursor))
        [[likely]] {
      if (const ChannelAccess access(*this, thread); access && OwnsItsChannel(cursor)) [[likely]] {
        cursor.before = NumberOf(cursor.channel);
        return;
      }
    }
    NoteAllNumbers(thread, StreamOf(launch, call), call);
  }

  // The position has no counter if the launch's channel was not found.
  [[gnu::always_inline]] Position AfterLaunch(const Operation& launch, const Call& call) {
    Thread& thread = threads_.Mine();
    const Cursor& cursor = thread.cursor;
    if (const ChannelAccess access(*this, thread); access) [[likely]] {
      const uint32_t after = NumberOf(cursor.channel);
      if (after != cursor.before && OwnsItsChannel(cursor)) [[likely]] {
        return {cursor.counter_id, cursor.before, after};
      }
    }
    return FindPosition(thread, StreamOf(launch, call), call);
  }

  // Checks the counter after a successful wait for the call's stream, or for all of `context`.
  void CheckAfterWait(const Call& call, Context context);

  // Whether launches and waits have shown that the layout is wrong after all.
  bool is_disproved() const { return is_disproved_.load(std::memory_order_relaxed); }

  Reading Read(Position position) const;

  // A context's channels are freed with it, so no channel is read between Pause and Resume. `green`
  // is the green context that ended in between, if any.
  void Pause();
  void Resume(absl::FunctionRef<bool(const Owner&)> has_ended, GreenId green);

 private:
  struct Channel {
    Address address = 0;
    Address counter = 0;
    uint32_t counter_id = 0;    // Never reused.
    Owner owner;                // Its green context is that of the channel's first launch.
    bool has_launches = false;  // Some channels carry only copies.
  };

  // A thread's cached record of the channel that one stream last used.
  struct Cursor {
    StreamId stream = StreamId::kNone;
    ContextId context = ContextId::kNone;
    uint32_t generation = 0;  // `channel` may be read only while this equals generation_.
    Address structure = 0;    // The driver's stream object. Only compared, as it may be freed.
    Address channel = 0;
    Address counter = 0;
    uint32_t counter_id = 0;
    uint32_t before = 0;      // The channel's latest number before the thread's latest launch.
    uint32_t current_id = 0;  // The driver's id of the context that was current.
    uint32_t unplaced_launches = 0;  // Consecutive launches that got no position.
  };

  struct Thread {
    std::atomic<bool> is_reading = false;
    Cursor cursor;  // For the stream that the thread used last.
    Cursor other_cursors[32];
    // Saved before a launch whose channel is not known: the driver's id of the stream's context,
    // and the counter_id and latest number of each of that context's channels.
    std::optional<uint64_t> owner_id;
    std::vector<std::pair<uint32_t, uint32_t>> numbers;
    uint32_t unplaced_replays = 0;  // Consecutive graph launches that got no position.
    int contradicted_waits = 0;     // Consecutive waits that found the counter behind.
  };

  // A scoped guard that converts to true if the channel of the thread's cursor may be read. Pause
  // waits until the guard is destroyed.
  class ChannelAccess {
   public:
    [[gnu::always_inline]] ChannelAccess(const ChannelCounters& counters, Thread& thread)
        : thread_(thread) {
      thread.is_reading.store(true);
      is_allowed_ = thread.cursor.generation == counters.generation_.load();
    }
    ChannelAccess(const ChannelAccess&) = delete;
    [[gnu::always_inline]] ~ChannelAccess() {
      thread_.is_reading.store(false, std::memory_order_release);
    }

    explicit operator bool() const { return is_allowed_; }

   private:
    Thread& thread_;
    bool is_allowed_ = false;
  };

  [[gnu::always_inline]] uint32_t NumberOf(Address channel) const {
    return ReadMapped<uint32_t>(channel + layout_.number_in_channel);
  }
  // A stream moves to a different channel once another stream has used its channel.
  [[gnu::always_inline]] bool OwnsItsChannel(const Cursor& cursor) const {
    return ReadMapped<Address>(cursor.channel + layout_.stream_in_channel) == cursor.structure;
  }

  // Detects a context reset by a library that bypasses cuvet. Only default streams outlive a reset.
  [[gnu::always_inline]] uint32_t CurrentId() const {
    return static_cast<uint32_t>(driver_.IdOf(CUcontext{}).value_or(0));
  }
  [[gnu::always_inline]] bool IsStillCurrent(const Cursor& cursor) const {
    return CurrentId() == cursor.current_id;
  }

  static void SwitchCursor(Thread& thread, const Call& call);
  void NoteAllNumbers(Thread& thread, CUstream stream, const Call& call);
  Position FindPosition(Thread& thread, CUstream stream, const Call& call);
  // The slow path: asks the driver and reads its memory by system call, which takes microseconds.
  Position Search(Thread& thread, CUstream stream, Context context);
  // Moves the thread's cursor to the first known channel that `is_it` accepts and that has
  // advanced.
  Position PlaceOn(Thread& thread, absl::FunctionRef<bool(const Channel&)> is_it) const;
  // Registers a channel that a launch has just used. A context's other channels are added along
  // with its first, so that their numbers can be saved before their first launches.
  void AddChannel(Address address, CUstream stream, Context context, uint32_t generation);

  DriverLayout layout_;
  std::atomic<uint32_t> generation_ = 1;  // Changes at each pause, and is never zero.
  std::atomic<bool> is_disproved_ = false;
  ProgressDriver& driver_;
  PerThread<Thread> threads_;

  ReadMostlyMutex mutex_;
  std::vector<Channel> channels_;
  uint32_t last_counter_id_ = 0;
  int pauses_ = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_PROGRESS_CHANNEL_COUNTERS_H_
