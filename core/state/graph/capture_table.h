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
  CUstream handle = nullptr;  // The stream on which the capture began. Never null.
  StreamId stream = StreamId::kNone;
  ContextId context = ContextId::kNone;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  uint64_t thread = 0;
  CUgraph graph = nullptr;
  TraceId began_at = TraceId::kNone;
  bool is_ending = false;
  bool has_failed = false;  // The capture ended with an error, and its graph is gone.
  bool was_blamed = false;
};

// Tracks the stream captures in progress, and finds those that a failed call has invalidated.
class CaptureTable {
 public:
  struct Damage {
    bool has_invalid_capture = false;
    // An invalidated capture for which no earlier call was blamed.
    std::optional<OngoingCapture> fresh;
  };

  explicit CaptureTable(Driver& driver) : driver_(driver) {}

  // Whether any capture is active. If not, calls need not ask whether their stream is capturing.
  bool any() const { return active_.load(std::memory_order_relaxed) != 0; }
  Ticks latest_start() const { return latest_start_.load(std::memory_order_relaxed); }

  // These bracket each captured call. Work left unfinished was refused by CUDA, which invalidates
  // the capture; the rules for that work explain why.
  void BeginWork() { has_unfinished_work_ = true; }
  void FinishWork() { has_unfinished_work_ = false; }
  bool has_unfinished_work() const { return has_unfinished_work_; }

  void Add(const OngoingCapture& capture);
  // Call before cuStreamEndCapture, which ends an invalidated capture even though it fails.
  void MarkEnding(StreamId stream);
  // Returns the graphs of the captures that it removes.
  std::vector<CUgraph> RemoveIf(absl::FunctionRef<bool(const OngoingCapture&)> is_over);

  std::optional<OngoingCapture> Find(StreamId stream) const;

  // Whether any active capture may forbid cudaMalloc on this thread, given its capture mode.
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
