#ifndef CUVET_CORE_REPORT_FAILURE_NOTES_H_
#define CUVET_CORE_REPORT_FAILURE_NOTES_H_

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "core/report/finding.h"
#include "core/state/host.h"

namespace cuvet {

// Decides when the note about a failed call is shown. Libraries try calls and fall back, so notes
// about their calls are held back, and shown only if the process later fails.
class FailureNotes {
 public:
  // `deposit` receives all the held notes when they change, so that they survive an abrupt end.
  FailureNotes(Host& host, std::function<void(const Findings&)> deposit)
      : host_(host), deposit_(std::move(deposit)) {}

  // Returns the note if it is to be shown now.
  std::optional<Finding> ShowOrHold(Finding note, const Trace& trace);

  // ShowOrHold for an allocation of `bytes` that ran out of memory. `allocations` counts successful
  // allocations so far. `describe` walks all live ones, so repeated calls to it are rate-limited.
  std::optional<Finding> OnOutOfMemory(const Trace& trace, size_t bytes, uint64_t allocations,
                                       absl::FunctionRef<Finding()> describe);

  // CallSite::IsMadeByLibrary, cached.
  bool IsLibraryCall(const Trace& trace) {
    const std::lock_guard lock(mutex_);
    return IsLibraryCallLocked(trace);
  }

  // Removes and returns the held notes, oldest first.
  Findings TakeHeld();

 private:
  using Clock = std::chrono::steady_clock;

  // These require `mutex_` to be held.
  bool IsLibraryCallLocked(const Trace& trace);
  void Hold(Finding note, const Trace& trace);

  Host& host_;
  const std::function<void(const Findings&)> deposit_;
  std::mutex mutex_;
  absl::flat_hash_map<size_t, bool> is_library_call_;  // By the trace's hash.
  Findings held_;
  // The size of the latest allocation that ran out of memory, and the allocation count then.
  size_t refused_bytes_ = 0;
  std::optional<uint64_t> allocations_at_refusal_;
  std::optional<Clock::time_point> out_of_memory_shown_;
  std::optional<Clock::time_point> out_of_memory_held_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_FAILURE_NOTES_H_
