#ifndef CUVET_CORE_STATE_LAUNCH_HISTORY_H_
#define CUVET_CORE_STATE_LAUNCH_HISTORY_H_

#include <atomic>
#include <vector>

#include "core/base/per_thread.h"
#include "core/stack/trace.h"
#include "core/state/call.h"
#include "core/state/kernel.h"

namespace cuvet {

struct PastLaunch {
  const Kernel* kernel = nullptr;  // Null for a graph.
  Ticks time = 0;
  bool has_finished = false;  // As a later wait proved.
  Trace trace;
  std::vector<Address> words;  // The values of the kernel's argument words.
};

// Each thread's latest launches, with their stacks and possible addresses: the evidence for a fault
// that surfaces later. Recording judges nothing, takes no lock and writes only the thread's memory.
class LaunchHistory {
 public:
  // Of each thread's ring, which holds at least 1,000 launches.
  static constexpr size_t kRingWords = 1 << 16;

  explicit LaunchHistory(const Unwinder& unwinder) : unwinder_(unwinder) {}

  // Without `launch`, adds the launch of a graph.
  void Add(const Call& call, const Launch* launch);

  // Everything launched before `time` on the stream, or with none in the context, has finished.
  void AddCompletion(ContextId context, StreamId stream, Ticks time);

  // Oldest first.
  std::vector<PastLaunch> In(ContextId context) const;

 private:
  // A launch is its stack, its argument words, and then these. The ring is read backwards.
  enum Trailer : size_t { kKernel, kApi, kTime, kStream, kContextAndSizes, kTrailerWords };
  static constexpr size_t kLargestRecord =
      Unwinder::kRecognisedDepth + Kernel::kMaxWords + kTrailerWords;

  struct Ring {
    // The words that were not being overwritten while they were read, oldest first.
    std::vector<uint64_t> Snapshot();

    std::atomic<uint64_t> written = 0;  // In all, not in this lap.
    uint64_t words[kRingWords];         // Left untouched, and so unpaged, until needed.
  };
  struct Completion {
    std::atomic<ContextId> context;
    std::atomic<StreamId> stream;
    std::atomic<Ticks> time;  // Zero while the others change.
  };
  struct Completions {
    static constexpr size_t kSlots = 64;
    Completion latest[kSlots];
  };

  const Unwinder& unwinder_;
  PerThread<Ring> rings_;
  PerThread<Completions> completions_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_LAUNCH_HISTORY_H_
