#include "core/layer.h"

#include "core/base/settings.h"

namespace cuvet {
namespace {

State::Settings SettingsOf(const Options& options, const Drivers& drivers) {
  const bool attributes = options.attribution != Attribution::kOff;
  return {.launches_have_python_frames = attributes,
          .launches_block = Environment("CUDA_LAUNCH_BLOCKING") == "1",
          .progress_driver = attributes ? drivers.progress : nullptr,
          .may_use_counters = options.attribution != Attribution::kMarks,
          .checks_bounds = options.bounds};
}

// Answers that programs ask for on purpose, whatever the call.
bool IsOrdinaryAnswer(Status status) {
  return status == CUDA_ERROR_NOT_READY || status == CUDA_ERROR_DEINITIALIZED ||
         status == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ||
         status == CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
}

}  // namespace

Layer::Layer(Options options, const Drivers& drivers, Host& host, Log& log)
    : options_(std::move(options)),
      state_(*drivers.queries, host, SettingsOf(options_, drivers)),
      sink_(options_, state_.traces(), host, log),
      running_({options_, state_, calls_, sink_, drivers, std::bind_front(&Layer::DryRun, this),
                std::bind_front(&Layer::OnFault, this)}) {}

Findings Layer::DryRun(const std::variant<Copy, Fill, Prefetch, Launch>& operation,
                       const Call& call) {
  Findings findings;
  const auto validate = [&](const auto& concrete) {
    EachCheck([&](const auto& check) -> decltype(check.Validate(concrete, call, findings)) {
      return check.Validate(concrete, call, findings);
    });
  };
  std::visit(validate, operation);
  return findings;
}

bool Layer::NeedsExplaining(Call& call, Status status) {
  return !IsOrdinaryAnswer(status) &&
         (call.outermost().reported != Call::Reported::kError || IsSticky(status));
}

void Layer::NoteFailure(const Operation& operation, Call& call, Status status) {
  call.status = status;
  if (call.level == Level::kDriver && !operation.is_probe && !IsSticky(status)) {
    // Now, since the checks' own questions to the driver are logged too.
    call.outermost().driver_log = driver_logs_.Mine() = state_.driver().LastFailureLog();
  }
}

bool Layer::OnFault(const KernelFault& fault) {
  return static_cast<bool>(CUVET_EACH_CHECK(OnFault(fault)));
}

void Layer::OnCrash(const Crash& crash, Call& call) { CUVET_EACH_CHECK(OnCrash(crash, call)); }

bool Layer::OnHostAccess(const HostAccess& access, Call& call) {
  return static_cast<bool>(CUVET_EACH_CHECK(OnHostAccess(access, call)));
}

uint64_t Layer::OnTestEnd() {
  CUVET_EACH_CHECK(OnTestEnd());
  uint64_t failures = 0;
  reporter().AmendSummary([&](const Summary& summary) { failures = summary.failed_after_fault; });
  return failures;
}

void Layer::OnExit(ExitStage stage) {
  CUVET_EACH_CHECK(OnExit(stage));
  if (stage == ExitStage::kDriverEnds || stage == ExitStage::kCutShort)
    state_.StopTrackingProgress();
  if (stage == ExitStage::kCutShort)
    reporter().MarkUnavailable("faults before the exit, which a signal handler began inside CUDA");
}

void Layer::OnImmediateExit(int exit_status, absl::FunctionRef<void()> before_finding) {
  if (exit_status == 0) reporter().NoteSuccess();
  CUVET_EACH_CHECK(OnImmediateExit(before_finding));
}

int Layer::Finish(int exit_status) {
  OnExit(ExitStage::kProcessEnds);
  for (std::string& gap : state_.traces().Unavailable()) reporter().MarkUnavailable(std::move(gap));
  const uint64_t calls = calls_.Total();
  reporter().AmendSummary([&](Summary& summary) { summary.calls = calls; });
  return sink_.Finish(exit_status);
}

}  // namespace cuvet
