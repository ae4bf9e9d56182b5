#include "tools/report/ranks.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace cuvet {

std::vector<RankRange> RangesOf(std::span<const int64_t> ranks) {
  std::vector<RankRange> ranges;
  for (const int64_t rank : ranks) {
    if (ranges.empty() || ranges.back().last + 1 != rank) ranges.push_back({rank, rank});
    ranges.back().last = rank;
  }
  return ranges;
}

std::vector<RankRange> MissingRanks(std::span<const int64_t> ranks, int64_t world_size) {
  std::vector<RankRange> missing;
  int64_t next = 0;
  for (const int64_t rank : ranks) {
    if (rank >= world_size) break;
    if (rank > next) missing.push_back({next, rank - 1});
    next = rank + 1;
  }
  if (next < world_size) missing.push_back({next, world_size - 1});
  return missing;
}

std::string DescribeRanks(std::span<const RankRange> ranges) {
  const auto append = [](std::string* out, const RankRange& range) {
    absl::StrAppend(out, range.first);
    if (range.last != range.first) absl::StrAppend(out, "–", range.last);
  };
  const bool is_one = ranges.size() == 1 && ranges[0].first == ranges[0].last;
  return absl::StrCat(is_one ? "rank " : "ranks ", absl::StrJoin(ranges, ", ", append));
}

std::string DescribeProcess(int64_t pid, std::string_view host) {
  return absl::StrCat("process ", pid, host.empty() ? "" : " on ", host);
}

}  // namespace cuvet
