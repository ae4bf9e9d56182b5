#include "core/checks/order/findings.h"

#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/checks/common/launch_details.h"

namespace cuvet {
namespace {

// "launches Scale, which may write through argument 2 (float*)", "reads 1,024 bytes"
std::string Doing(const MemoryAccess& access) {
  const std::string_view replay = access.is_replayed ? "replays a graph that " : "";
  if (access.span) {
    const Extent& extent = access.span->extent;
    return absl::StrCat(replay, access.writes ? "writes " : "reads ",
                        Bytes(extent.width * extent.rows * extent.slices));
  }
  return absl::StrCat(replay, "launches ", ShortName(*access.kernel), " with ",
                      access.kernel->Describe(access.word));
}

std::string NameOfWork(const MemoryAccess& access) {
  if (access.kernel != nullptr) return ShortName(*access.kernel);
  return access.is_replayed ? "a graph" : "a copy or fill";
}

std::string KernelIn(const MemoryAccess& access) {
  return access.kernel != nullptr ? access.kernel->name : "";
}

std::string_view VerbOf(const MemoryAccess& access) {
  return access.writes ? "writing" : "reading";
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

}  // namespace

Finding DescribeRace(const MemoryAccess& access, const MemoryAccess& earlier, const State& state) {
  Finding finding = Unordered(Rule::kStreamRace, access.address, access.point.queue,
                              earlier.point.queue, NameOfWork(earlier), state);
  finding.message = absl::StrCat(Doing(access), ", in a race with ", NameOfWork(earlier),
                                 ", which may still be ", VerbOf(earlier), " that memory");
  finding.kernel = KernelIn(access);
  finding.related.push_back(Enqueued(earlier, state));
  return finding;
}

Finding DescribeEarlyUse(const std::optional<MemoryAccess>& access, HappensBefore::Queue user,
                         HappensBefore::Queue allocator, Address address, const State& state) {
  Finding finding =
      Unordered(Rule::kUseBeforeAllocation, address, user, allocator, "the allocation", state);
  finding.message = absl::StrCat(access ? Doing(*access) : "frees memory",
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
