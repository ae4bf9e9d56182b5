#ifndef CUVET_CORE_STATE_LAUNCH_HISTORY_H_
#define CUVET_CORE_STATE_LAUNCH_HISTORY_H_

#include <string_view>
#include <vector>

#include "core/base/read_mostly_mutex.h"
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
// that surfaces later. Recording judges nothing, and writes only the thread's own memory.
class LaunchHistory {
 public:
  static constexpr size_t kMaxDepth = 24;
  // Of each thread's ring, which holds 1,300 of the largest launches or 6,000 typical ones.
  static constexpr size_t kRingWords = 1 << 17;

  explicit LaunchHistory(const Unwinder& unwinder) : unwinder_(unwinder) {}

  void AddLaunch(const Call& call, const Kernel& kernel, const Launch& launch);
  void AddGraph(const Call& call) { Add(call, nullptr, nullptr); }

  // Everything launched before `time` on the stream, or with none in the context, has finished.
  void AddCompletion(ContextId context, StreamId stream, Ticks time);

  // Oldest first.
  std::vector<PastLaunch> In(ContextId context) const;

 private:
  // Follows a launch's stack and words in the ring, which is read from the newest backwards.
  struct Trailer {
    const Kernel* kernel;
    const char* api;
    Ticks time;
    StreamId stream;
    ContextId context;
    uint8_t api_size;
    uint8_t depth;
    uint8_t word_count;
  };
  static constexpr size_t kTrailerWords = sizeof(Trailer) / sizeof(Address);
  static constexpr size_t kLargestRecord = kMaxDepth + Kernel::kMaxWords + kTrailerWords;

  struct Ring {
    size_t end = 0;
    size_t previous_end = 0;  // Of the lap before this one.
    Address words[kRingWords];
  };
  struct Completion {
    ContextId context = ContextId::kNone;
    StreamId stream = StreamId::kNone;
    Ticks time = 0;
  };
  struct Completions {
    static constexpr size_t kSlots = 64;
    Completion latest[kSlots];
  };

  void Add(const Call& call, const Kernel* kernel, const Launch* launch);

  const Unwinder& unwinder_;
  // Turned round: recording threads share it, and the rare reader of all rings excludes them.
  ReadMostlyMutex mutex_;
  PerThread<Ring> rings_;
  PerThread<Completions> completions_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_LAUNCH_HISTORY_H_
