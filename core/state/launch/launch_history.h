#ifndef CUVET_CORE_STATE_LAUNCH_LAUNCH_HISTORY_H_
#define CUVET_CORE_STATE_LAUNCH_LAUNCH_HISTORY_H_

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

// A launch read back from LaunchHistory. For a graph launch, `kernel` is null and `graph` is set.
struct PastLaunch : KernelLaunch {
  uint64_t graph = 0;
  StreamId stream = StreamId::kNone;
  // The times of the call's start and end. The launch was enqueued between them.
  Ticks started = 0;
  Ticks time = 0;
  Position position;
  bool may_overlap_previous = false;
};

// Records each thread's latest launches, with stacks and arguments, to explain a fault that
// surfaces later. Recording checks nothing, takes no lock and writes only the thread's memory.
class LaunchHistory {
 public:
  // The size of each thread's ring: at least 5,000 launches. Exited threads share one more ring.
  static constexpr size_t kRingWords = 1 << 18;

  LaunchHistory(TraceDepot& traces, const KernelTable& kernels, bool with_python)
      : traces_(traces), kernels_(kernels), with_python_(with_python) {}

  // Call these in turn, with other work between them: each prefetches what the next one reads. The
  // real launch comes between Prepare and Add.
  void Prefetch(const Call& call) const {
    traces_.PrefetchShape(call.origin, HintOf(*call.kernel));
  }
  void Prepare(Call& call) const;
  void Add(const Call& call, const Launch& launch, Position position);
  // `call.subject` is the id of the graph's contents.
  void AddGraph(const Call& call, Position position);

  // The remembered launches in `context`, oldest first.
  std::vector<PastLaunch> In(ContextId context) const;
  // Visits streams with the time of a launch on each, which may no longer be in any ring.
  void ForEachStream(ContextId context, absl::FunctionRef<void(StreamId, Ticks)> visit) const;
  // The time since which every launch is still remembered. Zero if none has been forgotten.
  Ticks CompleteSince() const;
  bool empty() const;

 private:
  // In the ring, a launch is stored as its argument words, its scalars, and then this trailer.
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
    uint32_t duration;  // The call's, in ticks. Saturates at UINT32_MAX.
  };
  static constexpr size_t kTrailerWords = sizeof(Trailer) / sizeof(uint64_t);
  using Ring = WordRing<kRingWords, Kernel::kMaxWords + Kernel::kMaxScalars + kTrailerWords>;

  struct Record {
    Trailer trailer;
    std::span<const uint64_t> words;  // The whole record, including the trailer.
  };

  struct Thread {
    // Fills in the fields that kernel and graph launches have in common.
    Trailer NextTrailer(const Call& call, TraceId trace, Position position);
    void Absorb(Thread& exiting);

    // The latest launch's context, stream and time. Saved in `streams` when the stream changes.
    ContextId context = ContextId::kNone;
    StreamId stream = StreamId::kNone;
    Ticks time = 0;
    Ring ring;
    StreamTimes streams;
  };

  static Address HintOf(const Kernel& kernel) { return reinterpret_cast<Address>(&kernel); }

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
