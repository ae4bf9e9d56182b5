#ifndef CUVET_CORE_STATE_PROGRESS_CHANNEL_COUNTERS_H_
#define CUVET_CORE_STATE_PROGRESS_CHANNEL_COUNTERS_H_

#include <atomic>
#include <vector>

#include "core/base/read_mostly_mutex.h"
#include "core/operations/call.h"
#include "core/state/progress/driver_layout.h"
#include "core/state/progress/stage.h"

namespace cuvet {

// Gives each launch the number that the driver gave it, by reading its channel before and after the
// call. That costs the GPU nothing, and the host a few loads from lines that the driver uses too.
class ChannelCounters {
 public:
  explicit ChannelCounters(ProgressDriver& driver) : driver_(driver) {}

  // Call once, before any other method but Pause and Resume.
  void SetLayout(const DriverLayout& layout) { layout_ = layout; }

  void BeforeLaunch(CUstream stream, const Call& call) {
    Thread& thread = threads_.Mine();
    Cursor& cursor = thread.cursor;
    if (cursor.stream != call.stream || cursor.context != call.context.id) [[unlikely]] {
      SwitchCursor(thread, call);
    }
    if (!IsDefaultStream(call.stream) || IsStillCurrent(cursor)) [[likely]] {
      if (const ChannelAccess access(*this, thread); access && OwnsItsChannel(cursor)) [[likely]] {
        cursor.before = NumberOf(cursor.channel);
        return;
      }
    }
    NoteAllNumbers(thread, stream, call);
  }

  // The position has no counter if the launch's channel was not found.
  Position AfterLaunch(CUstream stream, const Call& call) {
    Thread& thread = threads_.Mine();
    const Cursor& cursor = thread.cursor;
    if (const ChannelAccess access(*this, thread); access) [[likely]] {
      const uint32_t after = NumberOf(cursor.channel);
      if (after != cursor.before && OwnsItsChannel(cursor)) [[likely]] {
        return {cursor.counter_id, cursor.before, after};
      }
    }
    return FindPosition(thread, stream, call);
  }

  // For a wait for the call's stream, or with none for all of `context`, that has succeeded.
  void CheckAfterWait(const Call& call, Context context);

  // Whether launches and waits have shown that the layout is wrong after all.
  bool is_disproved() const { return is_disproved_.load(std::memory_order_relaxed); }

  Reading Read(Position position) const;

  // A context's channels are freed with it, so none is read between these two calls. `green` is a
  // green context that has ended meanwhile, if any has.
  void Pause();
  void Resume(absl::FunctionRef<bool(const Owner&)> has_ended, GreenId green);

 private:
  struct Channel {
    Address address = 0;
    Address counter = 0;
    uint32_t counter_id = 0;    // Never reused.
    Owner owner;                // With the green context of its first launch, once it has had one.
    bool has_launches = false;  // Some channels carry only copies.
  };

  // Where a thread last found one stream.
  struct Cursor {
    StreamId stream = StreamId::kNone;
    ContextId context = ContextId::kNone;
    uint32_t generation = 0;  // The channel may be read only while this is the current one.
    Address structure = 0;    // The driver's. It is only compared, since it may have been freed.
    Address channel = 0;
    Address counter = 0;
    uint32_t counter_id = 0;
    uint32_t before = 0;      // The channel's latest number before the thread's latest launch.
    uint32_t current_id = 0;  // The driver's, of the context that was current.
    uint32_t unplaced_launches = 0;  // How many in a row have got no position.
  };

  struct Thread {
    std::atomic<bool> is_reading = false;
    Cursor cursor;  // Of the stream that it used last.
    Cursor other_cursors[32];
    // From before a launch whose channel is not known: the driver's id of the stream's context, and
    // the counter_id and latest number of its channels.
    std::optional<uint64_t> owner_id;
    std::vector<std::pair<uint32_t, uint32_t>> numbers;
    uint32_t unplaced_replays = 0;  // How many graphs in a row have got no position.
    int contradicted_waits = 0;     // How many in a row have found the counter behind.
  };

  // True if the channel of the thread's cursor may be read, which then holds for as long as this
  // lives.
  class ChannelAccess {
   public:
    ChannelAccess(const ChannelCounters& counters, Thread& thread) : thread_(thread) {
      thread.is_reading.store(true);
      is_allowed_ = thread.cursor.generation == counters.generation_.load();
    }
    ChannelAccess(const ChannelAccess&) = delete;
    ~ChannelAccess() { thread_.is_reading.store(false, std::memory_order_release); }

    explicit operator bool() const { return is_allowed_; }

   private:
    Thread& thread_;
    bool is_allowed_ = false;
  };

  uint32_t NumberOf(Address channel) const {
    return ReadMapped<uint32_t>(channel + layout_.number_in_channel);
  }
  // A stream whose channel another has used since moves to a different one.
  bool OwnsItsChannel(const Cursor& cursor) const {
    return ReadMapped<Address>(cursor.channel + layout_.stream_in_channel) == cursor.structure;
  }

  // A library that bypasses cuvet may have reset the context. Only a default stream outlives that.
  uint32_t CurrentId() const {
    return static_cast<uint32_t>(driver_.IdOf(CUcontext{}).value_or(0));
  }
  bool IsStillCurrent(const Cursor& cursor) const { return CurrentId() == cursor.current_id; }

  static void SwitchCursor(Thread& thread, const Call& call);
  void NoteAllNumbers(Thread& thread, CUstream stream, const Call& call);
  Position FindPosition(Thread& thread, CUstream stream, const Call& call);
  // Asks the driver and reads its memory through the kernel, which takes microseconds.
  Position Search(Thread& thread, CUstream stream, Context context);
  // Moves the thread's cursor to the first known channel that `is_it` accepts and that has
  // advanced.
  Position PlaceOn(Thread& thread, absl::FunctionRef<bool(const Channel&)> is_it) const;
  // For a channel that a launch has just used. With a context's first, it adds the others too, so
  // that their numbers can be noted before their first launches.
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
