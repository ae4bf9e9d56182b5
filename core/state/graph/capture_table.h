#ifndef CUVET_CORE_STATE_GRAPH_CAPTURE_TABLE_H_
#define CUVET_CORE_STATE_GRAPH_CAPTURE_TABLE_H_

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/state/driver.h"

namespace cuvet {

struct OngoingCapture {
  CUstream handle = nullptr;  // Of the stream on which it began. Never null.
  StreamId stream = StreamId::kNone;
  ContextId context = ContextId::kNone;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  uint64_t thread = 0;
  CUgraph graph = nullptr;
  TraceId began_at = TraceId::kNone;
  bool is_ending = false;
  bool has_failed = false;  // It has ended with an error, and its graph is gone.
  bool was_blamed = false;
};

// The stream captures in progress.
class CaptureTable {
 public:
  struct Damage {
    bool has_invalid_capture = false;
    // One that no earlier call was blamed for.
    std::optional<OngoingCapture> fresh;
  };

  explicit CaptureTable(Driver& driver) : driver_(driver) {}

  // While there is none, no call need ask whether its stream is being captured.
  bool any() const { return active_.load(std::memory_order_relaxed) != 0; }
  Ticks latest_start() const { return latest_start_.load(std::memory_order_relaxed); }

  // Work that is refused invalidates its capture, and its own rules say why.
  void BeginWork() { has_unfinished_work_ = true; }
  void FinishWork() { has_unfinished_work_ = false; }
  bool has_unfinished_work() const { return has_unfinished_work_; }

  void Add(const OngoingCapture& capture);
  // Ending a capture that was invalidated fails, yet ends it.
  void MarkEnding(StreamId stream);
  // Returns the graphs of the captures that it removes.
  std::vector<CUgraph> RemoveIf(absl::FunctionRef<bool(const OngoingCapture&)> is_over);

  std::optional<OngoingCapture> Find(StreamId stream) const;

  // Whether any of them may forbid this thread, which is in this mode, to call cudaMalloc.
  bool ForbidAllocation(CUstreamCaptureMode thread_mode) const;

  // After a call has failed, finds the captures that it or an earlier one invalidated. Each is
  // fresh only once. `ended` is the stream whose capture the call was to end, if any.
  Damage Assess(StreamId ended, bool is_probe) const;

 private:
  void Recount() const;

  Driver& driver_;
  mutable std::atomic<size_t> active_ = 0;
  std::atomic<Ticks> latest_start_ = 0;
  std::atomic<bool> has_unfinished_work_ = false;
  mutable std::mutex mutex_;
  mutable std::vector<OngoingCapture> captures_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_GRAPH_CAPTURE_TABLE_H_
