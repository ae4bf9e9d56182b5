#ifndef CUVET_CORE_CHECKS_COMMON_MEMORY_USAGE_H_
#define CUVET_CORE_CHECKS_COMMON_MEMORY_USAGE_H_

#include <map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/report/finding.h"
#include "core/state/state.h"

namespace cuvet {

// The total of a group of live allocations.
struct Holding {
  size_t bytes = 0;
  size_t count = 0;
  std::vector<TraceId> traces;  // Where they were allocated, the stack with the most bytes first.
};

using HoldingsByTrace = std::map<TraceId, Holding>;

// Sums the `wanted` live allocations by stack. Skips memory that another process or a graph owns.
HoldingsByTrace OwnedMemory(absl::FunctionRef<bool(const Allocation&)> wanted, const State& state);

// Returns a leak finding for each call site. `deadline` completes "never freed before".
Findings DescribeLeaks(const HoldingsByTrace& by_trace, std::string_view deadline,
                       const State& state);

// Says who holds the memory that an allocation of `bytes` could not get.
Finding ExplainOutOfMemory(size_t bytes, bool on_host, const Call& call, const State& state);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_COMMON_MEMORY_USAGE_H_
