#include "core/layer.h"

#include <csignal>
#include <cstdlib>

namespace cuvet {
namespace {

// Allocators retry after running out, and each note costs a walk over every allocation.
constexpr std::chrono::seconds kOutOfMemoryInterval(10);

// Answers that programs ask for on purpose, whatever the call.
bool IsOrdinaryAnswer(Status status) {
  return status == CUDA_ERROR_NOT_READY || status == CUDA_ERROR_DEINITIALIZED ||
         status == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ||
         status == CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
}

}  // namespace

Layer::Layer(Options options, Driver& driver, Host& host, Log& log,
             std::function<void()> on_first_error)
    : options_(std::move(options)),
      state_(driver, host),
      reporter_(options_, state_.traces(), host, log),
      on_first_error_(std::move(on_first_error)) {}

bool Layer::MayBlameArguments(Status status) {
  const bool is_about_capture = status >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED &&
                                status <= CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
  return !is_about_capture && status != CUDA_ERROR_NOT_INITIALIZED &&
         status != CUDA_ERROR_INVALID_CONTEXT && status != CUDA_ERROR_CONTEXT_IS_DESTROYED;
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

bool Layer::BeginFailure(const Operation& operation, Call& call, Status status) {
  if (IsOrdinaryAnswer(status) || (call.outermost().has_error && !IsSticky(status))) return false;
  call.status = status;
  if (call.level == Level::kDriver && !operation.is_probe && !IsSticky(status)) {
    // Now, since the rules' own questions to the driver are logged too.
    call.outermost().driver_log = state_.driver().LastFailureLog();
  }
  return true;
}

Status Layer::Report(const Finding& finding, Call& call, bool can_block) {
  Call& whole = call.outermost();
  const bool is_error = finding.severity == Severity::kError;
  // A warning about one argument must not hide the error for which the call then fails.
  if ((is_error ? whole.has_error : whole.has_finding) && finding.rule != Rule::kKernelFault)
    return 0;
  whole.has_finding = true;
  whole.has_error |= is_error;
  const Trace trace =
      finding.trace ? *finding.trace : state_.traces().Capture(call.api, call.origin);
  if (!reporter_.Wants(finding, trace)) return 0;

  const bool blocks =
      can_block && options_.on_error == OnError::kBlock && (is_error || finding.is_fatal);
  reporter_.Report(finding, trace, blocks);
  if (is_error) {
    if (!has_error_.exchange(true)) on_first_error_();
    if (options_.on_error == OnError::kAbort) std::abort();
    if (options_.on_error == OnError::kTrap) std::raise(SIGTRAP);
  }
  if (!blocks) return 0;
  whole.blocked_with =
      call.has_destroyed_handle ? CUDA_ERROR_INVALID_HANDLE : CUDA_ERROR_INVALID_VALUE;
  // A runtime call goes on to be blocked at the driver, so that the runtime's last error is set.
  return call.level == Level::kDriver ? whole.blocked_with : 0;
}

void Layer::ReportFault(Call& call) {
  // Without a context the call only passes on the error of one, as cuInit's callers do.
  if (call.context.id == ContextId::kNone) return;
  {
    const std::lock_guard lock(mutex_);
    if (!faulted_.insert(call.context.id).second) return;
  }
  Report(ExplainFault(call, state_), call);
}

bool Layer::IsOutOfMemoryNoteDue() {
  if (options_.disabled[static_cast<size_t>(Rule::kOutOfMemory)]) return false;
  const auto now = std::chrono::steady_clock::now();
  const std::lock_guard lock(mutex_);
  if (last_out_of_memory_ && now - *last_out_of_memory_ < kOutOfMemoryInterval) return false;
  last_out_of_memory_ = now;
  return true;
}

void Layer::ReportLeaks(std::optional<ContextId> context) {
  {
    // After a fault, no free can succeed.
    const std::lock_guard lock(mutex_);
    if (context ? faulted_.contains(*context) : !faulted_.empty()) return;
  }
  for (const Finding& leak : FindLeaks(context, state_)) {
    Call unrelated;
    Report(leak, unrelated);
  }
}

int Layer::Finish(int exit_status) {
  if (options_.leak_check) ReportLeaks(std::nullopt);
  uint64_t calls = 0;
  calls_.ForEach([&](const std::atomic<uint64_t>& count) { calls += count.load(); });
  const Summary summary = reporter_.Finish(calls);
  return exit_status == 0 && summary.errors != 0 ? options_.error_exitcode : exit_status;
}

}  // namespace cuvet
