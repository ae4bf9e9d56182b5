// The findings of stream_order. All are warnings, since flags in memory can also order work.
#ifndef CUVET_CORE_CHECKS_ORDER_FINDINGS_H_
#define CUVET_CORE_CHECKS_ORDER_FINDINGS_H_

#include "core/checks/order/access_table.h"
#include "core/report/finding.h"
#include "core/state/state.h"

namespace cuvet {

Finding DescribeRace(const MemoryAccess& access, const MemoryAccess& earlier, const State& state);

// For the host's access to pinned memory that `copy` may still be using.
Finding DescribeHostRace(const HostAccess& access, const MemoryAccess& copy, const State& state);

// For a use before the allocation in stream order. `access` is absent if that use is the free.
Finding DescribeEarlyUse(const std::optional<MemoryAccess>& access, HappensBefore::Queue user,
                         HappensBefore::Queue allocator, Address address, const State& state);

// For a free that may precede `use`. `freer` is absent if the free has no stream, as with cudaFree.
Finding DescribeEarlyFree(std::optional<HappensBefore::Queue> freer, const MemoryAccess& use,
                          const State& state);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_ORDER_FINDINGS_H_
