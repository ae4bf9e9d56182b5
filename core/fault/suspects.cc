#include "core/fault/suspects.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "core/fault/launch_details.h"

namespace cuvet {
namespace {

using Suspects = std::vector<Suspect>;

// Measured: a copy or fill takes up to two of the driver's launch numbers.
constexpr uint64_t kMostLaunchesPerCopy = 4;
// Telling that two stacks are the same lines means reading symbols.
constexpr size_t kMostStacksCompared = 64;

auto ArgumentsOf(const KernelLaunch& launch) {
  return std::tie(launch.kernel, launch.words, launch.scalars);
}

bool AreAlike(const KernelLaunch& a, const KernelLaunch& b) {
  return ArgumentsOf(a) == ArgumentsOf(b) && a.grid == b.grid && a.block == b.block;
}

// One for each unfinished launch, and for each node of a graph with an unfinished replay.
Suspects Unfinished(const std::vector<PastLaunch>& launches, const Frontier& finished,
                    const State& state) {
  Suspects suspects;
  absl::flat_hash_map<uint64_t, const PastLaunch*> last_replays;
  for (const PastLaunch& launch : launches) last_replays[launch.graph] = &launch;
  for (const PastLaunch& launch : launches) {
    if (finished.Covers(launch.stream, launch.time)) continue;
    if (launch.kernel == nullptr && launch.graph != 0 && last_replays[launch.graph] != &launch)
      continue;
    const std::vector<KernelLaunch> nodes = launch.kernel == nullptr
                                                ? state.graphs().KernelsOf(launch.graph)
                                                : std::vector<KernelLaunch>();
    if (nodes.empty()) suspects.push_back({launch});
    for (const KernelLaunch& node : nodes) {
      suspects.push_back({{node, launch.graph, launch.stream, launch.time}, launch.trace});
    }
  }
  return suspects;
}

bool IsGrid(const KernelLaunch& launch, const CoreDump::Grid& grid) {
  if (launch.kernel == nullptr || launch.grid != grid.grid || launch.block != grid.block) {
    return false;
  }
  if (grid.arguments.empty()) return true;
  const Launch dumped{.packed_arguments = grid.arguments.data(),
                      .packed_bytes = grid.arguments.size()};
  return ArgumentsOf(KernelLaunch::Of(dumped, *launch.kernel, {})) == ArgumentsOf(launch);
}

// Does nothing if that would leave none.
void Prefer(Suspects& suspects, absl::FunctionRef<bool(const Suspect&)> fits) {
  if (std::ranges::any_of(suspects, fits)) std::erase_if(suspects, std::not_fn(fits));
}

void KeepGrid(const CoreDump& dump, const CoreDump::Grid& grid, uint64_t unseen_launches,
              Suspects& suspects) {
  // Where the thread is gone, another stream may have been running the kernel too, but the running
  // grid's own stream cannot have been.
  absl::flat_hash_set<StreamId> streams;
  for (const Suspect& suspect : suspects) {
    if (IsGrid(suspect.launch, grid)) streams.insert(suspect.launch.stream);
  }
  if (!dump.thread) {
    if (streams.size() != 1) return;
    std::erase_if(suspects, [&](const Suspect& suspect) {
      const PastLaunch& launch = suspect.launch;
      return streams.contains(launch.stream) && launch.graph == 0 && !IsGrid(launch, grid);
    });
    return;
  }
  std::erase_if(suspects, [&](const Suspect& suspect) { return !IsGrid(suspect.launch, grid); });
  Prefer(suspects, [&](const Suspect& suspect) {
    const uint64_t number = suspect.launch.number;
    return number == 0 || (number <= grid.number && grid.number - number <= unseen_launches);
  });
}

void KeepKernel(const std::string& symbol, Suspects& suspects) {
  std::erase_if(suspects, [&](const Suspect& suspect) {
    const Kernel* kernel = suspect.launch.kernel;
    return kernel != nullptr && !kernel->symbol.empty() && kernel->symbol != symbol;
  });
}

void KeepDumped(const CoreDump& dump, const State& state, Suspects& suspects) {
  if (dump.is_in_drivers_kernel) {
    // Only a graph's own copies and fills are in the history.
    suspects.clear();
    return;
  }
  if (!dump.kernel.empty()) KeepKernel(dump.kernel, suspects);
  // Instantiating a graph takes launch numbers too.
  const uint64_t unseen = state.graphs().HasSeenAny()
                              ? UINT64_MAX
                              : kMostLaunchesPerCopy * state.launches().OtherWorkCount();
  if (dump.grid) KeepGrid(dump, *dump.grid, unseen, suspects);
}

bool IsInside(Dim index, Dim size) {
  return index.x < size.x && index.y < size.y && index.z < size.z;
}

// Returns the kernel's symbol, if the remarks prove it. A bare name proves nothing, since a device
// function may share it with an unrelated kernel.
std::string KeepRemarked(const DriverRemarks& remarks, Suspects& suspects) {
  const std::optional<FailedAssertion>& assertion = remarks.assertion;
  std::string symbol;
  for (Suspect& suspect : suspects) {
    const Kernel* kernel = suspect.launch.kernel;
    if (kernel == nullptr) continue;
    suspect.is_named = assertion && HaveSameBareName(assertion->place.function, kernel->name);
    for (const std::string& function : remarks.FaultingFunctions()) {
      if (function == kernel->symbol) symbol = function;
      suspect.is_named |= HaveSameBareName(function, kernel->name);
    }
  }
  if (!symbol.empty()) KeepKernel(symbol, suspects);
  if (assertion) {
    Prefer(suspects, [&](const Suspect& suspect) {
      const PastLaunch& launch = suspect.launch;
      return launch.kernel == nullptr || (IsInside(assertion->thread.block, launch.grid) &&
                                          IsInside(assertion->thread.thread, launch.block));
    });
  }
  return symbol;
}

// Where the thread is gone it was storing, which it cannot have done through a pointer to const.
void BlameNullOutput(const Kernel& kernel, std::vector<Evidence>& all) {
  const auto may_be_stored_through = [&](const ArgumentWord& word) {
    const bool is_integer = word.role == ArgumentWord::Role::kOther &&
                            kernel.parameters[word.parameter].size == sizeof(Address);
    return !is_integer && !kernel.PointsToConst(word);
  };
  if (std::ranges::count_if(kernel.words, may_be_stored_through) != 1) return;
  const auto output = std::ranges::find_if(kernel.words, may_be_stored_through);
  for (Evidence& evidence : all) {
    if (evidence.word == std::to_address(output)) evidence.may_be_optional = false;
  }
}

void Weigh(const std::vector<PastLaunch>& launches, const Frontier& finished, const Scene& scene,
           Suspects& suspects) {
  // A launch that ended well with the same odd word shows that the kernel can do without it.
  absl::flat_hash_set<std::pair<const Kernel*, Address>> harmless;
  for (const PastLaunch& launch : launches) {
    if (!finished.Covers(launch.stream, launch.time)) continue;
    for (const Address word : launch.words) harmless.emplace(launch.kernel, word);
  }
  for (Suspect& suspect : suspects) {
    const PastLaunch& launch = suspect.launch;
    if (launch.kernel == nullptr) continue;
    suspect.evidence = WeighArguments(launch, launch.time, scene);
    for (Evidence& evidence : suspect.evidence) {
      if (!evidence.subject && harmless.contains({launch.kernel, evidence.value})) {
        evidence.weight = Evidence::kFaint;
      }
    }
    std::ranges::stable_sort(suspect.evidence, std::greater(), &Evidence::weight);
  }
}

template <typename Key>
void Merge(Suspects& suspects, absl::FunctionRef<Key(const PastLaunch&)> key_of) {
  absl::flat_hash_map<std::pair<const Kernel*, Key>, size_t> places;
  Suspects merged;
  for (Suspect& suspect : suspects) {
    const auto [place, is_new] =
        places.try_emplace({suspect.launch.kernel, key_of(suspect.launch)}, merged.size());
    if (is_new) {
      merged.push_back(std::move(suspect));
      continue;
    }
    Suspect& first = merged[place->second];
    const size_t count = first.count + suspect.count;
    const bool are_alike =
        first.are_alike && suspect.are_alike && AreAlike(first.launch, suspect.launch);
    if (suspect.weight() > first.weight()) first = std::move(suspect);
    first.count = count;
    first.are_alike = are_alike;
  }
  suspects = std::move(merged);
}

// A compiler makes several calls of one line when it unrolls a loop.
std::string LinesOf(const PastLaunch& launch, const State& state) {
  std::string lines;
  const Trace trace = state.traces().Find(launch.trace);
  for (const SourceFrame& frame : state.host().SiteOf(trace, KernelOf(launch)).stack) {
    absl::StrAppend(&lines, frame.file, LocationOf(frame), "\n");
  }
  return lines;
}

bool HasBadPointer(const Suspect& suspect, Evidence::Weight at_least) {
  return std::ranges::any_of(suspect.evidence, [&](const Evidence& evidence) {
    return evidence.weight >= at_least && !evidence.may_be_optional;
  });
}

Lineup::Verdict Judge(const Suspects& suspects, bool knows_kernel) {
  if (suspects.size() <= 1)
    return suspects.empty() ? Lineup::Verdict::kOpen : Lineup::Verdict::kOnly;
  const Evidence::Weight enough = knows_kernel ? Evidence::kWeak : Evidence::kFair;
  const Suspect& first = suspects.front();
  if (first.is_named && !suspects[1].is_named) return Lineup::Verdict::kLikely;
  const auto is_rival = [&](const Suspect& other) {
    // Of several in one stream that were all given a bad pointer, the earliest met it first.
    const bool came_later = other.launch.stream == first.launch.stream &&
                            other.launch.time > first.launch.time &&
                            first.weight() == Evidence::kStrong;
    return HasBadPointer(other, enough) && !came_later;
  };
  return HasBadPointer(first, enough) &&
                 std::none_of(suspects.begin() + 1, suspects.end(), is_rival)
             ? Lineup::Verdict::kLikely
             : Lineup::Verdict::kOpen;
}

}  // namespace

Lineup FindSuspects(const Scene& scene, const CoreDump* dump, const DriverRemarks& remarks,
                    bool weighs_arguments) {
  const State& state = scene.state;
  const std::vector<PastLaunch> launches = state.launches().In(scene.context.id);
  const Frontier finished = state.progress().Finished(scene.context.id);
  Suspects suspects = Unfinished(launches, finished, state);
  if (dump != nullptr) KeepDumped(*dump, state, suspects);
  std::string kernel = dump != nullptr ? dump->kernel : KeepRemarked(remarks, suspects);
  if (weighs_arguments) Weigh(launches, finished, scene, suspects);
  for (Suspect& suspect : suspects) {
    if (dump != nullptr && !dump->thread && !dump->kernel.empty() && !suspect.evidence.empty()) {
      BlameNullOutput(*suspect.launch.kernel, suspect.evidence);
    }
  }
  Merge<TraceId>(suspects, [](const PastLaunch& launch) { return launch.trace; });
  if (suspects.size() > 1 && suspects.size() <= kMostStacksCompared) {
    Merge<std::string>(suspects, [&](const PastLaunch& launch) { return LinesOf(launch, state); });
  }
  std::ranges::stable_sort(suspects, std::greater(), [](const Suspect& suspect) {
    return std::tuple(suspect.is_named, HasBadPointer(suspect, Evidence::kWeak), suspect.weight());
  });
  const Lineup::Verdict verdict = Judge(suspects, !kernel.empty());
  return {std::move(suspects), verdict, std::move(kernel)};
}

}  // namespace cuvet
