// Explains CUDA's "initialization error" in a forked process.

#include <algorithm>

#include "absl/strings/match.h"
#include "core/checks/rules/rules.h"

namespace cuvet {
namespace {

// Whether the caller only wants to know if there is a GPU, and so can do without one.
bool AsksForAnyGpu(const CallSite& site) {
  return site.api == "cudaGetDeviceCount" ||
         std::ranges::any_of(site.stack, [](const SourceFrame& frame) {
           return absl::StrContains(frame.function, "available") ||
                  absl::StrContains(frame.function, "device_count");
         });
}

}  // namespace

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
