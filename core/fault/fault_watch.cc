#include "core/fault/fault_watch.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/fault/explain.h"

namespace cuvet {

Context FaultWatch::Current() const {
  return state_.contexts().Find(state_.driver().CurrentContext().value_or(nullptr));
}

void FaultWatch::OnStickyError(Context context, const Call& call, Status status) {
  const std::lock_guard lock(mutex_);
  if (faulted_.contains(context.id)) {
    ++later_failures_;
    return;
  }
  // A call may only pass on the error of another context, as when it fails to make one.
  if (postmortem_ != nullptr && context.id == Current().id &&
      postmortem_->CurrentError() == CUDA_SUCCESS) {
    context = {};
  }
  if (context.id != ContextId::kNone || IsHardwareError(status)) {
    Report(context, status, state_.traces().Capture(call.api, call.origin));
  }
}

void FaultWatch::LookForUnseenFault() {
  if (postmortem_ == nullptr) return;
  const Status status = postmortem_->CurrentError();
  if (!IsSticky(status)) return;
  const std::lock_guard lock(mutex_);
  if (const Context context = Current(); context.id != ContextId::kNone) {
    Report(context, status, std::nullopt);
  }
}

void FaultWatch::Report(Context context, Status status, const std::optional<Trace>& noticed) {
  if (!faulted_.insert(context.id).second) return;
  if (!IsHardwareError(status) && SharesEarlierFault(context)) {
    ++later_failures_;
    return;
  }
  if (first_fault_ == 0) first_fault_ = Now();
  Scene scene{state_, context, status, tracker_};
  if (IsHardwareError(status)) {
    Finding finding = ExplainHardwareError(scene, NameGpu(context.device));
    finding.trace = noticed.value_or(Trace{.api = "cuvet"});
    return report_(finding);
  }
  scene.other_contexts = state_.contexts().All();
  std::erase_if(scene.other_contexts, [&](Context other) { return faulted_.contains(other.id); });
  if (postmortem_ != nullptr) {
    std::optional<FailedAssertion> assertion = postmortem_->TakeAssertion();
    if (status == CUDA_ERROR_ASSERT) scene.assertion = std::move(assertion);
    scene.are_core_dumps_on = postmortem_->AreCoreDumpsOn();
  }
  report_(ExplainFault(scene, noticed));
}

// A fault can take the process's other contexts down with it, whose launches are then innocent.
bool FaultWatch::SharesEarlierFault(Context context) const {
  if (first_fault_ == 0) return false;
  const std::vector<PastLaunch> launches = state_.launches().In(context.id);
  return launches.empty() || launches.back().time < first_fault_;
}

std::string FaultWatch::NameGpu(int device) const {
  std::vector<std::string> names;
  for (int each = 0; each < state_.driver().DeviceCount().value_or(0); ++each) {
    if (device >= 0 && each != device) continue;
    names.push_back(absl::StrCat("device ", each, postmortem_ != nullptr ? ", " : "",
                                 postmortem_ != nullptr ? postmortem_->Identify(each) : ""));
  }
  return absl::StrJoin(names, ", or ");
}

bool FaultWatch::HasFaulted(std::optional<ContextId> context) const {
  const std::lock_guard lock(mutex_);
  return context ? faulted_.contains(*context) : !faulted_.empty();
}

}  // namespace cuvet
