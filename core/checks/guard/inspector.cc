#include "core/checks/guard/inspector.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/checks/common/launch_details.h"

namespace cuvet {
namespace {

// Reading canaries after waits takes at most 1/50 of run time; unused time accrues for up to 5 s.
constexpr int kRunTimePerReadTime = 50;
constexpr std::chrono::seconds kMostTimeSaved(5);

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

// Finds the launches that may have overwritten the canary bytes `changed` beside `allocation`.
// `noticed` is the call during which the damage was found, if any.
// If there are several, `blocks` watches their kernels more closely from now on.
Finding ExplainOverrun(const Allocation& allocation, AddressRange changed, const Exposure& exposure,
                       const std::optional<Trace>& noticed, const State& state,
                       BlockTable& blocks) {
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
    if (noticed) finding.related = {{"the damage was found", *noticed}};
    DescribeLaunch(only.launch, only.stream, Now(), state, std::array{&word}, finding);
    return finding;
  }
  finding.message = absl::StrCat("found that something wrote up to ", reach,
                                 " of an allocation of ", Bytes(allocation.size));
  finding.trace = noticed.value_or(Trace{.api = "cuvet"});
  if (candidates.empty()) {
    finding.detail += "no launch that cuvet remembers was given this memory to write";
    finding.hint = "a kernel may have reached it through a pointer in memory, or from a neighbour";
    return finding;
  }
  absl::StrAppend(&finding.detail, "launches from ", Counted(candidates.size(), "place"),
                  " were given this memory since it was intact");
  finding.hint =
      "these kernels are now watched one launch at a time, as all are with CUDA_LAUNCH_BLOCKING=1";
  for (const Candidate& candidate : candidates) {
    blocks.WatchLonger(candidate.launch.kernel->id);
    if (finding.related.size() == kMostCandidatesShown) continue;
    finding.related.push_back(AsCandidate(candidate.launch, "", candidate.is_in_graph, state));
  }
  return finding;
}

}  // namespace

void Inspector::AfterWait(const Completion& completion, const Call& call, bool is_rationed) {
  if (!blocks_.has_exposure()) return;
  if (!is_rationed) return Inspect(blocks_.Due(completion, SIZE_MAX), completion, &call);
  const std::unique_lock lock(rationing_, std::try_to_lock);
  const Clock::time_point start = Clock::now();
  if (!lock || start < paid_until_) return;
  Inspect(blocks_.Due(completion, Canaries::kBatchBlocks), completion, &call);
  paid_until_ =
      std::max(paid_until_, start - kMostTimeSaved) + (Clock::now() - start) * kRunTimePerReadTime;
}

void Inspector::BeforeLaunch(const Launch& launch, const Call& call) {
  std::vector<BlockTable::Entry> due = blocks_.DueBefore(launch, call);
  if (due.empty()) return;
  // In a peer's context, the handle of a default stream would mean another stream.
  const CUcontext current = state_.driver().CurrentContext().value_or(nullptr);
  std::erase_if(due,
                [&](const BlockTable::Entry& entry) { return entry.heap->context() != current; });
  if (due.empty()) return;
  const Completion completion = {call.context.id, call.stream, Now()};
  if (due[0].heap->WaitUntilIdle(StreamOf(launch, call)))
    Inspect(std::move(due), completion, &call);
}

bool Inspector::InspectFreed(const BlockTable::Entry& entry, const Call* call) {
  if (!entry.block.has_canaries()) return true;
  const auto damages = entry.heap->Inspect({&entry.block.user.start, 1});
  if (!damages) return false;
  for (const Damage& damage : *damages) Report(damage, entry.exposure, call);
  return true;
}

void Inspector::Sweep(const GuardedHeap* heap, const Call* call) {
  Inspect(blocks_.WithCanaries(heap), {}, call);
}

void Inspector::Inspect(std::vector<BlockTable::Entry> entries, const Completion& completion,
                        const Call* call) {
  std::ranges::stable_sort(entries, {}, &BlockTable::Entry::heap);
  for (std::span rest(entries); !rest.empty();) {
    size_t count = 1;
    while (count < std::min(rest.size(), Canaries::kBatchBlocks) &&
           rest[count].heap == rest[0].heap) {
      ++count;
    }
    InspectBatch(rest.first(count), completion, call);
    rest = rest.subspan(count);
  }
}

void Inspector::InspectBatch(std::span<const BlockTable::Entry> batch, const Completion& completion,
                             const Call* call) {
  std::vector<Address> starts;
  for (const BlockTable::Entry& entry : batch) starts.push_back(entry.block.user.start);
  const Ticks time = Now();
  const std::optional<std::vector<Damage>> damages = batch[0].heap->Inspect(starts);
  if (!damages) return;
  for (const Damage& damage : *damages) {
    // Looked up afresh, as a launch may have come since the batch was chosen.
    const auto entry = blocks_.Find(damage.block.user.start);
    Report(damage, entry ? entry->exposure : Exposure{}, call);
  }
  for (const Address start : starts) blocks_.MarkInspected(start, time, completion);
}

void Inspector::Report(const Damage& damage, Exposure exposure, const Call* call) {
  AddressRange user = damage.block.user;
  // Padding that is changed only at its far end was reached from the allocation after it.
  if (!damage.block.is_fenced() && damage.changed.end() == damage.block.backing.end() &&
      damage.changed.start != user.end()) {
    const auto next = blocks_.Find(damage.changed.end());
    if (next && next->block.user.start == damage.changed.end()) {
      user = next->block.user;
      exposure = next->exposure;
    }
  }
  const AllocationTable& table = state_.memory().table();
  Allocation allocation = {.base = user.start, .size = user.size};
  if (const auto live = table.Find(user.start)) {
    allocation = *live;
  } else if (const auto freed = table.FindFreed(user.start)) {
    allocation = freed->allocation;
  }
  std::optional<Trace> noticed;
  if (call != nullptr) noticed = state_.traces().Capture(call->api, call->origin);
  sink_.Report(ExplainOverrun(allocation, damage.changed, exposure, noticed, state_, blocks_));
}

}  // namespace cuvet
