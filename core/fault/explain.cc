#include "core/fault/explain.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/rules/launch.h"
#include "core/rules/pointer.h"

namespace cuvet {
namespace {

using Role = ArgumentWord::Role;

constexpr size_t kMostSuspectsShown = 4;

struct Fault {
  CUresult status;
  std::string_view what;
  bool from_an_address;  // Whether a bad pointer can cause it.
};

constexpr Fault kFaults[] = {
    {CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access", true},
    {CUDA_ERROR_MISALIGNED_ADDRESS, "a misaligned access", true},
    {CUDA_ERROR_INVALID_ADDRESS_SPACE, "an access to the wrong address space", true},
    {CUDA_ERROR_LAUNCH_FAILED, "a launch failure or trap", true},
    {CUDA_ERROR_INVALID_PC, "a jump to an invalid address", true},
    {CUDA_ERROR_ILLEGAL_INSTRUCTION, "an illegal instruction", false},
    {CUDA_ERROR_HARDWARE_STACK_ERROR, "a stack overflow", false},
    {CUDA_ERROR_ASSERT, "a failed device assertion", false},
    {CUDA_ERROR_LAUNCH_TIMEOUT, "a watchdog timeout", false},
    {CUDA_ERROR_TENSOR_MEMORY_LEAK, "a tensor memory leak", false},
};

const Fault* FaultOf(Status status) {
  const Fault* fault = std::ranges::find(kFaults, static_cast<CUresult>(status), &Fault::status);
  return fault != std::end(kFaults) ? fault : nullptr;
}

// How much a doubtful word says. Correct programs are full of stale bytes and optional pointers.
enum Weight : int { kNone, kFaint, kWeak, kFair, kStrong };

Weight WeightOf(Role role) {
  switch (role) {
    case Role::kPointer:
      return kStrong;
    case Role::kUntyped:
      return kFair;
    case Role::kInSmallStruct:
      return kWeak;
    case Role::kOther:
      break;
  }
  return kFaint;
}

struct Evidence {
  Weight weight = kNone;
  std::string what;  // Follows the argument's name.
  std::vector<Subject> subjects;
  Address on_host = 0;
};

struct Suspect {
  const PastLaunch* launch = nullptr;
  Evidence evidence;
};

// The context is dead and the driver may answer nothing, so this relies on the table and the host.
Evidence Weigh(const ArgumentWord& word, Address address, Ticks launched, const Call& call,
               const State& state) {
  const Weight weight = WeightOf(word.role);
  const bool is_typed = word.role == Role::kPointer;
  if (address < kLowestAddress) {
    if (!is_typed && (address != 0 || word.role != Role::kUntyped)) return {};
    return {is_typed ? kWeak : kFaint, address == 0 ? "is null" : "is null plus an offset"};
  }
  const AllocationTable& table = state.memory().table();
  if (const auto live = table.Find(address)) {
    if (call.status == CUDA_ERROR_MISALIGNED_ADDRESS && address % word.alignment != 0) {
      return {weight, "is misaligned for its type", {{"it", address, *live}}};
    }
    if (state.CanReach(call.context, *live, address)) return {};
    return {weight, "is memory that the device has no access to", {{"it", address, *live}}};
  }
  if (call.status == CUDA_ERROR_MISALIGNED_ADDRESS) return {};
  if (state.host().IsReadable(address)) {
    const std::optional<Allocation> known = state.driver().DescribePointer(address);
    if ((known && known->size != 0) ||
        state.driver().DeviceAttribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS,
                                       call.context.device) == 1) {
      return {};
    }
    return {weight, "is pageable host memory, which the device cannot reach", {}, address};
  }
  if (const auto freed = table.FindFreed(address)) {
    // Every release but an unmap waits for, or is ordered after, the work before it.
    const bool was_freed = freed->release.time < launched;
    if (!was_freed && freed->allocation.kind != MemoryKind::kMapping) return {};
    return {weight,
            was_freed ? "had been freed" : "was unmapped while the kernel may have been running",
            {{"it", address, freed->allocation, freed->release}}};
  }
  if (const auto origin = state.memory().FindTruncated(address)) {
    const Address whole = origin->base + static_cast<uint32_t>(address - origin->base);
    if (!is_typed && whole != origin->base) return {};
    return {weight, "is a pointer truncated to 32 bits", {{"the whole pointer", whole, *origin}}};
  }
  const std::optional<Allocation> known = state.driver().DescribePointer(address);
  if (!is_typed || (known && known->size != 0)) return {};
  return {known ? kFair : kWeak, "is in no allocation that cuvet knows"};
}

// One for each place that unfinished work was launched from, the most doubtful first.
std::vector<Suspect> FindSuspects(const std::vector<PastLaunch>& launches, const Fault& fault,
                                  const Call& call, const State& state) {
  absl::flat_hash_set<std::tuple<const Kernel*, size_t, Address>> proved_harmless;
  absl::flat_hash_map<std::pair<const Kernel*, TraceId>, size_t> index_by_site;
  std::vector<Suspect> suspects;
  const Frontier finished = state.progress().Finished(call.context.id);
  for (const PastLaunch& launch : launches) {
    if (finished.Covers(launch.stream, launch.time)) {
      for (size_t i = 0; i < launch.words.size(); ++i) {
        proved_harmless.emplace(launch.kernel, i, launch.words[i]);
      }
      continue;
    }
    const auto [site, is_new] =
        index_by_site.try_emplace({launch.kernel, launch.trace}, suspects.size());
    if (is_new) suspects.push_back({&launch});
    Evidence& strongest = suspects[site->second].evidence;
    for (size_t i = 0; fault.from_an_address && i < launch.words.size(); ++i) {
      const ArgumentWord& word = launch.kernel->words[i];
      if (WeightOf(word.role) <= strongest.weight) break;
      Evidence evidence = Weigh(word, launch.words[i], launch.time, call, state);
      if (evidence.subjects.empty() &&
          proved_harmless.contains({launch.kernel, i, launch.words[i]})) {
        evidence.weight = std::min(evidence.weight, kFaint);
      }
      if (evidence.weight <= strongest.weight) continue;
      evidence.what = absl::StrCat(launch.kernel->Describe(word), ", ", Hex(launch.words[i]), ", ",
                                   evidence.what);
      strongest = std::move(evidence);
    }
  }
  std::ranges::stable_sort(suspects, std::greater(),
                           [](const Suspect& suspect) { return suspect.evidence.weight; });
  return suspects;
}

// Whether the first suspect is far enough ahead of the others to be named.
bool StandsOut(const std::vector<Suspect>& suspects) {
  if (suspects.size() <= 1) return !suspects.empty();
  const Weight first = suspects[0].evidence.weight;
  const Weight second = suspects[1].evidence.weight;
  // Of several that were all given a bad pointer, the earliest met it first.
  return first == kStrong || (first == kFair && second < kFair) ||
         (first == kWeak && second == kNone);
}

std::string WorkOf(const PastLaunch& launch) {
  return launch.kernel != nullptr ? ShortName(*launch.kernel) : "a graph";
}

std::string KernelOf(const PastLaunch& launch) {
  return launch.kernel != nullptr ? launch.kernel->name : "";
}

}  // namespace

bool IsSticky(Status status) { return FaultOf(status) != nullptr; }

Finding ExplainFault(const Call& call, const State& state) {
  const Fault& fault = *FaultOf(call.status);
  const std::vector<PastLaunch> launches = state.launches().In(call.context.id);
  const std::vector<Suspect> suspects = FindSuspects(launches, fault, call, state);
  const std::string status = state.driver().StatusName(call.status);
  Finding finding{.rule = Rule::kKernelFault};
  std::span<const Suspect> others = suspects;
  if (StandsOut(suspects)) {
    const auto& [launch, evidence] = suspects.front();
    others = others.subspan(1);
    finding.message =
        absl::StrCat("launched ", WorkOf(*launch), ", the likely cause of ", fault.what);
    finding.detail = absl::StrCat(
        evidence.what, evidence.what.empty() ? "" : "; ",
        others.empty() ? "all other work that cuvet saw had finished"
                       : absl::StrCat("work from ", Counted(others.size(), "other place"),
                                      " was unfinished too"));
    finding.kernel = KernelOf(*launch);
    finding.subjects = evidence.subjects;
    if (evidence.on_host != 0) finding.hint = HintForHostAddress(evidence.on_host, "", state);
    finding.trace = state.traces().Find(launch->trace);
    finding.related.push_back({absl::StrCat(status, " was first returned"),
                               state.traces().Capture(call.api, call.origin)});
  } else {
    finding.message = absl::StrCat("returned ", status, ": earlier work ended in ", fault.what);
    finding.detail =
        absl::StrCat("this call is not the cause; work from ", Counted(suspects.size(), "place"),
                     " was unfinished, and the evidence singles out none");
    if (suspects.empty()) {
      finding.detail =
          "this call is not the cause, and no launch that cuvet saw was unfinished; a copy or fill "
          "may be";
    } else if (const Suspect& first = suspects.front(); first.evidence.weight >= kWeak) {
      absl::StrAppend(&finding.detail, ", though in ", WorkOf(*first.launch), ", ",
                      first.evidence.what);
    }
    finding.hint = "with CUDA_LAUNCH_BLOCKING=1 the launch that faults returns the error itself";
  }
  for (const auto& [launch, evidence] : others.first(std::min(others.size(), kMostSuspectsShown))) {
    finding.related.push_back(
        {absl::StrCat("candidate: ", WorkOf(*launch), evidence.what.empty() ? "" : ", whose ",
                      evidence.what, ", launched"),
         state.traces().Find(launch->trace), KernelOf(*launch)});
  }
  return finding;
}

}  // namespace cuvet
