#ifndef CUVET_CORE_REPORT_FAILURE_NOTES_H_
#define CUVET_CORE_REPORT_FAILURE_NOTES_H_

#include <chrono>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "core/report/finding.h"
#include "core/state/host.h"

namespace cuvet {

// Decides when the note about a failed call is shown. Libraries try things and fall back, so the
// notes about their calls are held, as evidence for if the process goes on to fail.
class FailureNotes {
 public:
  // `deposit` gets each new note that is held, in case the process dies without a word.
  FailureNotes(Host& host, std::function<void(const Finding&)> deposit)
      : host_(host), deposit_(std::move(deposit)) {}

  // Returns the note if it is to be shown now.
  std::optional<Finding> ShowOrHold(Finding note, const Trace& trace);

  // The same for an allocation of `bytes` that ran out of memory. `allocations` counts those that
  // have succeeded so far. `describe` walks over all of them, so repeats are rationed.
  std::optional<Finding> OnOutOfMemory(const Trace& trace, size_t bytes, uint64_t allocations,
                                       absl::FunctionRef<Finding()> describe);

  // Oldest first.
  Findings TakeHeld();

 private:
  using Clock = std::chrono::steady_clock;

  // These need the lock.
  bool IsFromLibrary(const Trace& trace);
  void Hold(Finding note, const Trace& trace);

  Host& host_;
  const std::function<void(const Finding&)> deposit_;
  std::mutex mutex_;
  absl::flat_hash_map<size_t, bool> is_from_library_;  // By the trace's hash.
  std::deque<Finding> held_;
  size_t deposits_ = 0;
  // Of the latest allocation that ran out of memory.
  size_t refused_bytes_ = 0;
  std::optional<uint64_t> allocations_at_refusal_;
  std::optional<Clock::time_point> out_of_memory_shown_;
  std::optional<Clock::time_point> out_of_memory_held_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_FAILURE_NOTES_H_
