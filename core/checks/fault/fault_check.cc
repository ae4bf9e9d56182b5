#include "core/checks/fault/fault_check.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/thread_stack.h"
#include "core/checks/fault/explain.h"

namespace cuvet {
namespace {

// Only long enough for an idle GPU to answer.
constexpr std::chrono::milliseconds kBriefPoll(1);

}  // namespace

Context FaultCheck::Current() const {
  return state_.contexts().Find(state_.driver().CurrentContext().value_or(nullptr));
}

void FaultCheck::OnStickyError(Context context, Call& call) {
  // A runtime call passes on its driver call's error, which has already been counted.
  const uint64_t number = call.outermost().number;
  if (std::exchange(latest_failed_call_.Mine(), number) == number && call.level == Level::kRuntime)
    return;
  const std::lock_guard lock(mutex_);
  if (state_.contexts().HasFaulted(context.id)) {
    ++later_failures_;
    return;
  }
  // If this context is healthy, the error is another context's, as when creating one fails.
  if (context.id == Current().id && driver_.CurrentError() == CUDA_SUCCESS) context = {};
  if (context.id != ContextId::kNone || IsHardwareError(call.status)) {
    Report(context, call.status, state_.traces().Capture(call.api, call.origin));
  }
}

void FaultCheck::ReportUnseen(Context context, Status status,
                              absl::FunctionRef<void()> before_finding) {
  const std::lock_guard lock(mutex_);
  if (context.id == ContextId::kNone || state_.contexts().HasFaulted(context.id)) return;
  WithLargeStack([&] {
    before_finding();
    Report(context, status, std::nullopt);
  });
}

void FaultCheck::LookForUnseenFault(absl::FunctionRef<void()> before_finding) {
  if (calls_.IsDriverHeld()) return;
  WithLargeStack([&] {
    const Status status = driver_.CurrentError();
    if (IsSticky(status)) ReportUnseen(Current(), status, before_finding);
  });
}

void FaultCheck::Observe(const RetainContext& retain, const Call&) {
  const std::lock_guard lock(primaries_mutex_);
  primaries_.insert(*retain.result);
}

void FaultCheck::CountStart(const Capture& capture, int change) {
  const std::lock_guard lock(captures_mutex_);
  if (capture.begins) starting_captures_ += change;
}

bool FaultCheck::PollContexts(std::chrono::milliseconds timeout,
                              absl::FunctionRef<void()> before_finding) {
  if (state_.launches().empty()) return true;
  if (calls_.IsDriverHeld()) return false;
  std::set<CUcontext> handles;
  {
    const std::lock_guard lock(primaries_mutex_);
    handles = primaries_;
  }
  handles.insert(state_.driver().CurrentContext().value_or(nullptr));
  bool has_ended = true;
  for (const CUcontext handle : handles) {
    const Context context = state_.contexts().Find(handle);
    if (context.id == ContextId::kNone || state_.contexts().HasFaulted(context.id)) continue;
    std::unique_lock no_capture(captures_mutex_);
    if (starting_captures_ != 0 || state_.captures().any()) return false;
    const Status status = driver_.PollWork(handle, timeout, std::move(no_capture));
    has_ended &= status != CUDA_ERROR_NOT_READY && status != CUDA_ERROR_NOT_SUPPORTED;
    if (IsSticky(status)) ReportUnseen(context, status, before_finding);
  }
  return has_ended;
}

void FaultCheck::LookBeforeEnd(std::string_view what_ends) {
  LookForUnseenFault();
  if (PollContexts(kBriefPoll)) return;
  sink_.reporter().MarkUnavailable(
      absl::StrCat("faults of any work that was still running when ", what_ends, " ended"));
}

void FaultCheck::OnTestEnd() {
  constexpr std::chrono::milliseconds kTimeout(5000);
  has_endless_work_ = !PollContexts(has_endless_work_ ? kBriefPoll : kTimeout);
  sink_.reporter().AmendSummary(
      [&](Summary& summary) { summary.failed_after_fault = later_failures_; });
}

void FaultCheck::OnImmediateExit(absl::FunctionRef<void()> before_finding) {
  if (has_driver_ended_ || state_.launches().empty()) return;
  WithLargeStack([&] {
    LookForUnseenFault(before_finding);
    PollContexts(kBriefPoll, before_finding);
  });
}

void FaultCheck::OnExit(ExitStage stage) {
  if (stage == ExitStage::kDriverEnds) {
    LookBeforeEnd("the process");
    has_driver_ended_ = true;
  }
  if (stage != ExitStage::kProcessEnds) return;
  const ProgressTracker* tracker = state_.launches().empty() ? nullptr : state_.tracker();
  sink_.reporter().AmendSummary([&](Summary& summary) {
    summary.failed_after_fault = later_failures_;
    if (tracker == nullptr) return;
    summary.uses_marks = tracker->method() == ProgressTracker::Method::kMarks;
    summary.attribution = tracker->DescribeMethod();
  });
}

void FaultCheck::Report(Context context, Status status, const std::optional<Trace>& noticed) {
  if (!state_.contexts().MarkFaulted(context.id)) return;
  if (!IsHardwareError(status) && SharesEarlierFault(context)) {
    ++later_failures_;
    return;
  }
  if (first_fault_ == 0) first_fault_ = Now();
  FaultInfo info{state_, context, status};
  if (IsHardwareError(status)) {
    Finding finding = ExplainHardwareError(info, NameGpu(context.device));
    finding.trace = noticed.value_or(Trace{.api = "cuvet"});
    return sink_.Report(finding);
  }
  info.other_contexts = state_.contexts().All();
  std::erase_if(info.other_contexts,
                [&](Context other) { return state_.contexts().HasFaulted(other.id); });
  info.assertions = driver_.TakeAssertions();
  if (status != CUDA_ERROR_ASSERT) info.assertions.clear();
  info.are_core_dumps_on = driver_.AreCoreDumpsOn();
  const Finding finding = ExplainFault(info, noticed);
  if (!is_explained_({context, status, finding})) sink_.Report(finding);
}

// Whether the context only died of another's fault: it has launched nothing since the first fault.
bool FaultCheck::SharesEarlierFault(Context context) const {
  if (first_fault_ == 0) return false;
  const std::vector<PastLaunch> launches = state_.launches().In(context.id);
  return launches.empty() || launches.back().time < first_fault_;
}

std::string FaultCheck::NameGpu(int device) const {
  std::vector<std::string> names;
  for (int each = 0; each < state_.driver().DeviceCount().value_or(0); ++each) {
    if (device >= 0 && each != device) continue;
    names.push_back(absl::StrCat("device ", each, ", ", driver_.Identify(each)));
  }
  return absl::StrJoin(names, ", or ");
}

}  // namespace cuvet
