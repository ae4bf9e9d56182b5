#include "core/checks/guard/blame.h"

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/checks/common/launch_details.h"

namespace cuvet {
namespace {

constexpr size_t kMostCandidatesShown = 8;

// The latest launch of one kernel from one stack that was given the allocation to write.
struct Candidate {
  KernelLaunch launch;
  StreamId stream = StreamId::kNone;
  bool is_in_graph = false;
  size_t word = 0;
};

// Newest first.
std::vector<Candidate> FindCandidates(const Allocation& allocation, const Exposure& exposure,
                                      const State& state) {
  if (exposure.first == 0) return {};
  std::vector<Candidate> candidates;
  absl::flat_hash_set<std::pair<KernelId, TraceId>> places;
  absl::flat_hash_set<uint64_t> graphs;
  const auto add = [&](const KernelLaunch& launch, const PastLaunch& work) {
    const Kernel* kernel = launch.kernel.get();
    for (size_t i = 0; i < launch.words.size(); ++i) {
      if (allocation.Contains(launch.words[i]) && !kernel->PointsToConst(kernel->words[i]) &&
          places.emplace(kernel->id, launch.trace).second) {
        candidates.push_back({launch, work.stream, work.kernel == nullptr, i});
      }
    }
  };
  const std::vector<PastLaunch> history = state.launches().In(exposure.context);
  for (auto work = history.rbegin(); work != history.rend() && work->time >= exposure.first;
       ++work) {
    if (work->kernel != nullptr) {
      add(*work, *work);
    } else if (graphs.insert(work->graph).second) {
      for (const KernelLaunch& node : state.graphs().KernelsOf(work->graph)) add(node, *work);
    }
  }
  return candidates;
}

// "4 bytes past the end"
std::string DescribeReach(const Allocation& allocation, AddressRange changed) {
  return changed.start < allocation.base
             ? absl::StrCat(Bytes(allocation.base - changed.start), " before the start")
             : absl::StrCat(Bytes(changed.end() - allocation.end()), " past the end");
}

std::string HintAtOneElement(const Allocation& allocation, AddressRange changed,
                             const ArgumentWord& word) {
  if (word.alignment == 1 || changed.size > word.alignment) return "";
  if (changed.start == allocation.end()) {
    return absl::StrCat("that is element ", Grouped(allocation.size / word.alignment),
                        ", one past the last");
  }
  return changed.end() == allocation.base ? "that is element -1" : "";
}

}  // namespace

Blame ExplainOverrun(const Allocation& allocation, AddressRange changed, const Exposure& exposure,
                     const std::optional<Trace>& noticed, const State& state) {
  const std::string reach = DescribeReach(allocation, changed);
  const std::vector<Candidate> candidates = FindCandidates(allocation, exposure, state);
  Finding finding{.rule = Rule::kGuardOverrun,
                  .detail = absl::StrCat("a canary was changed over ", Bytes(changed.size),
                                         " from ", Hex(changed.start), "; "),
                  .subjects = {{"the first changed byte", changed.start, allocation}}};
  if (candidates.size() == 1) {
    const Candidate& only = candidates.front();
    const Kernel& kernel = *only.launch.kernel;
    const ArgumentWord& word = kernel.words[only.word];
    finding.message =
        absl::StrCat(only.is_in_graph ? "gave a graph " : "launched ", WorkOf(only.launch),
                     ", the likely cause of a write up to ", reach, " of ", kernel.Describe(word));
    finding.detail += "no launch from elsewhere was given this memory to write since it was intact";
    finding.hint = HintAtOneElement(allocation, changed, word);
    finding.kernel = kernel.name;
    finding.trace = state.traces().Find(only.launch.trace);
    if (noticed) {
      finding.related = {{"the damage was found", *noticed}};
    }
    DescribeLaunch(only.launch, only.stream, Now(), state, std::array{&word}, finding);
    return {finding};
  }
  finding.message = absl::StrCat("found that something wrote up to ", reach,
                                 " of an allocation of ", Bytes(allocation.size));
  finding.trace = noticed.value_or(Trace{.api = "cuvet"});
  if (candidates.empty()) {
    finding.detail += "no launch that cuvet remembers was given this memory to write";
    finding.hint = "a kernel may have reached it through a pointer in memory, or from a neighbour";
    return {finding};
  }
  absl::StrAppend(&finding.detail, "launches from ", Counted(candidates.size(), "place"),
                  " were given this memory since it was intact");
  finding.hint =
      "these kernels are now watched one launch at a time, as all are with CUDA_LAUNCH_BLOCKING=1";
  std::vector<KernelId> suspects;
  for (const Candidate& candidate : candidates) {
    suspects.push_back(candidate.launch.kernel->id);
    if (finding.related.size() == kMostCandidatesShown) continue;
    finding.related.push_back(AsCandidate(candidate.launch, "", candidate.is_in_graph, state));
  }
  return {finding, suspects};
}

}  // namespace cuvet
