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

// What is in the blocks of frameworks' caches.
class CacheUsage {
 public:
  // Call in the order of addresses. Returns false, adding nothing, if `block` never had a tensor.
  bool Add(const Allocation& block, const TensorTable& table) {
    bool is_block = false;
    // The mappings of an expandable segment form one range.
    if (block.kind != MemoryKind::kMapping || block.base != end_) free_from_ = block.base;
    table.ForEachIn(block.base, block.size, [&](const Tensor& tensor) {
      is_block = true;
      if (!tensor.is_live()) return;
      AddGap(tensor.base);
      free_from_ = tensor.end();
      const size_t bytes = std::min(tensor.end(), block.end()) - std::max(tensor.base, block.base);
      Holding& holding = tensors[tensor.made_at];
      holding.bytes += bytes;
      holding.count += tensor.base >= block.base;
      live += bytes;
    });
    if (!is_block) return false;
    AddGap(end_ = block.end());
    reserved += block.size;
    return true;
  }

  HoldingsByTrace tensors;
  size_t reserved = 0;
  size_t live = 0;
  size_t largest_gap = 0;

 private:
  void AddGap(Address to) {
    if (to > free_from_) largest_gap = std::max(largest_gap, to - free_from_);
  }

  Address free_from_ = 0;
  Address end_ = 0;
};

void AddShares(std::string_view kind, const Holdings& holdings, Finding& finding) {
  for (size_t i = 0; i < holdings.size(); ++i) {
    if (i <= kMostGroupsShown) {
      finding.usage.push_back(
          {std::string(kind), i < kMostGroupsShown ? absl::StrCat(kind, " from ", holdings[i].first)
                                                   : absl::StrCat("other ", kind)});
    }
    finding.usage.back().bytes += holdings[i].second.bytes;
  }
}

void DescribeCache(const CacheUsage& cache, size_t wanted, const State& state, Finding& finding) {
  const Holdings by_line = GroupBy(&CallSite::Place, cache.tensors, state);
  const size_t cached = cache.reserved - cache.live;
  finding.detail =
      absl::StrCat("live tensors hold ", Bytes(cache.live),
                   by_line.empty() ? "" : "; by line: ", List(by_line), "; ", Bytes(cached),
                   " more are cached, in pieces of up to ", Grouped(cache.largest_gap), "; ");
  AddShares("tensors", by_line, finding);
  finding.usage.push_back({"cached", "cached or fragmented", cached});
  if (!by_line.empty()) {
    finding.related = {
        {absl::StrCat("the most tensors, ", Amount(by_line[0].second), ", were made"),
         state.traces().Find(by_line[0].second.traces[0])}};
  }
  if (cached >= wanted && cache.largest_gap < wanted) {
    finding.hint =
        "the cache has the room, but not in one piece; for PyTorch, try "
        "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True";
  }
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
  CacheUsage cache;
  const auto by_trace = OwnedMemory(
      [&](const Allocation& allocation) {  // Physical memory is counted where it is mapped.
        return allocation.device == device && allocation.base != 0 &&
               !cache.Add(allocation, state.memory().tensors());
      },
      state);
  if (cache.reserved != 0) DescribeCache(cache, bytes, state, finding);
  const Holdings by_site = GroupBy(&CallSite::Place, by_trace, state);
  size_t live = 0;
  for (const auto& [trace, holding] : by_trace) live += holding.bytes;
  absl::StrAppend(&finding.detail, cache.reserved != 0 ? "besides, " : "", "this process has ",
                  Bytes(live), " live");
  if (live != 0) {
    absl::StrAppend(&finding.detail,
                    "; by library: ", List(GroupBy(&CallSite::Library, by_trace, state)),
                    "; by site: ", List(by_site));
    const Trace largest = state.traces().Find(by_site[0].second.traces[0]);
    if (!state.host().is_uncached && state.host().SiteOf(largest, {}).IsByCachingAllocator()) {
      absl::StrAppend(&finding.detail,
                      "; these include a framework's cached blocks, whose tensors are not known",
                      state.checks_bounds() ? "" : " without --bounds");
    } else if (live > cache.live) {
      finding.related = {
          {absl::StrCat("the largest share, ", Amount(by_site[0].second), ", was allocated"),
           largest}};
    }
  }
  AddShares("allocations", by_site, finding);
  live += cache.reserved;
  if (info) {
    const size_t used = info->total - info->free;
    finding.usage.push_back(
        {"elsewhere", "other processes, contexts and pools", used - std::min(used, live)});
    finding.usage.push_back({"free", "free", info->free});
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
