#include "core/layer.h"

#include <chrono>
#include <csignal>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "core/base/settings.h"

namespace cuvet {
namespace {

// Answers that programs ask for on purpose, whatever the call.
bool IsOrdinaryAnswer(Status status) {
  return status == CUDA_ERROR_NOT_READY || status == CUDA_ERROR_DEINITIALIZED ||
         status == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ||
         status == CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
}

std::optional<Tracker> MakeTracker(Attribution attribution, ProgressDriver* driver) {
  if (attribution == Attribution::kOff || driver == nullptr) return std::nullopt;
  return std::optional<Tracker>(std::in_place, *driver, attribution != Attribution::kMarks);
}

void NoteFailure(const Attempt& attempt, Finding& finding) {
  if (attempt.ok()) return;
  absl::StrAppend(&finding.hint, finding.hint.empty() ? "" : "; ",
                  "the repair failed: ", attempt.status().message());
}

}  // namespace

Layer::Layer(Options options, Driver& driver, Actions& actions, Host& host, Log& log,
             std::function<void()> on_first_error, Postmortem* postmortem,
             ProgressDriver* progress_driver, GuardDriver* guard_driver)
    : options_(std::move(options)),
      state_(driver, host, options_.attribution != Attribution::kOff),
      reporter_(options_, state_.traces(), host, log),
      on_first_error_(std::move(on_first_error)),
      tracker_storage_(MakeTracker(options_.attribution, progress_driver)),
      tracker_(tracker_storage_ ? &*tracker_storage_ : nullptr),
      order_(options_.stream_order ? std::make_unique<OrderChecker>(state_) : nullptr),
      repairer_(options_.repair ? std::make_unique<Repairer>(actions, state_, reporter_) : nullptr),
      launches_block_(Environment("CUDA_LAUNCH_BLOCKING") == "1"),
      faults_(state_, postmortem, tracker_, std::bind_front(&Layer::ReportAlone, this)),
      failure_notes_(host, std::bind_front(&Reporter::Deposit, &reporter_)) {
  if (options_.guard && guard_driver != nullptr) {
    const Heap::Settings settings = {size_t{options_.guard_budget} << 20, options_.guard_pages};
    guard_ = std::make_unique<Guard>(*guard_driver, state_, settings,
                                     std::bind_front(&Layer::ReportAlone, this));
    state_.SetDisguise(guard_->disguise());
  }
  if (options_.hang_timeout == 0) return;
  const std::chrono::duration<double> timeout(options_.hang_timeout);
  watchdog_ = std::make_unique<Watchdog>(
      state_, tracker_, std::chrono::duration_cast<Watchdog::Clock::duration>(timeout),
      std::bind_front(&Layer::ReportAlone, this));
}

bool Layer::IsAboutCapture(Status status) {
  return status >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED &&
         status <= CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
}

bool Layer::MayBlameArguments(Status status) {
  return status != CUDA_ERROR_NOT_INITIALIZED && status != CUDA_ERROR_INVALID_CONTEXT &&
         status != CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

Layer::Demand Layer::DemandOf(const Allocate& allocate) {
  return {allocate.bytes * allocate.rows,
          allocate.kind == MemoryKind::kPinned || allocate.kind == MemoryKind::kRegistered};
}

Layer::Demand Layer::DemandOf(const CreatePhysical& create) {
  return {create.bytes, create.device == kOnHost};
}

void Layer::Record(const EndContext& end, const Call& call) {
  if (options_.leak_check && state_.HasEnded(end, call)) ReportLeaks(call.context.id);
  state_.Record(end, call);
}

bool Layer::NeedsExplaining(Call& call, Status status) {
  return !IsOrdinaryAnswer(status) && (!call.outermost().has_error || IsSticky(status));
}

void Layer::BeginFailure(const Operation& operation, Call& call, Status status) {
  call.status = status;
  if (call.level == Level::kDriver && !operation.is_probe && !IsSticky(status)) {
    // Now, since the rules' own questions to the driver are logged too.
    call.outermost().driver_log = state_.driver().LastFailureLog();
  }
}

Layer::Answer Layer::Report(const Finding& finding, Call& call, bool can_block) {
  const std::optional<Trace> trace = Admit(finding, call);
  if (!trace) return std::nullopt;
  return Publish(finding, *trace, call, FateOfUnrepaired(finding, can_block));
}

std::optional<Trace> Layer::Admit(const Finding& finding, Call& call) {
  Call& whole = call.outermost();
  const bool is_error = finding.severity == Severity::kError;
  // A warning about one argument must not hide the error for which the call then fails.
  if (is_error ? whole.has_error : whole.has_finding) return std::nullopt;
  whole.has_finding = true;
  whole.has_error |= is_error;
  Trace trace = finding.trace ? *finding.trace : state_.traces().Capture(call.api, call.origin);
  if (!reporter_.Wants(finding, trace)) return std::nullopt;
  return trace;
}

Fate Layer::FateOfUnrepaired(const Finding& finding, bool can_block) const {
  const bool is_harmful = finding.severity == Severity::kError || finding.is_fatal;
  return can_block && is_harmful && options_.on_error == OnError::kBlock ? Fate::kBlocked
                                                                         : Fate::kForwarded;
}

Layer::Answer Layer::Publish(const Finding& finding, const Trace& trace, Call& call, Fate fate) {
  const bool is_error = finding.severity == Severity::kError;
  if (is_error && fate != Fate::kRepaired && options_.on_error == OnError::kAbort)
    ReportHeldNotes();
  reporter_.Report(finding, trace, fate);
  if (is_error && !has_error_.exchange(true)) on_first_error_();
  if (is_error && fate != Fate::kRepaired) {
    if (options_.on_error == OnError::kAbort) std::abort();
    if (options_.on_error == OnError::kTrap) std::raise(SIGTRAP);
  }
  if (fate != Fate::kBlocked) return std::nullopt;
  Call& whole = call.outermost();
  whole.blocked_with =
      call.has_destroyed_handle ? CUDA_ERROR_INVALID_HANDLE : CUDA_ERROR_INVALID_VALUE;
  // A runtime call goes on to be blocked at the driver, so that the runtime's last error is set.
  return call.level == Level::kDriver ? Answer(whole.blocked_with) : std::nullopt;
}

Layer::Answer Layer::Repair(const Finding& finding, Call& call,
                            absl::FunctionRef<Attempt()> try_repair) {
  Call& whole = call.outermost();
  if (whole.is_being_repaired) return ContinueRepair(finding, call, try_repair());
  const std::optional<Trace> trace = Admit(finding, call);
  if (!trace) return std::nullopt;

  const Attempt attempt = try_repair();
  switch (const Remedy remedy = attempt.value_or(Remedy::kNone)) {
    case Remedy::kNone:
      break;
    case Remedy::kCarriedOut:
      whole.is_being_repaired = true;
      Publish(finding, *trace, call, Fate::kRepaired);
      return CUDA_SUCCESS;
    case Remedy::kCleared:
      whole.has_finding = false;  // Whatever is still wrong is another mistake.
      return Publish(finding, *trace, call, Fate::kRepaired);
    case Remedy::kLeftToDriver:
    case Remedy::kDefaultKind:
      withheld_.Mine() = {finding, *trace};
      call.is_being_repaired = call.has_withheld_finding = true;
      call.wants_default_kind = remedy == Remedy::kDefaultKind;
      return std::nullopt;
  }
  Finding unrepaired = finding;
  NoteFailure(attempt, unrepaired);
  const bool is_doomed = finding.is_fatal && !attempt.ok();
  return Publish(unrepaired, *trace, call,
                 is_doomed ? Fate::kBlocked : FateOfUnrepaired(finding, /*can_block=*/true));
}

Layer::Answer Layer::ContinueRepair(const Finding& finding, Call& call, const Attempt& attempt) {
  Call& whole = call.outermost();
  if (attempt.value_or(Remedy::kNone) == Remedy::kCarriedOut) {
    whole.was_carried_out = true;
    return CUDA_SUCCESS;
  }
  if (!whole.has_withheld_finding) return Report(finding, call, /*can_block=*/true);
  if (finding.severity != Severity::kError) return std::nullopt;
  NoteFailure(attempt, withheld_.Mine().finding);
  // A new kind must not let a harmful copy through. The wrapper starts over with the program's.
  if (whole.has_default_kind) return CUDA_ERROR_INVALID_VALUE;
  ReportWithheld(whole, /*has_succeeded=*/false, /*can_block=*/true);
  return whole.blocked_with != 0 ? Answer(whole.blocked_with) : std::nullopt;
}

void Layer::ReportWithheld(Call& call, bool has_succeeded, bool can_block) {
  call.is_being_repaired = call.has_withheld_finding = false;
  const auto& [finding, trace] = withheld_.Mine();
  // Success shows that the direction came from the pointers, but nothing about an overlap.
  const bool is_repaired = has_succeeded && (call.wants_default_kind || call.was_carried_out);
  Publish(finding, trace, call,
          is_repaired ? Fate::kRepaired : FateOfUnrepaired(finding, can_block));
}

Context Layer::ContextOf(const Operation& operation, const Call& call) const {
  if (operation.stream || operation.events[0] == nullptr) return call.context;
  const auto event = reinterpret_cast<Address>(operation.events[0]);
  const Context context = state_.handles(HandleKind::kEvent).Find(event).context;
  return context.id != ContextId::kNone ? context : call.context;
}

Context Layer::ContextOf(const Wait& wait, const Call& call) const {
  return wait.context != nullptr ? state_.contexts().Find(wait.context)
                                 : ContextOf(static_cast<const Operation&>(wait), call);
}

void Layer::AfterBlockingLaunch(Call& call) {
  call.started = Now();
  state_.Record(Wait{{.stream = nullptr}}, call);
  if (guard_ != nullptr) guard_->AfterBlockingLaunch(call);
}

void Layer::BeforeEndOfContext(Call& call) {
  WithLargeStack([&] { faults_.LookForUnseenFault(); });
  if (tracker_ == nullptr || call.keeps_context) return;
  tracker_->Pause();
  call.has_paused_tracker = true;
}

void Layer::AfterEndOfContext(const EndContext& end, const Call& call, Status status) {
  if (!call.has_paused_tracker) return;
  // Even a call that returns a fault's error may have ended the context.
  const bool may_have_run = status == CUDA_SUCCESS || IsSticky(status);
  tracker_->Resume(end, call.context, may_have_run, state_.HasEnded(end, call));
}

void Layer::WatchWait(const Operation& operation, const Call& call, bool is_a_wait) {
  watchdog_->Enter({state_.traces().Recognise(call.api, call.origin, 0, /*with_python=*/true),
                    ContextOf(operation, call).id, call.stream,
                    operation.events[0] != nullptr ? state_.IdOf(operation.events[0]) : 0,
                    is_a_wait});
}

void Layer::ReportAlone(const Finding& finding) {
  Call unrelated;
  Report(finding, unrelated);
}

void Layer::ReportFailure(Finding finding, Call& call) {
  Verdict verdict = std::move(finding);
  if (verdict->rule == Rule::kApiError) {
    if (!reporter_.IsEnabled(Rule::kApiError)) return;
    verdict = failure_notes_.ShowOrHold(*std::move(verdict),
                                        state_.traces().Capture(call.api, call.origin));
  }
  if (verdict) Report(*verdict, call);
}

void Layer::NoteOutOfMemory(Demand demand, Call& call) {
  // The runtime's failure only repeats the driver's.
  if (!reporter_.IsEnabled(Rule::kOutOfMemory) || call.outermost().has_finding) return;
  const Verdict note = failure_notes_.OnOutOfMemory(
      state_.traces().Capture(call.api, call.origin), demand.bytes, state_.memory().table().added(),
      [&] { return ExplainOutOfMemory(demand.bytes, demand.on_host, call, state_); });
  if (note) Report(*note, call);
  call.outermost().has_finding = true;
}

void Layer::ReportHeldNotes() {
  for (const Finding& note : failure_notes_.TakeHeld()) ReportAlone(note);
  reporter_.WithdrawDeposits();
}

void Layer::ReportLeaks(std::optional<ContextId> context) {
  // After a fault, no free can succeed.
  if (faults_.HasFaulted(context)) return;
  for (const Finding& leak : FindLeaks(context, state_)) ReportAlone(leak);
}

void Layer::BeforeExit() {
  if (guard_ != nullptr) guard_->BeforeExit();
}

void Layer::BeforeDriverExits() {
  WithLargeStack([&] { faults_.LookForUnseenFault(); });
  if (tracker_ != nullptr) tracker_->Pause();
}

int Layer::Finish(int exit_status) {
  if (options_.leak_check) ReportLeaks(std::nullopt);
  if (exit_status != 0 || has_error_) ReportHeldNotes();
  uint64_t calls = 0;
  calls_.ForEach([&](const CallCount& thread) { calls += thread.count; });
  if (std::string gap = state_.traces().Unavailable(); !gap.empty()) {
    reporter_.MarkUnavailable(std::move(gap));
  }
  std::optional<AttributionMethod> attribution;
  if (tracker_ != nullptr && !state_.launches().empty()) {
    attribution = {tracker_->method() == Tracker::Method::kMarks, tracker_->WhyMarks()};
  }
  const Summary summary = reporter_.Finish(
      calls, faults_.later_failures(),
      guard_ != nullptr ? std::optional(guard_->counts()) : std::nullopt, attribution);
  return exit_status == 0 && summary.errors != 0 ? options_.error_exitcode : exit_status;
}

}  // namespace cuvet
