// What becomes of a call and of its finding, once its repair has been tried.
#include "core/checks/repair/repair_check.h"

#include "absl/strings/str_cat.h"

namespace cuvet {
namespace {

void MentionFailure(const Attempt& attempt, Finding& finding) {
  if (attempt.ok()) return;
  absl::StrAppend(&finding.hint, finding.hint.empty() ? "" : "; ",
                  "the repair failed: ", attempt.status().message());
}

}  // namespace

RepairCheck::RepairCheck(const CheckContext& context)
    : repair_driver_(*context.drivers.repair),
      state_(context.state),
      sink_(context.sink),
      dry_run_(context.dry_run),
      kernels_(repair_driver_, context.sink.reporter()),
      grants_(repair_driver_, context.state) {}

RepairCheck::Ongoing& RepairCheck::OngoingFor(Call& call) {
  Ongoing& ongoing = ongoing_.Mine();
  if (ongoing.call_number != call.outermost().number) ongoing = {call.outermost().number};
  return ongoing;
}

Answer RepairCheck::RepairOrReport(Findings& findings, Call& call,
                                   absl::FunctionRef<Attempt(Rule)> repair,
                                   absl::FunctionRef<Findings()> find_again) {
  Ongoing& ongoing = OngoingFor(call);
  if (ongoing.is_being_repaired) return Continue(findings, call, repair(findings.front().rule));
  std::optional<Rule> cleared;
  while (std::optional<Sink::Picked> picked = sink_.Pick(findings, call)) {
    Finding& finding = picked->finding;
    const Attempt attempt = cleared == finding.rule ? Remedy::kNone : repair(finding.rule);
    switch (const Remedy remedy = attempt.value_or(Remedy::kNone)) {
      case Remedy::kNone: {
        MentionFailure(attempt, finding);
        const bool is_doomed = finding.is_fatal && !attempt.ok();
        const CallOutcome outcome =
            is_doomed ? CallOutcome::kBlocked : sink_.OutcomeOf(finding, /*can_block=*/true);
        findings.clear();
        return sink_.Publish(*picked, call, outcome);
      }
      case Remedy::kCarriedOut:
        ongoing.is_being_repaired = true;
        sink_.Publish(*picked, call, CallOutcome::kRepaired);
        return CUDA_SUCCESS;
      case Remedy::kCleared:
        sink_.Publish(*picked, call, CallOutcome::kRepaired);
        // Whatever is still wrong is another mistake, so let it be reported too.
        cleared = finding.rule;
        findings = find_again();
        call.outermost().reported = Call::Reported::kNothing;
        break;
      case Remedy::kLeftToDriver:
      case Remedy::kDefaultKind:
        ongoing.is_being_repaired = true;
        ongoing.withheld = std::move(picked);
        if (remedy == Remedy::kDefaultKind) call.default_kind = Call::DefaultKind::kAsked;
        findings.clear();
        break;
    }
  }
  return std::nullopt;
}

Answer RepairCheck::Continue(Findings& findings, Call& call, const Attempt& attempt) {
  Ongoing& ongoing = OngoingFor(call);
  if (attempt.value_or(Remedy::kNone) == Remedy::kCarriedOut) {
    ongoing.was_carried_out = true;
    return CUDA_SUCCESS;
  }
  if (!ongoing.withheld) return std::nullopt;
  const bool is_error = std::exchange(findings, {}).front().severity == Severity::kError;
  if (!is_error) return std::nullopt;
  MentionFailure(attempt, ongoing.withheld->finding);
  Call& whole = call.outermost();
  // The changed kind must not let a harmful copy through. Fail; the wrapper retries the original.
  if (whole.default_kind == Call::DefaultKind::kBeingTried) return CUDA_ERROR_INVALID_VALUE;
  ReportWithheld(whole, /*has_succeeded=*/false, /*can_block=*/true);
  return whole.blocked_with != 0 ? Answer(whole.blocked_with) : std::nullopt;
}

void RepairCheck::OnReturn(const Copy&, Call& call, Status status) {
  // If the trial with cudaMemcpyDefault failed, the original call is yet to run and can be blocked.
  const bool was_trial = call.default_kind == Call::DefaultKind::kBeingTried;
  if (call.level == Level::kRuntime) ReportWithheld(call, status == CUDA_SUCCESS, was_trial);
}

void RepairCheck::ReportWithheld(Call& whole, bool has_succeeded, bool can_block) {
  Ongoing& ongoing = OngoingFor(whole);
  const std::optional<Sink::Picked> picked = std::exchange(ongoing.withheld, std::nullopt);
  if (!picked) return;
  ongoing.is_being_repaired = false;
  // Success proves a repair of the direction, but of an overlap only if cuvet did the copy.
  const bool is_repaired = has_succeeded && (whole.default_kind != Call::DefaultKind::kNotAsked ||
                                             ongoing.was_carried_out);
  sink_.Publish(*picked, whole,
                is_repaired ? CallOutcome::kRepaired : sink_.OutcomeOf(picked->finding, can_block));
}

}  // namespace cuvet
