// Rules that apply to calls of every family.
#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/checks/rules/rules.h"

namespace cuvet {
namespace {

MaybeFinding CheckNotDestroyed(HandleKind kind, const void* value, const State& state) {
  const Handle handle = state.handles(kind).Find(reinterpret_cast<Address>(value));
  if (!handle.destroyed) return std::nullopt;
  const std::string_view noun = kind == HandleKind::kStream ? "stream" : "event";
  return Finding{
      .rule = kind == HandleKind::kStream ? Rule::kDestroyedStream : Rule::kDestroyedEvent,
      .message = absl::StrCat("uses ", noun, " ", Hex(handle.value), ", which was destroyed"),
      .detail = "the driver does not check handles, and may crash",
      .hint = handle.destroyed->with_context
                  ? absl::StrCat("a device reset or a context's destruction destroys every ", noun)
                  : "",
      .related = {
          {absl::StrCat("the ", noun, " was created"), state.traces().Find(handle.created_at)},
          {"and destroyed", state.traces().Find(handle.destroyed->at)}}};
}

MaybeFinding BlameDestroyedStream(const Crash& crash, const State& state) {
  // The driver crashes on a destroyed stream even in a call that has not reached cuvet.
  for (const Address word : crash.words) {
    MaybeFinding found =
        CheckNotDestroyed(HandleKind::kStream, reinterpret_cast<const void*>(word), state);
    if (!found) continue;
    found->message = "crashed the driver with a call that likely " + found->message;
    found->detail.clear();
    return found;
  }
  return std::nullopt;
}

// Whether the caller only wants to know if there is a GPU, and so can do without one.
bool AsksForAnyGpu(const CallSite& site) {
  return site.api == "cudaGetDeviceCount" ||
         std::ranges::any_of(site.stack, [](const SourceFrame& frame) {
           return absl::StrContains(frame.function, "available") ||
                  absl::StrContains(frame.function, "device_count");
         });
}

}  // namespace

void CheckHandles(const Operation& operation, const Call& call, const State& state, Findings& all) {
  if (operation.null_argument != nullptr) {
    all.push_back({.rule = Rule::kNullPointer,
                   .message = absl::StrCat("was given a null pointer as ", operation.null_argument),
                   .hint = "it takes the address of a variable or an array; is an & missing?"});
  }
  if (!call.uses_destroyed_handle) return;
  Append(CheckNotDestroyed(HandleKind::kStream, operation.stream.value_or(nullptr), state), all);
  for (const CUevent event : operation.events) {
    Append(CheckNotDestroyed(HandleKind::kEvent, event, state), all);
  }
}

MaybeFinding ExplainCrash(const Crash& crash, const State& state) {
  const AllocationTable& table = state.memory().table();
  Subject subject{"the address", crash.address};
  if (const std::optional<Allocation> live = table.Find(crash.address)) {
    if (!live->IsDeviceOnly()) return std::nullopt;
    subject.allocation = *live;
  } else if (const std::optional<FreedAllocation> freed = table.FindFreed(crash.address);
             freed && freed->allocation.kind != MemoryKind::kRegistered) {
    subject = {"the address", crash.address, freed->allocation, freed->release};
  } else {
    return BlameDestroyedStream(crash, state);
  }
  const std::string_view verb = !crash.writes ? "uses " : *crash.writes ? "writes " : "reads ";
  if (!subject.allocation.IsDeviceOnly()) {
    return Finding{.rule = Rule::kUseAfterFree,
                   .message = absl::StrCat(verb, DescribeMemory(subject.allocation),
                                           " that was freed, and crashes"),
                   .subjects = {subject}};
  }
  return Finding{
      .rule = Rule::kHostAccessToDevice,
      .message = absl::StrCat(verb, "device memory at ", Hex(crash.address), ", and crashes"),
      .detail = "only a GPU can use that memory",
      .hint = "copy it with cudaMemcpy, or allocate it with cudaMallocManaged",
      .subjects = {subject}};
}

void AddItemFindings(Findings of_item, size_t index, size_t count, Findings& all) {
  for (Finding& finding : of_item) {
    if (std::ranges::count(all, finding.rule, &Finding::rule) != 0) continue;
    absl::StrAppend(&finding.message, ", at index ", index, " of a batch of ", count);
    all.push_back(std::move(finding));
  }
}

Finding DescribeFailure(const Call& call, const State& state) {
  Finding finding{.rule = Rule::kApiError,
                  .message = absl::StrCat("failed with ", state.driver().StatusName(call.status)),
                  .severity = Severity::kNote};
  if (!call.driver_log.empty()) finding.detail = absl::StrCat("the driver says: ", call.driver_log);
  if (call.status == CUDA_ERROR_INVALID_CONTEXT && call.context.id == ContextId::kNone) {
    finding.hint = "this thread has no current context";
  } else if (const auto count = state.driver().DeviceCount();
             count && call.status == CUDA_ERROR_INVALID_DEVICE) {
    finding.hint = absl::StrCat("this process sees ", Counted(*count, "device"),
                                ", numbered from 0 within CUDA_VISIBLE_DEVICES");
  }
  return finding;
}

Finding ExplainUseAfterFork(bool only_asks, const Call& call, const State& state) {
  Finding finding{
      .rule = Rule::kCudaAfterFork,
      .message = "fails because this process was forked after its parent had started CUDA",
      .hint =
          "start workers with the spawn or forkserver method, or with exec, or else fork before "
          "the first CUDA call, even one that only counts the GPUs",
      .related = {{"the parent had started CUDA", *state.host().started_before_fork}},
      .severity = only_asks ? Severity::kWarning : Severity::kError};
  if (only_asks && AsksForAnyGpu(state.SiteOf(call))) finding.severity = Severity::kNote;
  const CallSite start = state.host().SiteOf(*state.host().started_before_fork, {});
  if (!start.stack.empty())
    finding.detail = "the parent started it at " + LocationOf(*start.KeyFrames().back());
  return finding;
}

}  // namespace cuvet
