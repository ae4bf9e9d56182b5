#include "core/report/failure_notes.h"

#include <algorithm>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"

namespace cuvet {
namespace {

constexpr size_t kMostHeldNotes = 4;  // Only the latest are shown.
constexpr size_t kMostKnownCallers = 1 << 12;
constexpr std::chrono::seconds kOutOfMemoryInterval(10);

}  // namespace

bool FailureNotes::IsLibraryCallLocked(const Trace& trace) {
  if (is_library_call_.size() >= kMostKnownCallers) is_library_call_.clear();
  const auto [known, is_new] = is_library_call_.try_emplace(absl::HashOf(trace));
  if (is_new) known->second = host_.SiteOf(trace, {}).IsMadeByLibrary();
  return known->second;
}

void FailureNotes::Hold(Finding note, const Trace& trace) {
  const bool repeats_latest =
      !held_.empty() && held_.back().trace == trace && held_.back().message == note.message;
  std::erase_if(held_, [&](const Finding& held) { return held.trace == trace; });
  if (held_.size() == kMostHeldNotes) held_.erase(held_.begin());
  note.trace = trace;
  absl::StrAppend(&note.hint, note.hint.empty() ? "" : "; ",
                  "a library made this call earlier and may have expected it to fail: it is shown "
                  "because the run has failed");
  held_.push_back(std::move(note));
  if (!repeats_latest) deposit_(held_);
}

std::optional<Finding> FailureNotes::ShowOrHold(Finding note, const Trace& trace) {
  const std::lock_guard lock(mutex_);
  if (!IsLibraryCallLocked(trace)) return note;
  Hold(std::move(note), trace);
  return std::nullopt;
}

std::optional<Finding> FailureNotes::OnOutOfMemory(const Trace& trace, size_t bytes,
                                                   uint64_t allocations,
                                                   absl::FunctionRef<Finding()> describe) {
  const std::lock_guard lock(mutex_);
  const bool is_same_size = std::exchange(refused_bytes_, bytes) == bytes;
  // A caching allocator frees its cache and retries the same size; other callers ask for less.
  const bool is_second_try =
      std::exchange(allocations_at_refusal_, allocations) == allocations && is_same_size;
  const bool is_shown = is_second_try || !IsLibraryCallLocked(trace);
  std::optional<Clock::time_point>& latest = is_shown ? out_of_memory_shown_ : out_of_memory_held_;
  const Clock::time_point now = Clock::now();
  std::optional<Finding> note;
  if (!latest || now - *latest >= kOutOfMemoryInterval || !(is_shown || is_same_size)) {
    latest = now;
    note = describe();
  }
  if (is_shown) {
    const auto is_superseded = [](const Finding& held) { return held.rule == Rule::kOutOfMemory; };
    if (std::erase_if(held_, is_superseded) != 0) deposit_(held_);
    return note;
  }
  if (note) Hold(*std::move(note), trace);
  return std::nullopt;
}

Findings FailureNotes::TakeHeld() {
  const std::lock_guard lock(mutex_);
  return std::exchange(held_, {});
}

}  // namespace cuvet
