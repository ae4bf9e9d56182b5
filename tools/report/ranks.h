// Names for the processes that something happened in.
#ifndef CUVET_TOOLS_REPORT_RANKS_H_
#define CUVET_TOOLS_REPORT_RANKS_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cuvet {

struct RankRange {
  int64_t first = 0;
  int64_t last = 0;
};

// These take sorted ranks without repeats.
std::vector<RankRange> RangesOf(std::span<const int64_t> ranks);
std::vector<RankRange> MissingRanks(std::span<const int64_t> ranks, int64_t world_size);

// "rank 3", "ranks 0–6, 9"
std::string DescribeRanks(std::span<const RankRange> ranges);

// "process 4021 on node3"
std::string DescribeProcess(int64_t pid, std::string_view host);

}  // namespace cuvet

#endif  // CUVET_TOOLS_REPORT_RANKS_H_
