#ifndef CUVET_CORE_STATE_LAUNCH_HISTORY_H_
#define CUVET_CORE_STATE_LAUNCH_HISTORY_H_

#include <atomic>
#include <vector>

#include "core/base/per_thread.h"
#include "core/stack/trace.h"
#include "core/state/call.h"
#include "core/state/kernel_launch.h"
#include "core/state/word_ring.h"

namespace cuvet {

// The launch of a graph has no kernel.
struct PastLaunch : KernelLaunch {
  uint64_t graph = 0;
  StreamId stream = StreamId::kNone;
  Ticks time = 0;
  // Counts the context's kernel launches from 1. Zero unless one thread made them all.
  uint64_t number = 0;
};

// Each thread's latest launches, with their stacks and arguments: the evidence for a fault that
// surfaces later. Recording judges nothing, takes no lock and writes only the thread's memory.
class LaunchHistory {
 public:
  // Of each thread's ring, which holds at least 5,000 launches.
  static constexpr size_t kRingWords = 1 << 18;

  LaunchHistory(TraceDepot& traces, bool with_python)
      : traces_(traces), with_python_(with_python) {}

  // Call before a launch, whose microseconds then hide the cache misses of adding it.
  void Anticipate(const Call& call) const;
  void Add(const Call& call, const Launch& launch);
  // The call's subject says which graph.
  void AddGraph(const Call& call);
  // For a copy, fill or refused launch, any of which the driver may number as launches of its own.
  void AddOtherWork();

  // Oldest first.
  std::vector<PastLaunch> In(ContextId context) const;
  uint64_t OtherWorkCount() const;
  // Of any thread in any context. Zero if there was none.
  Ticks LatestLaunch() const;

 private:
  // A launch is its words, its scalars, and then this.
  struct Trailer {
    const Kernel* kernel;
    Ticks time;
    StreamId stream;
    TraceId trace;
    ContextId context;
    uint64_t grid_or_graph;
    uint64_t block_and_shared;
    uint64_t number;
  };
  static constexpr size_t kTrailerWords = sizeof(Trailer) / sizeof(uint64_t);
  using Ring = WordRing<kRingWords, Kernel::kMaxWords + Kernel::kMaxScalars + kTrailerWords>;

  struct Thread {
    std::atomic<Ticks> latest = 0;
    std::atomic<uint64_t> kernels = 0;
    std::atomic<uint64_t> other_work = 0;
    // Of the kernels counted, or kNone once they were of several.
    std::atomic<ContextId> context = ContextId::kNone;
    Ring ring;
  };

  static std::vector<PastLaunch> Read(Thread& thread, ContextId context);

  TraceDepot& traces_;
  const bool with_python_;
  PerThread<Thread> threads_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_LAUNCH_HISTORY_H_
