#include "core/fault/fault_watch.h"

#include <algorithm>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/fault/explain.h"

namespace cuvet {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

// Marks take at most this share of the time, and can save up for so long. On a GPU that other
// processes share, each takes many milliseconds.
constexpr int kTimePerMarkTime = 200;
constexpr seconds kLongestSaving(60);
// Calls that cannot pass as too quick for a fault may come in tight loops, and leave this much.
constexpr seconds kSavingForWaits(58);
// A faulting kernel was never seen to complete in under 3 ms. This is under 1 ms.
constexpr Ticks kQuickerThanAFault = 1'500'000;
// The driver starts to dump within a few milliseconds of a fault.
constexpr milliseconds kLongestMark(100);
constexpr milliseconds kLongestMarkInQuery(2);
constexpr milliseconds kLongestLinger(50);
constexpr seconds kLongestLastMark(1);
// A dump of a GPU that is full of threads takes 10 s.
constexpr seconds kLongestDump(120);
constexpr seconds kLongestErrorDelay(10);
// The writer is taken to be done once it has been idle for so long.
constexpr milliseconds kWritersRest(200);
constexpr seconds kLongestWaitForRest(10);
constexpr milliseconds kPollInterval(1);

bool PollFor(std::chrono::steady_clock::duration limit, absl::FunctionRef<bool()> is_done) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!is_done()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(kPollInterval);
  }
  return true;
}

void AddDetail(std::string_view detail, Finding& finding) {
  absl::StrAppend(&finding.detail, finding.detail.empty() ? "" : "; ", detail);
}

}  // namespace

Status FaultWatch::Confirm(Context context, const Wait& wait, Call& call) {
  LastWait& last = last_waits_.Mine();
  const bool covers_stream = call.started != 0 && wait.events[0] == nullptr;
  const bool is_too_quick = covers_stream && last.context == context.id &&
                            last.stream == call.stream && Now() - last.started < kQuickerThanAFault;
  // A kernel that exits after a bad store completes, and its dump starts only later.
  const bool is_confirmed = is_too_quick || state_.launches().LatestLaunch() == 0 ||
                            PassesMark(context, wait.is_query, wait.is_query || !covers_stream);
  if (postmortem_->IsDumping()) [[unlikely]] {
    const bool was_known = KnownError(context) != CUDA_SUCCESS;
    AwaitDump(&call);
    if (!was_known && KnownError(context) != CUDA_SUCCESS) return KnownError(context);
  }
  if (const Status error = KnownError(context)) {
    ++later_failures_;
    return error;
  }
  if (!is_confirmed) {
    call.started = 0;
  } else if (covers_stream) {
    last = {context.id, call.stream, call.started};
  }
  return CUDA_SUCCESS;
}

bool FaultWatch::PassesMark(Context context, bool is_query, bool may_be_frequent) {
  std::unique_lock lock(marking_, std::defer_lock);
  if (!is_query) lock.lock();
  if (!lock && !lock.try_lock()) return false;
  const Clock::time_point start = Clock::now();
  if (start - (may_be_frequent ? kSavingForWaits : seconds(0)) < marks_paid_until_) return false;
  if (context.id == ContextId::kNone || Current().id != context.id) return false;
  const bool has_passed = postmortem_->PassMark(context.id, [&] {
    return Clock::now() - start > (is_query ? kLongestMarkInQuery : kLongestMark) ||
           postmortem_->IsDumping();
  });
  marks_paid_until_ = std::max(marks_paid_until_, start - kLongestSaving) +
                      (Clock::now() - start) * kTimePerMarkTime;
  return has_passed;
}

Context FaultWatch::Current() const {
  return state_.contexts().Find(state_.driver().CurrentContext().value_or(nullptr));
}

bool FaultWatch::IsUndisturbed(Clock::duration patience) {
  const Context current = Current();
  const std::lock_guard lock(marking_);
  const Clock::time_point deadline = Clock::now() + patience;
  return current.id != ContextId::kNone &&
         postmortem_->PassMark(current.id, [&] { return Clock::now() > deadline; });
}

void FaultWatch::AwaitDump(const Call* call) {
  const std::lock_guard lock(mutex_);
  if (!postmortem_->IsDumping()) return;  // Another thread has dealt with it.
  std::optional<CoreDump> dump;
  Status own = CUDA_SUCCESS;
  PollFor(kLongestDump, [&] {
    own = postmortem_->ErrorOf(nullptr);
    const bool is_over = own != CUDA_SUCCESS || IsUndisturbed(kLongestMark);
    dump = postmortem_->ReadDump();
    return dump || is_over;
  });
  if (!dump && !IsSticky(own)) {
    // It was a debugger attaching, or else it is for another context's thread to deal with.
    if (own == CUDA_SUCCESS) postmortem_->DisregardStart();
    return;
  }
  std::vector<CUcontext> contexts = dump ? dump->contexts : std::vector<CUcontext>();
  if (contexts.empty()) contexts = {state_.driver().CurrentContext().value_or(nullptr)};
  // The program's next call must fail by itself.
  PollFor(dump ? kLongestErrorDelay : seconds(0), [&] {
    for (const CUcontext context : contexts) {
      const Status status = postmortem_->ErrorOf(context);
      if (!IsSticky(status)) continue;
      Report(state_.contexts().Find(context), status, dump ? &*dump : nullptr,
             call != nullptr ? std::optional(state_.traces().Capture(call->api, call->origin))
                             : std::nullopt);
      return true;
    }
    return false;
  });
  postmortem_->DiscardDump();
}

Status FaultWatch::OnStickyError(Context context, const Call& call, Status status) {
  const bool was_known = KnownError(context) != CUDA_SUCCESS;
  if (doubts_waits() && postmortem_->IsDumping()) AwaitDump(&call);
  const std::lock_guard lock(mutex_);
  // A call may only pass on the error of another context, as when it fails to make one.
  if (postmortem_ != nullptr && context.id == Current().id &&
      postmortem_->ErrorOf(nullptr) == CUDA_SUCCESS) {
    context = {};
  }
  if (context.id != ContextId::kNone || IsHardwareError(status)) {
    Report(context, status, nullptr, state_.traces().Capture(call.api, call.origin));
  }
  if (was_known) ++later_failures_;
  if (context.id == ContextId::kNone) return AsEchoOfLatestFault(status);
  const auto known = errors_.find(context.id);
  return known != errors_.end() ? known->second : status;
}

void FaultWatch::Settle() {
  IsUndisturbed(kLongestLastMark);
  if (postmortem_->IsDumping()) AwaitDump(nullptr);
}

// If several warps fault, the driver may hand a later one to the writer after the error has come.
void FaultWatch::AwaitWritersRest() {
  const uint64_t faults = dumped_faults_;
  if (faults == rested_faults_) return;
  Clock::time_point last_busy = Clock::now();
  PollFor(kLongestWaitForRest, [&] {
    if (postmortem_->IsWriterBusy()) last_busy = Clock::now();
    return Clock::now() - last_busy >= kWritersRest;
  });
  rested_faults_ = faults;
}

bool FaultWatch::MayBeRunning(Context context) const {
  if (context.id == ContextId::kNone) return state_.launches().LatestLaunch() != 0;
  const Frontier finished = state_.progress().Finished(context.id);
  return !finished.Covers(StreamId::kNone, state_.launches().LatestLaunch()) &&
         std::ranges::any_of(state_.launches().In(context.id), [&](const PastLaunch& launch) {
           return !finished.Covers(launch.stream, launch.time);
         });
}

void FaultWatch::SettleBeforeExit() {
  if (doubts_waits() && first_fault_ == 0) {
    if (MayBeRunning(Current())) {
      // A kernel may run for ever, so this cannot wait for it.
      PollFor(kLongestLinger, [&] { return postmortem_->IsDumping(); });
      Settle();
    } else if (postmortem_->IsDumping()) {
      AwaitDump(nullptr);
    }
  }
  AwaitWritersRest();
}

void FaultWatch::SettleBefore(const EndContext& end, Context context) {
  if (postmortem_ == nullptr || !postmortem_->is_armed()) return;
  const bool is_current = context.id != ContextId::kNone && context.id == Current().id;
  // Destroying a context waits for its work anyway.
  if (doubts_waits() && is_current && !end.only_if_unused) {
    postmortem_->Synchronize();
    Settle();
  } else if (doubts_waits() && postmortem_->IsDumping()) {
    AwaitDump(nullptr);
  }
  AwaitWritersRest();
  postmortem_->PrepareForEndOfContext();
  // Otherwise the remarks are of another context, whose fault is yet to be reported.
  if (HasFaulted(context.id) ||
      (is_current && !end.only_if_unused && IsSticky(postmortem_->ErrorOf(nullptr)))) {
    postmortem_->DiscardRemarks();
  }
}

void FaultWatch::ReportUndelivered(std::string_view why) {
  std::vector<Context> busy;
  for (int device = 0; device < state_.driver().DeviceCount().value_or(0); ++device) {
    const Context context = state_.contexts().Primary(device);
    if (MayBeRunning(context)) busy.push_back(context);
  }
  const Context context = busy.size() == 1 ? busy.front() : Context{};
  const DriverRemarks remarks = ReadRemarks();
  const Scene scene{state_, context, StatusWithoutDumps(nullptr, remarks, CUDA_SUCCESS)};
  Finding finding = ExplainFault(scene, nullptr, remarks, std::nullopt);
  AddDetail(why, finding);
  report_(finding);
}

void FaultWatch::Report(Context context, Status status, const CoreDump* dump,
                        const std::optional<Trace>& noticed) {
  if (errors_.contains(context.id)) return;
  if (doubts_waits() && dumped_faults_++ == 0) postmortem_->WatchEveryExit();
  const DriverRemarks remarks = ReadRemarks();
  status = errors_[context.id] = StatusWithoutDumps(dump, remarks, status);
  if (dump == nullptr && !IsHardwareError(status) && SharesEarlierFault(context)) {
    errors_[context.id] = AsEchoOfLatestFault(status);
    ++later_failures_;
    return;
  }
  if (first_fault_ == 0) first_fault_ = Now();
  latest_error_ = status;
  const Scene scene{state_, context, status};
  if (IsHardwareError(status)) {
    Finding finding = ExplainHardwareError(scene, NameGpu(context.device));
    finding.trace = noticed;
    return report_(finding);
  }
  Finding finding = ExplainFault(scene, dump, remarks, noticed);
  if (dump == nullptr && doubts_waits()) {
    AddDetail(absl::StrCat(
                  "cuvet got no core dump from the driver",
                  status == CUDA_ERROR_LAUNCH_FAILED ? ", so this may be a failed assertion" : ""),
              finding);
  }
  report_(finding);
}

DriverRemarks FaultWatch::ReadRemarks() {
  return postmortem_ != nullptr ? postmortem_->ReadRemarks() : DriverRemarks();
}

// A fault can take the process's other contexts down with it, whose launches are then innocent.
bool FaultWatch::SharesEarlierFault(Context context) const {
  if (first_fault_ == 0) return false;
  const std::vector<PastLaunch> launches = state_.launches().In(context.id);
  return launches.empty() || launches.back().time < first_fault_;
}

// What else an assertion takes down has lost its code too.
Status FaultWatch::AsEchoOfLatestFault(Status status) const {
  return status == CUDA_ERROR_LAUNCH_FAILED && latest_error_ == CUDA_ERROR_ASSERT ? latest_error_
                                                                                  : status;
}

Status FaultWatch::KnownError(Context context) const {
  if (first_fault_ == 0 || context.id == ContextId::kNone) [[likely]] {
    return CUDA_SUCCESS;
  }
  const std::lock_guard lock(mutex_);
  const auto known = errors_.find(context.id);
  return known != errors_.end() ? known->second : CUDA_SUCCESS;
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
  return context ? errors_.contains(*context) : !errors_.empty();
}

}  // namespace cuvet
