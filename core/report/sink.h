#ifndef CUVET_CORE_REPORT_SINK_H_
#define CUVET_CORE_REPORT_SINK_H_

#include <atomic>
#include <optional>

#include "core/operations/call.h"
#include "core/report/failure_notes.h"
#include "core/report/reporter.h"

namespace cuvet {

// Receives every finding and applies on_error to it. It drops disabled and suppressed findings
// first, and only then limits each call to one finding, so silencing one mistake hides no other.
class Sink {
 public:
  struct Picked {
    Finding finding;
    Trace trace;
  };

  Sink(const Options& options, TraceDepot& traces, Host& host, Log& log);

  // Logs the first of a call's findings that is neither disabled nor suppressed. `can_block` says
  // that the call has not reached CUDA yet; the result is then the status to fail it with, if any.
  [[gnu::cold]] Answer Report(Findings findings, Call& call, bool can_block = false);
  // Logs a finding that has its own stack and belongs to no call in progress.
  void Report(const Finding& finding);

  // Logs the note about a failed call, or holds it if a library made the call. See FailureNotes.
  void ReportFailure(Finding note, Call& call);
  // Likewise. `allocations_so_far` tells a retry of one request from a new request.
  void ReportOutOfMemory(Call& call, size_t bytes, uint64_t allocations_so_far,
                         absl::FunctionRef<Finding()> describe);

  // The two halves of Report, for a check that acts in between. Pick removes from `findings` the
  // one that it returns and all before it. Publish logs that finding and applies on_error.
  std::optional<Picked> Pick(Findings& findings, Call& call);
  Answer Publish(const Picked& picked, Call& call, CallOutcome outcome);
  // Whether on_error blocks or forwards a call that has this finding and is not repaired.
  CallOutcome OutcomeOf(const Finding& finding, bool can_block) const;

  // Logs the summary. Returns the status with which the process should exit.
  int Finish(int exit_status);

  Reporter& reporter() { return reporter_; }

 private:
  void ReportHeldNotes();

  const Options& options_;
  TraceDepot& traces_;
  Reporter reporter_;
  FailureNotes failure_notes_;
  std::atomic<bool> has_error_ = false;
};

}  // namespace cuvet

#endif  // CUVET_CORE_REPORT_SINK_H_
