#include "core/checks/common/memory_usage.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "core/checks/common/pointer.h"

namespace cuvet {
namespace {

constexpr size_t kMostGroupsShown = 5;

using Holdings = std::vector<std::pair<std::string, Holding>>;

template <typename Map>
auto LargestFirst(const Map& map) {
  std::vector<std::pair<typename Map::key_type, Holding>> sorted(map.begin(), map.end());
  std::ranges::stable_sort(sorted, std::greater(), [](auto& entry) { return entry.second.bytes; });
  return sorted;
}

Holdings GroupBy(std::string (CallSite::*name)() const, const HoldingsByTrace& by_trace,
                 const State& state) {
  std::map<std::string, Holding> groups;
  for (const auto& [trace, holding] : LargestFirst(by_trace)) {
    Holding& group = groups[(state.host().SiteOf(state.traces().Find(trace), {}).*name)()];
    group.bytes += holding.bytes;
    group.count += holding.count;
    group.traces.push_back(trace);
  }
  return LargestFirst(groups);
}

std::string Amount(const Holding& holding) {
  return absl::StrCat(Bytes(holding.bytes), " in ", Counted(holding.count, "allocation"));
}

std::string List(const Holdings& holdings) {
  std::vector<std::string> parts;
  for (const auto& [name, holding] : holdings | std::views::take(kMostGroupsShown)) {
    parts.push_back(absl::StrCat(name, " ", Grouped(holding.bytes)));
  }
  return absl::StrJoin(parts, ", ");
}

}  // namespace

HoldingsByTrace OwnedMemory(absl::FunctionRef<bool(const Allocation&)> wanted, const State& state) {
  HoldingsByTrace by_trace;
  const auto add = [&](const Allocation& allocation) {
    const MemoryKind kind = allocation.kind;
    if (kind == MemoryKind::kIpc || kind == MemoryKind::kGraph || allocation.size == 0 ||
        allocation.has_unknown_extent || !wanted(allocation)) {
      return;
    }
    Holding& holding = by_trace[allocation.allocated_at];
    holding.bytes += allocation.size;
    ++holding.count;
  };
  state.memory().table().ForEach(add);
  std::ranges::for_each(state.PhysicalMemory(), add);
  state.handles(HandleKind::kArray).ForEach([&](const Handle& array) {
    if (!array.destroyed) add(AsAllocation(array));
  });
  return by_trace;
}

Findings DescribeLeaks(const HoldingsByTrace& by_trace, std::string_view deadline,
                       const State& state) {
  Findings leaks;
  for (const auto& [place, holding] : GroupBy(&CallSite::Place, by_trace, state)) {
    Finding& leak =
        leaks.emplace_back(Finding{.rule = Rule::kMemoryLeak,
                                   .message = absl::StrCat("leaks ", Amount(holding)),
                                   .detail = absl::StrCat("never freed before ", deadline),
                                   .trace = state.traces().Find(holding.traces.front())});
    for (const TraceId trace :
         holding.traces | std::views::take(kMostGroupsShown) | std::views::drop(1)) {
      leak.related.push_back({absl::StrCat("of those, ", Amount(by_trace.at(trace)), " allocated"),
                              state.traces().Find(trace)});
    }
  }
  return leaks;
}

Finding ExplainOutOfMemory(size_t bytes, bool on_host, const Call& call, const State& state) {
  Finding finding{
      .rule = Rule::kOutOfMemory,
      .message = absl::StrCat("ran out of memory", bytes != 0 ? " asking for " + Bytes(bytes) : ""),
      .severity = Severity::kNote};
  const int device = on_host ? kOnHost : call.context.device;
  const std::optional<MemoryInfo> info =
      on_host ? std::nullopt : state.driver().CurrentMemoryInfo();
  if (info) {
    absl::StrAppend(&finding.message, "; ", Grouped(info->free), " of ", Grouped(info->total),
                    " are free on device ", device);
  }
  const auto by_trace = OwnedMemory(
      [&](const Allocation& allocation) {  // Physical memory is counted where it is mapped.
        return allocation.device == device && allocation.base != 0;
      },
      state);
  const Holdings by_site = GroupBy(&CallSite::Place, by_trace, state);
  size_t live = 0;
  for (const auto& [trace, holding] : by_trace) live += holding.bytes;
  finding.detail = absl::StrCat("this process has ", Bytes(live), " live");
  if (live != 0) {
    absl::StrAppend(&finding.detail,
                    "; by library: ", List(GroupBy(&CallSite::Library, by_trace, state)),
                    "; by site: ", List(by_site));
    finding.related = {
        {absl::StrCat("the largest share, ", Amount(by_site[0].second), ", was allocated"),
         state.traces().Find(by_site[0].second.traces[0])}};
  }
  if (const MaybeFinding negative = CheckNotNegative("size", bytes)) {
    finding.hint =
        absl::StrCat("the size is negative, ", static_cast<int64_t>(bytes), ": ", negative->hint);
  } else if (info && bytes > info->total) {
    finding.hint = "that is more than the device has";
  } else if (info && info->total - info->free > live + info->total / 4) {
    finding.hint = "much of the rest is held by other processes, or kept by a memory pool";
  }
  return finding;
}

}  // namespace cuvet
