#ifndef CUVET_CORE_CHECKS_REPAIR_REPAIR_CHECK_H_
#define CUVET_CORE_CHECKS_REPAIR_REPAIR_CHECK_H_

#include <optional>

#include "absl/functional/function_ref.h"
#include "core/base/per_thread.h"
#include "core/checks/check.h"
#include "core/checks/repair/access_grants.h"
#include "core/checks/repair/fallback_kernels.h"
#include "core/checks/repair/remedy.h"
#include "core/checks/repair/repair_driver.h"

namespace cuvet {

// repair=1: carries out what a mistaken call evidently meant. It never guesses a size, a pitch or a
// pointer.
class RepairCheck {
 public:
  static bool IsOn(const Options& options) { return options.repair; }
  explicit RepairCheck(const CheckContext& context);

  // Tries to repair what the earlier checks have found, and reports their findings itself.
  template <typename Op>
  [[gnu::noinline, gnu::cold]] Answer Validate(const Op& operation, Call& call,
                                               Findings& findings) {
    if (!call.is_driver_running) {
      CheckFirstCall(operation, call, findings);
    } else if (call.level == Level::kDriver && operation.null_argument == nullptr &&
               !call.uses_destroyed_handle) {
      LoadKernels(operation, call);
      if constexpr (std::is_same_v<Op, PeerAccess>) {
        if (const Answer answer = grants_.HideOwnGrant(operation, call)) return answer;
      }
      PutRepairableFirst(operation, call, findings);
    }
    if (findings.empty() || call.uses_destroyed_handle) return std::nullopt;
    return RepairOrReport(
        findings, call, [&](Rule rule) { return Repair(operation, rule, call); },
        [&] { return FindAgain(operation, call); });
  }

  void OnReturn(const Copy&, Call& call, Status status);

 private:
  // The repair in progress on a thread. A runtime call's driver calls all share its one finding.
  struct Ongoing {
    uint64_t call_number = 0;
    bool is_being_repaired = false;
    bool was_carried_out = false;          // cuvet did the work in place of a driver call.
    std::optional<Sink::Picked> withheld;  // The finding, held until the outcome is known.
  };

  // The rules skip the call that initialises the driver, which may be a copy with a bad kind.
  void CheckFirstCall(const Operation&, const Call&, Findings&) const {}
  void CheckFirstCall(const Copy& copy, const Call& call, Findings& findings) const;

  void LoadKernels(const Operation& operation, const Call& call) {
    if (operation.stream && !operation.is_probe) {
      kernels_.LoadOnce(call.context.id, StreamOf(operation, call));
    }
  }
  void LoadKernels(const Batch<Launch>& batch, const Call& call);

  // Puts a repairable mistake first, where the rules rank it lower or find it only after a failure.
  void PutRepairableFirst(const Operation&, const Call&, Findings&) const {}
  void PutRepairableFirst(const Launch& launch, const Call& call, Findings& findings) const;
  void PutRepairableFirst(const Prefetch& prefetch, const Call& call, Findings& findings) const;

  // Tries to repair the operation, whose finding broke `rule`.
  Attempt Repair(const Operation&, Rule, const Call&) { return Remedy::kNone; }
  Attempt Repair(const Copy& copy, Rule rule, const Call& call);
  Attempt Repair(const Launch& launch, Rule rule, const Call& call);
  Attempt Repair(const Prefetch&, Rule rule, const Call&) {
    return rule == Rule::kPrefetchUnsupported ? Remedy::kCarriedOut : Remedy::kNone;
  }
  Findings FindAgain(const Operation&, const Call&) const { return {}; }
  Findings FindAgain(const Launch& launch, const Call& call) const {
    return dry_run_(launch, call);
  }
  Attempt Move(const Copy& copy, const Call& call);
  Attempt Substitute(const Launch& launch, const Call& call);
  // A finding for each argument in memory that the launch's device cannot reach, with that memory
  // as its subject. Findings for words that may not be pointers come last, as notes.
  Findings FindUnreachableArguments(const Launch& launch, const Call& call) const;

  Answer RepairOrReport(Findings& findings, Call& call, absl::FunctionRef<Attempt(Rule)> repair,
                        absl::FunctionRef<Findings()> find_again);
  // Handles a driver call that is part of a runtime call under repair.
  Answer Continue(Findings& findings, Call& call, const Attempt& attempt);
  void ReportWithheld(Call& whole, bool has_succeeded, bool can_block);
  Ongoing& OngoingFor(Call& call);

  RepairDriver& repair_driver_;
  const State& state_;
  Sink& sink_;
  const DryRun dry_run_;
  FallbackKernels kernels_;
  AccessGrants grants_;
  PerThread<Ongoing> ongoing_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_REPAIR_REPAIR_CHECK_H_
