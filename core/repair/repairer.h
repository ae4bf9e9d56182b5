#ifndef CUVET_CORE_REPAIR_REPAIRER_H_
#define CUVET_CORE_REPAIR_REPAIRER_H_

#include <optional>

#include "core/repair/access_grants.h"
#include "core/repair/actions.h"
#include "core/repair/fallback_kernels.h"
#include "core/repair/remedy.h"
#include "core/rules/rules.h"

namespace cuvet {

// Carries out what a program evidently meant. It never guesses a size, a pitch or a pointer.
class Repairer {
 public:
  Repairer(Actions& actions, State& state, Reporter& reporter)
      : actions_(actions), state_(state), kernels_(actions, reporter), grants_(actions, state) {}

  // Runs before each driver call whose handles are sound.
  void Prepare(const Operation& operation, const Call& call) {
    if (operation.stream && !operation.is_probe) {
      kernels_.LoadOnce(call.context.id, StreamOf(operation, call));
    }
  }
  void Prepare(const Batch<Launch>& batch, const Call& call);

  // A mistake that has a repair, and that the rules would put behind another or find too late.
  Verdict Foresee(const Operation&, const Call&) const { return std::nullopt; }
  Verdict Foresee(const Launch& launch, const Call& call) const;
  Verdict Foresee(const Prefetch& prefetch, const Call& call) const;

  // `rule` is that of the operation's finding.
  Attempt Repair(const Operation&, Rule, const Call&) { return Remedy::kNone; }
  Attempt Repair(const Copy& copy, Rule rule, const Call& call);
  Attempt Repair(const Launch& launch, Rule rule, const Call& call);
  Attempt Repair(const Prefetch&, Rule rule, const Call&) {
    return rule == Rule::kPrefetchUnsupported ? Remedy::kCarriedOut : Remedy::kNone;
  }

  // The answer to a correct call that would otherwise notice an earlier repair.
  std::optional<Status> Conceal(const Operation&, const Call&) { return std::nullopt; }
  std::optional<Status> Conceal(const PeerAccess& access, const Call& call) {
    return grants_.Conceal(access, call);
  }

 private:
  Attempt Move(const Copy& copy, const Call& call);
  Attempt Substitute(const Launch& launch, const Call& call);

  Actions& actions_;
  const State& state_;
  FallbackKernels kernels_;
  AccessGrants grants_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_REPAIR_REPAIRER_H_
