#include "core/checks/order/findings.h"

#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/checks/common/launch_details.h"

namespace cuvet {
namespace {

// "launches Scale with argument 2 (float*)", "reads 1,024 bytes"
std::string DescribeAction(const MemoryAccess& access) {
  const std::string_view replay = access.is_replayed ? "replays a graph that " : "";
  if (access.kernel == nullptr) {
    return absl::StrCat(
        replay, access.writes ? "writes " : "reads ",
        access.operand != nullptr ? access.operand : Bytes(access.span->extent.bytes()));
  }
  return absl::StrCat(replay, "launches ", ShortName(*access.kernel), " with ",
                      access.kernel->Describe(access.word));
}

std::string NameOfWork(const MemoryAccess& access) {
  if (access.kernel != nullptr) return ShortName(*access.kernel);
  if (access.operand != nullptr) return "a library call";
  return access.is_replayed ? "a graph" : "a copy or fill";
}

std::string KernelIn(const MemoryAccess& access) {
  return access.kernel != nullptr ? access.kernel->name : "";
}

std::string_view VerbOf(const MemoryAccess& access) {
  return access.writes ? "writing" : access.span || access.tensor.size == 0 ? "reading" : "using";
}

RelatedCall Enqueued(const MemoryAccess& access, const State& state) {
  return {absl::StrCat(NameOfWork(access), " was enqueued"), state.traces().Find(access.trace),
          KernelIn(access)};
}

// The common part of a finding that nothing orders `late` after `what`, which is work on `early`.
Finding Unordered(Rule rule, Address address, HappensBefore::Queue late, HappensBefore::Queue early,
                  std::string_view what, const State& state) {
  const std::string first = DescribeStream(early.first, state);
  const std::string second = DescribeStream(late.first, state);
  Finding finding{
      .rule = rule,
      .detail = absl::StrCat("nothing orders this, on ", second, ", after ", what, ", on ", first),
      .hint =
          absl::StrCat("make ", second, " wait on an event recorded on ", first, " after ", what),
      .severity = Severity::kWarning};
  if (early.second == late.second &&
      (early.first == kLegacyStream || late.first == kLegacyStream)) {
    absl::StrAppend(&finding.hint, "; the default stream is not ordered with non-blocking streams");
  }
  if (const std::optional<Allocation> allocation = state.memory().table().Find(address)) {
    finding.subjects.push_back({"the memory", address, *allocation});
  }
  return finding;
}

// Whether the tensor came from the cache of this stream. True where that is not known.
bool IsOfStream(const Tensor& tensor, StreamId stream, const State& state) {
  if (!tensor.has_stream) return true;
  const Handle& handle =
      state.handles(HandleKind::kStream).Find(reinterpret_cast<Address>(tensor.stream));
  return handle.id != 0 ? StreamId{handle.id} == stream : IsDefaultStream(stream);
}

// Rewrites a race in terms of tensors, and of the framework's calls that would order it.
void RewriteForTensors(const MemoryAccess& access, const MemoryAccess& earlier, const State& state,
                       Finding& finding) {
  if (finding.subjects.empty()) return;
  const Allocation block = finding.subjects[0].allocation;
  finding.subjects[0].allocation = access.tensor.Within(block);
  const bool is_torch = access.tensor.framework == Framework::kTorch;
  const std::string first = DescribeStream(earlier.point.queue.first, state);
  if (is_torch) {
    finding.hint =
        absl::StrCat("a wait_stream is missing: ", DescribeStream(access.point.queue.first, state),
                     " must wait for ", first, " before this");
  }
  if (earlier.tensor.made == access.tensor.made) return;
  finding.message =
      absl::StrCat(DescribeAction(access), " in a new tensor, in a race with ", NameOfWork(earlier),
                   ", which may still be using the freed tensor that had its memory");
  finding.subjects[0].role = "the new tensor's pointer";
  finding.subjects.push_back({"the old tensor's pointer", earlier.address,
                              earlier.tensor.Within(block),
                              Release{.at = access.tensor.predecessor_freed_at}});
  if (IsOfStream(earlier.tensor, earlier.point.queue.first, state) && earlier.tensor.has_stream)
    return;
  finding.hint =
      is_torch ? absl::StrCat("a record_stream is missing: call it on the old tensor with ", first,
                              ", or wait for that stream before freeing the tensor")
               : absl::StrCat("keep the old array alive until ", first, " has finished with it");
}

}  // namespace

Finding DescribeHostRace(const HostAccess& access, const MemoryAccess& copy, const State& state) {
  const std::string_view verb = !copy.writes || access.writes == true ? "writes"
                                : access.writes                       ? "reads"
                                                                      : "uses";
  const std::string stream = DescribeStream(copy.point.queue.first, state);
  Finding finding{
      .rule = Rule::kHostRace,
      .message = absl::StrCat(verb, " pinned memory, in a race with ",
                              copy.writes ? "a download into it" : "an upload from it",
                              " that may still be pending"),
      .detail = absl::StrCat(
          "nothing has waited for that copy, on ", stream,
          copy.writes ? ", so the data may not have arrived" : ", so it may send the new data"),
      .hint = "first synchronise that stream, or an event that was recorded after the copy",
      .related = {{copy.writes ? "the download was enqueued" : "the upload was enqueued",
                   state.traces().Find(copy.trace)}},
      .severity = Severity::kWarning};
  if (const std::optional<Allocation> allocation = state.memory().table().Find(access.address)) {
    finding.subjects.push_back({"the address", access.address, *allocation});
  }
  return finding;
}

Finding DescribeRace(const MemoryAccess& access, const MemoryAccess& earlier, const State& state) {
  Finding finding = Unordered(Rule::kStreamRace, access.address, access.point.queue,
                              earlier.point.queue, NameOfWork(earlier), state);
  finding.message = absl::StrCat(DescribeAction(access), ", in a race with ", NameOfWork(earlier),
                                 ", which may still be ", VerbOf(earlier), " that memory");
  finding.kernel = KernelIn(access);
  finding.related.push_back(Enqueued(earlier, state));
  if (access.tensor.size != 0) RewriteForTensors(access, earlier, state, finding);
  return finding;
}

Finding DescribeEarlyUse(const std::optional<MemoryAccess>& access, HappensBefore::Queue user,
                         HappensBefore::Queue allocator, Address address, const State& state) {
  Finding finding =
      Unordered(Rule::kUseBeforeAllocation, address, user, allocator, "the allocation", state);
  finding.message = absl::StrCat(access ? DescribeAction(*access) : "frees memory",
                                 " before its allocation in stream order");
  if (access) finding.kernel = KernelIn(*access);
  return finding;
}

Finding DescribeEarlyFree(std::optional<HappensBefore::Queue> freer, const MemoryAccess& use,
                          const State& state) {
  Finding finding = Unordered(Rule::kFreeBeforeUse, use.address, freer.value_or(use.point.queue),
                              use.point.queue, NameOfWork(use), state);
  finding.message = absl::StrCat("frees memory that ", NameOfWork(use), " may still be using",
                                 freer ? " on another stream" : "");
  if (!freer) {
    finding.detail = "this call does not wait for the users of stream-ordered memory";
    finding.hint =
        absl::StrCat("free it with cudaFreeAsync on ", DescribeStream(use.point.queue.first, state),
                     ", or wait for that stream first");
  }
  finding.related.push_back(Enqueued(use, state));
  return finding;
}

}  // namespace cuvet
