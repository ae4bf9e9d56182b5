#ifndef CUVET_CORE_CHECKS_GUARD_BLAME_H_
#define CUVET_CORE_CHECKS_GUARD_BLAME_H_

#include "core/checks/guard/block_table.h"
#include "core/report/finding.h"
#include "core/state/state.h"

namespace cuvet {

// The finding for a damaged canary, and the kernels to watch more closely from now on.
struct Blame {
  Finding finding;
  std::vector<KernelId> suspects;  // Empty unless several launches may have done it.
};

// Finds the launches that may have overwritten the canary bytes `changed` beside `allocation`.
// `noticed` is the call during which the damage was found, if any.
Blame ExplainOverrun(const Allocation& allocation, AddressRange changed, const Exposure& exposure,
                     const std::optional<Trace>& noticed, const State& state);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_GUARD_BLAME_H_
