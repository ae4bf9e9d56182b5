#include "core/checks/fault/suspects.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "core/checks/common/launch_details.h"
#include "core/state/progress/in_flight.h"

namespace cuvet {
namespace {

using Suspects = std::vector<Suspect>;
using Doubt = SuspectList::Doubt;

// Comparing stacks by source line means reading symbols, which is slow.
constexpr size_t kMostStacksCompared = 64;

bool AreAlike(const KernelLaunch& a, const KernelLaunch& b) {
  return a.kernel == b.kernel && a.words == b.words && a.scalars == b.scalars && a.grid == b.grid &&
         a.block == b.block;
}

// A suspect for each launch, and for each node of each graph's last replay.
Suspects SuspectsAmong(const std::vector<InFlight::Launch>& running, const State& state) {
  Suspects suspects;
  absl::flat_hash_map<std::pair<uint64_t, TraceId>, const PastLaunch*> last_replays;
  for (const PastLaunch& launch : running) last_replays[{launch.graph, launch.trace}] = &launch;
  for (const InFlight::Launch& launch : running) {
    const bool is_replay = launch.kernel == nullptr;
    if (is_replay && last_replays[{launch.graph, launch.trace}] != &launch) continue;
    const std::vector<KernelLaunch> nodes =
        is_replay ? state.graphs().KernelsOf(launch.graph) : std::vector<KernelLaunch>();
    if (nodes.empty()) suspects.push_back({launch, launch.context});
    for (const KernelLaunch& node : nodes) {
      suspects.push_back({launch, launch.context, launch.trace});
      static_cast<KernelLaunch&>(suspects.back().launch) = node;
    }
  }
  return suspects;
}

bool IsInside(Dim index, Dim size) {
  return index.x < size.x && index.y < size.y && index.z < size.z;
}

// Whether an assertion's function and thread fit the launch. A mismatch does not clear the launch,
// since the assertion may be in a device function or a child grid.
bool IsNamedBy(std::span<const FailedAssertion> assertions, const KernelLaunch& launch) {
  return launch.kernel != nullptr &&
         std::ranges::any_of(assertions, [&](const FailedAssertion& assertion) {
           // A kernel with __block_size__ is launched with a block of 1, whatever its real size.
           const bool may_have_thread =
               launch.block == Dim{} || IsInside(assertion.thread, launch.block);
           return may_have_thread &&
                  HaveSameBareName(assertion.place.function, launch.kernel->name);
         });
}

void Weigh(const std::vector<PastLaunch>& finished, const FaultInfo& info, Suspects& suspects) {
  // If a launch finished with the same odd value in the same argument, the kernel tolerates it.
  absl::flat_hash_set<std::pair<const ArgumentWord*, Address>> harmless;
  for (const PastLaunch& launch : finished) {
    for (size_t i = 0; i < launch.words.size(); ++i) {
      harmless.emplace(&launch.kernel->words[i], launch.words[i]);
    }
  }
  for (Suspect& suspect : suspects) {
    const PastLaunch& launch = suspect.launch;
    if (launch.kernel == nullptr) continue;
    suspect.evidence =
        WeighArguments(launch, launch.time, {info.state, suspect.context, info.status});
    for (Evidence& evidence : suspect.evidence) {
      if (!evidence.subject && harmless.contains({evidence.word, evidence.value})) {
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
        places.try_emplace({suspect.launch.kernel.get(), key_of(suspect.launch)}, merged.size());
    if (is_new) {
      merged.push_back(std::move(suspect));
      continue;
    }
    Suspect& first = merged[place->second];
    const size_t count = first.count + suspect.count;
    const bool are_alike =
        first.are_alike && suspect.are_alike && AreAlike(first.launch, suspect.launch);
    if (std::pair(suspect.matches_assertion, suspect.weight()) >
        std::pair(first.matches_assertion, first.weight())) {
      first = std::move(suspect);
    }
    first.count = count;
    first.are_alike = are_alike;
  }
  suspects = std::move(merged);
}

// The launch's stack as source lines. Loop unrolling gives one line several return addresses.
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

// Whether the assertion or the arguments point to the first suspect and to no other.
bool IsFirstSingledOut(const Suspects& suspects) {
  const Suspect& first = suspects.front();
  const std::span others = std::span(suspects).subspan(1);
  if (first.matches_assertion) return others.empty() || !others.front().matches_assertion;
  const auto is_rival = [&](const Suspect& other) {
    // If several launches on one stream were given bad pointers, the earliest faulted first.
    const bool came_later = other.launch.stream == first.launch.stream &&
                            other.launch.time > first.launch.time &&
                            first.weight() == Evidence::kStrong;
    return HasBadPointer(other, Evidence::kFair) && !came_later;
  };
  return HasBadPointer(first, Evidence::kFair) && std::ranges::none_of(others, is_rival);
}

Doubt FindDoubt(const InFlight& in_flight, const FaultInfo& info) {
  if (info.are_core_dumps_on) return Doubt::kCoreDumps;
  if (in_flight.has_forgotten_launch) return Doubt::kForgottenLaunch;
  Doubt doubt = Doubt::kNone;
  for (const InFlight::Launch& launch : in_flight.running) {
    // A copy faults on unmapped memory too, and no progress counter shows that a copy has started.
    const bool may_be_a_copy =
        info.status == CUDA_ERROR_ILLEGAL_ADDRESS && info.state.last_unmap() > launch.started;
    if (launch.is_overtaken || may_be_a_copy) return Doubt::kOtherWork;
    if (launch.has_started &&
        !info.state.tracker()->IsProven(launch.position, launch.context.device)) {
      doubt = Doubt::kUntestedCounters;
    } else if (!launch.has_started && doubt == Doubt::kNone) {
      doubt = Doubt::kNoPosition;
    }
  }
  return doubt;
}

SuspectList::Certainty Judge(const Suspects& suspects, Doubt doubt) {
  using enum SuspectList::Certainty;
  if (suspects.empty()) return kUnknown;
  if (suspects.size() == 1 && doubt == Doubt::kNone) {
    // A graph may hold copies and kernels that cuvet has not seen.
    return suspects[0].replayed_at == TraceId::kNone ? kCertain : kLikely;
  }
  const bool is_only =
      suspects.size() == 1 && (doubt == Doubt::kNoPosition || doubt == Doubt::kUntestedCounters);
  return is_only || IsFirstSingledOut(suspects) ? kLikely : kUnknown;
}

void FindNeighbours(const InFlight& in_flight, SuspectList& list) {
  const auto shares_stream = [&](const PastLaunch& launch) {
    return launch.stream == in_flight.running.front().stream;
  };
  const auto newest_first = std::views::reverse(in_flight.finished);
  const auto previous = std::ranges::find_if(newest_first, shares_stream);
  if (previous != newest_first.end()) list.previous = *previous;
  const auto next = std::ranges::find_if(in_flight.waiting, shares_stream);
  if (next != in_flight.waiting.end()) list.next = *next;
}

// Treats every launch as running: with core dumps on, neither a wait nor a counter clears one.
void SuspectAll(Context context, InFlight& in_flight) {
  for (std::vector<PastLaunch>* list : {&in_flight.finished, &in_flight.waiting}) {
    for (PastLaunch& launch : std::exchange(*list, {})) {
      in_flight.running.push_back({std::move(launch), context});
    }
  }
  std::ranges::sort(in_flight.running, {}, &PastLaunch::time);
}

}  // namespace

SuspectList FindSuspects(const FaultInfo& info, bool weighs_arguments) {
  const State& state = info.state;
  const auto find = [&](Context context) {
    InFlight found = InFlight::Find(state, context);
    if (info.are_core_dumps_on) SuspectAll(context, found);
    return found;
  };
  InFlight in_flight = find(info.context);
  for (const Context other : info.other_contexts) in_flight.Append(find(other));
  SuspectList list{.doubt = FindDoubt(in_flight, info)};
  if (list.doubt == Doubt::kUntestedCounters && in_flight.running.size() == 1) {
    FindNeighbours(in_flight, list);
    // Trust the assertion over untested counters, and add a neighbour that it names.
    for (const std::optional<PastLaunch>& neighbour : {list.previous, list.next}) {
      if (neighbour && IsNamedBy(info.assertions, *neighbour) &&
          !IsNamedBy(info.assertions, in_flight.running.front())) {
        in_flight.running.push_back({*neighbour, in_flight.running.front().context});
      }
    }
    if (in_flight.running.size() > 1) list.previous = list.next = std::nullopt;
  }
  if (in_flight.running.size() == 1 && in_flight.running[0].kernel == nullptr) {
    list.replay = in_flight.running[0];
  }

  Suspects& suspects = list.suspects = SuspectsAmong(in_flight.running, state);
  for (Suspect& suspect : suspects) {
    suspect.matches_assertion = IsNamedBy(info.assertions, suspect.launch);
  }
  if (weighs_arguments) Weigh(in_flight.finished, info, suspects);
  Merge<TraceId>(suspects, [](const PastLaunch& launch) { return launch.trace; });
  if (suspects.size() > 1 && suspects.size() <= kMostStacksCompared) {
    Merge<std::string>(suspects, [&](const PastLaunch& launch) { return LinesOf(launch, state); });
  }
  std::ranges::stable_sort(suspects, std::greater(), [](const Suspect& suspect) {
    return std::tuple(suspect.matches_assertion, HasBadPointer(suspect, Evidence::kWeak),
                      suspect.weight());
  });
  list.certainty = Judge(suspects, list.doubt);
  return list;
}

}  // namespace cuvet
