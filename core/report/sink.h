#ifndef CUVET_CORE_REPORT_SINK_H_
#define CUVET_CORE_REPORT_SINK_H_

#include <atomic>
#include <functional>
#include <optional>

#include "core/operations/call.h"
#include "core/report/failure_notes.h"
#include "core/report/reporter.h"

namespace cuvet {

// Where every finding goes. The sink drops those that are disabled or suppressed, and only then
// keeps each call to one finding, so that silencing one mistake hides no other. It also does what
// on_error asks for.
class Sink {
 public:
  struct Picked {
    Finding finding;
    Trace trace;
  };

  Sink(const Options& options, TraceDepot& traces, Host& host, Log& log,
       std::function<void()> on_first_error);

  // Logs the first of a call's findings that is wanted. With `can_block`, the call has yet to reach
  // CUDA, and the answer may keep it from doing so.
  [[gnu::cold]] Answer Report(Findings findings, Call& call, bool can_block = false);
  // For a finding that has its own stack, and belongs to no call in progress.
  void Report(const Finding& finding);

  // For a failed call's note, which is held back if a library made the call. See FailureNotes.
  void ReportFailure(Finding note, Call& call);
  void ReportOutOfMemory(Call& call, size_t bytes, uint64_t allocations_so_far,
                         absl::FunctionRef<Finding()> describe);

  // Report is these two steps, for a check that does something in between. Pick removes the
  // findings up to the one that it returns.
  std::optional<Picked> Pick(Findings& findings, Call& call);
  Answer Publish(const Picked& picked, Call& call, Fate fate);
  // What on_error makes of a call that is not repaired.
  Fate FateOf(const Finding& finding, bool can_block) const;

  // Logs the summary. Returns the status with which the process should exit.
  int Finish(int exit_status);

  Reporter& reporter() { return reporter_; }

 private:
  void ReportHeldNotes();

  const Options& options_;
  TraceDepot& traces_;
  Reporter reporter_;
  FailureNotes failure_notes_;
  const std::function<void()> on_first_error_;
  std::atomic<bool> has_error_ = false;
};

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_SINK_H_
