#ifndef CUVET_CORE_PROGRESS_CHANNEL_COUNTERS_H_
#define CUVET_CORE_PROGRESS_CHANNEL_COUNTERS_H_

#include <atomic>
#include <vector>

#include "core/base/read_mostly_mutex.h"
#include "core/progress/driver_layout.h"
#include "core/progress/stage.h"
#include "core/state/call.h"

namespace cuvet {

// Gives each launch the number that the driver gave it, by reading its channel before and after the
// call. That costs the GPU nothing, and the host a few loads from lines that the driver uses too.
class ChannelCounters {
 public:
  explicit ChannelCounters(ProgressDriver& driver) : driver_(driver) {}

  // Call once, before any other method but Pause and Resume.
  void SetLayout(const DriverLayout& layout) { layout_ = layout; }

  void BeforeLaunch(const Call& call) {
    Thread& thread = threads_.Mine();
    Lane& lane = thread.lane;
    if (lane.stream != call.stream || lane.context != call.context.id) [[unlikely]] {
      SwitchLane(thread, call);
    }
    if (const ChannelAccess access(*this, thread); access && OwnsItsChannel(lane)) [[likely]] {
      lane.before = NumberOf(lane.channel);
      return;
    }
    NoteAllNumbers(thread);
  }

  // The position has no sequence if the launch's channel was not found.
  Position AfterLaunch(CUstream stream, const Call& call) {
    Thread& thread = threads_.Mine();
    const Lane& lane = thread.lane;
    if (const ChannelAccess access(*this, thread); access) [[likely]] {
      const uint32_t after = NumberOf(lane.channel);
      if (after != lane.before && OwnsItsChannel(lane)) [[likely]] {
        return {lane.sequence, lane.before, after};
      }
    }
    return FindPosition(thread, stream, call);
  }

  // For a wait for the call's stream, or with none for all of `context`, that has succeeded.
  void CheckAfterWait(const Call& call, Context context);

  // Whether launches and waits have shown that the layout is wrong after all.
  bool is_disproved() const { return is_disproved_.load(std::memory_order_relaxed); }

  Reading Read(Position position) const;

  // A context's channels are freed with it, so none is read between these two calls. `ended` has no
  // id if no context has ended, and a green one if only that has.
  void Pause();
  void Resume(Context ended);

 private:
  struct Channel {
    Address address = 0;
    Address counter = 0;
    uint32_t sequence = 0;  // Never reused.
    Context context;        // That of its first launch, once it has had one.
    bool has_launches = false;  // Some channels carry only copies.
  };

  // What a thread knows of one stream.
  struct Lane {
    StreamId stream = StreamId::kNone;
    ContextId context = ContextId::kNone;
    uint32_t generation = 0;  // The channel may be read only while this is the current one.
    Address structure = 0;    // The driver's. It is only compared, since it may have been freed.
    Address channel = 0;
    Address counter = 0;
    uint32_t sequence = 0;
    uint32_t before = 0;  // The channel's latest number before the thread's latest launch.
  };

  struct Thread {
    std::atomic<bool> is_reading = false;
    Lane lane;  // Of the stream that it used last.
    Lane other_lanes[32];
    // Before a launch whose channel is not known: each channel's sequence and latest number.
    std::vector<std::pair<uint32_t, uint32_t>> numbers;
    int unplaced_launches = 0;  // In a row, as are the next.
    int contradicted_waits = 0;
  };

  // True if the channel of the thread's lane may be read, which then holds for as long as this lives.
  class ChannelAccess {
   public:
    ChannelAccess(const ChannelCounters& counters, Thread& thread) : thread_(thread) {
      thread.is_reading.store(true);
      is_allowed_ = thread.lane.generation == counters.generation_.load();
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
  bool OwnsItsChannel(const Lane& lane) const {
    return ReadMapped<Address>(lane.channel + layout_.stream_in_channel) == lane.structure;
  }

  static void SwitchLane(Thread& thread, const Call& call);
  void NoteAllNumbers(Thread& thread) const;
  Position FindPosition(Thread& thread, CUstream stream, const Call& call);
  // Moves the thread's lane to the first known channel that `is_it` accepts and that has advanced.
  Position PlaceOn(Thread& thread, absl::FunctionRef<bool(const Channel&)> is_it) const;
  // For a channel that a launch has just used. With a context's first, it adds the others too, so that
  // their numbers can be noted before their first launches.
  void AddChannel(Address address, CUstream stream, Context context, uint32_t generation);

  DriverLayout layout_;
  std::atomic<uint32_t> generation_ = 1;  // Changes at each pause, and is never zero.
  std::atomic<bool> is_disproved_ = false;
  PerThread<Thread> threads_;
  ProgressDriver& driver_;

  ReadMostlyMutex mutex_;
  std::vector<Channel> channels_;
  uint32_t last_sequence_ = 0;
  int pauses_ = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_PROGRESS_CHANNEL_COUNTERS_H_
