#include "core/report/sink.h"

#include <csignal>
#include <cstdlib>
#include <functional>

namespace cuvet {
namespace {

using Reported = Call::Reported;

// Whether a note about the call's failure would only repeat a finding that was reported or
// silenced. A call that fails on an invalidated capture is explained by that capture's finding.
bool IsExplained(const Call& whole) {
  return whole.reported != Reported::kNothing || !whole.silenced_rules.empty() ||
         whole.is_capture_invalid;
}

}  // namespace

Sink::Sink(const Options& options, TraceDepot& traces, Host& host, Log& log)
    : options_(options),
      traces_(traces),
      reporter_(options, traces, host, log),
      failure_notes_(host, std::bind_front(&Reporter::Deposit, &reporter_)) {}

std::optional<Sink::Picked> Sink::Pick(Findings& findings, Call& call) {
  Call& whole = call.outermost();
  std::optional<Trace> own_trace;
  while (!findings.empty()) {
    Finding finding = std::move(findings.front());
    findings.erase(findings.begin());
    // A warning about one argument must not hide the error for which the call then fails.
    const Reported level =
        finding.severity == Severity::kError ? Reported::kError : Reported::kWarningOrNote;
    if (level <= whole.reported || (level != Reported::kError && whole.is_capture_invalid) ||
        whole.silenced_rules.Contains(finding.rule)) {
      continue;
    }
    if (reporter_.IsEnabled(finding.rule)) {
      if (!finding.trace && !own_trace) own_trace = traces_.Capture(call.api, call.origin);
      Trace trace = finding.trace ? *finding.trace : own_trace.value_or(Trace());
      if (finding.spares_libraries &&
          (call.enclosing_library() != nullptr || failure_notes_.IsLibraryCall(trace)))
        continue;
      if (reporter_.Wants(finding, trace)) {
        whole.reported = level;
        return Picked{std::move(finding), std::move(trace)};
      }
    }
    whole.silenced_rules.Add(finding.rule);
  }
  return std::nullopt;
}

CallOutcome Sink::OutcomeOf(const Finding& finding, bool can_block) const {
  const bool is_harmful = finding.severity == Severity::kError || finding.is_fatal;
  return can_block && is_harmful && options_.on_error == OnError::kBlock ? CallOutcome::kBlocked
                                                                         : CallOutcome::kForwarded;
}

Answer Sink::Publish(const Picked& picked, Call& call, CallOutcome outcome) {
  const bool is_error = picked.finding.severity == Severity::kError;
  const bool stops = is_error && outcome != CallOutcome::kRepaired;
  if (stops && options_.on_error == OnError::kAbort) ReportHeldNotes();
  reporter_.Report(picked.finding, picked.trace, outcome);
  if (is_error) has_error_ = true;
  if (stops && options_.on_error == OnError::kAbort) std::abort();
  if (stops && options_.on_error == OnError::kTrap) std::raise(SIGTRAP);
  if (outcome != CallOutcome::kBlocked) return std::nullopt;
  Call& whole = call.outermost();
  whole.blocked_with =
      call.uses_destroyed_handle ? CUDA_ERROR_INVALID_HANDLE : CUDA_ERROR_INVALID_VALUE;
  // A runtime call goes on to be blocked at the driver, so that the runtime's last error is set.
  return call.level == Level::kDriver ? Answer(whole.blocked_with) : std::nullopt;
}

Answer Sink::Report(Findings findings, Call& call, bool can_block) {
  const std::optional<Picked> picked = Pick(findings, call);
  return picked ? Publish(*picked, call, OutcomeOf(picked->finding, can_block)) : std::nullopt;
}

void Sink::Report(const Finding& finding) {
  Call unrelated;
  Report({finding}, unrelated);
}

void Sink::ReportFailure(Finding note, Call& call) {
  if (!reporter_.IsEnabled(note.rule) || !call.outermost().silenced_rules.empty()) return;
  const Trace trace = traces_.Capture(call.api, call.origin);
  if (MaybeFinding shown = failure_notes_.ShowOrHold(std::move(note), trace))
    Report({*shown}, call);
}

void Sink::ReportOutOfMemory(Call& call, size_t bytes, uint64_t allocations_so_far,
                             absl::FunctionRef<Finding()> describe) {
  Call& whole = call.outermost();
  if (!reporter_.IsEnabled(Rule::kOutOfMemory) || IsExplained(whole)) return;
  const Trace trace = traces_.Capture(call.api, call.origin);
  if (MaybeFinding note =
          failure_notes_.OnOutOfMemory(trace, bytes, allocations_so_far, describe)) {
    Report({*note}, call);
  }
  // The enclosing runtime call will fail with the same error; do not report it twice.
  whole.reported = Reported::kWarningOrNote;
}

void Sink::ReportHeldNotes() {
  for (const Finding& note : failure_notes_.TakeHeld()) Report(note);
  reporter_.Deposit({});
}

int Sink::Finish(int exit_status) {
  exit_status != 0 || has_error_ ? ReportHeldNotes() : reporter_.NoteSuccess();
  reporter_.AmendSummary([&](Summary& summary) { summary.has_failed = exit_status != 0; });
  const bool has_errors = reporter_.Finish().errors != 0;
  return exit_status == 0 && has_errors ? options_.error_exitcode : exit_status;
}

}  // namespace cuvet
