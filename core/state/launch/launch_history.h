#ifndef CUVET_CORE_STATE_LAUNCH_LAUNCH_HISTORY_H_
#define CUVET_CORE_STATE_LAUNCH_LAUNCH_HISTORY_H_

#include <atomic>
#include <span>
#include <vector>

#include "core/base/per_thread.h"
#include "core/operations/call.h"
#include "core/stack/trace.h"
#include "core/state/launch/kernel_launch.h"
#include "core/state/launch/kernel_table.h"
#include "core/state/launch/stream_times.h"
#include "core/state/launch/word_ring.h"

namespace cuvet {

// The launch of a graph has no kernel.
struct PastLaunch : KernelLaunch {
  uint64_t graph = 0;
  StreamId stream = StreamId::kNone;
  // The launch joined its stream between these two times: those of the call's start and its end.
  Ticks started = 0;
  Ticks time = 0;
  Position position;
  bool may_overlap_previous = false;
};

// Each thread's latest launches, with their stacks and arguments: the evidence for a fault that
// surfaces later. Recording judges nothing, takes no lock and writes only the thread's memory.
class LaunchHistory {
 public:
  // Of each thread's ring, which holds at least 5,000 launches. Exited threads share one more.
  static constexpr size_t kRingWords = 1 << 18;

  LaunchHistory(TraceDepot& traces, const KernelTable& kernels, bool with_python)
      : traces_(traces), kernels_(kernels), with_python_(with_python) {}

  // Call before a launch, whose microseconds then hide the cache misses of adding it.
  void Anticipate(const Call& call) const;
  void Add(const Call& call, const Launch& launch, Position position);
  // The call's subject says which graph.
  void AddGraph(const Call& call, Position position);

  // Oldest first.
  std::vector<PastLaunch> In(ContextId context) const;
  // Visits streams with the time of a launch on each, which may no longer be in any ring.
  void ForEachStream(ContextId context, absl::FunctionRef<void(StreamId, Ticks)> visit) const;
  // A time from which no launch has been forgotten. Zero if none has.
  Ticks Horizon() const;
  bool empty() const;

 private:
  // A launch is its words, its scalars, and then this.
  struct Trailer {
    KernelId kernel;
    uint8_t words;
    uint8_t scalars;
    bool is_graph;
    bool may_overlap_previous;
    TraceId trace;
    ContextId context;
    StreamId stream;
    Ticks time;
    uint64_t grid_or_graph;
    uint64_t block_and_shared;
    Position position;
    uint32_t duration;  // Of the call, in ticks. UINT32_MAX stands for any longer one.
  };
  static constexpr size_t kTrailerWords = sizeof(Trailer) / sizeof(uint64_t);
  using Ring = WordRing<kRingWords, Kernel::kMaxWords + Kernel::kMaxScalars + kTrailerWords>;

  struct Record {
    Trailer trailer;
    std::span<const uint64_t> words;  // All of them, the trailer's included.
  };

  struct Thread {
    // Fills in what the trailers of all launches have.
    Trailer NextTrailer(const Call& call, TraceId trace, Position position);
    void Absorb(Thread& exiting);

    // Of the latest launch. It goes into `streams` when the thread turns to another stream.
    ContextId context = ContextId::kNone;
    StreamId stream = StreamId::kNone;
    Ticks time = 0;
    Ring ring;
    StreamTimes streams;
  };

  // The whole records in a snapshot of a ring, oldest first.
  static std::vector<Record> RecordsIn(std::span<const uint64_t> snapshot);
  PastLaunch Unpack(const Record& record) const;

  TraceDepot& traces_;
  const KernelTable& kernels_;
  const bool with_python_;
  PerThread<Thread> threads_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_LAUNCH_LAUNCH_HISTORY_H_
