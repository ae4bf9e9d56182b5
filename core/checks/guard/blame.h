#ifndef CUVET_CORE_CHECKS_GUARD_BLAME_H_
#define CUVET_CORE_CHECKS_GUARD_BLAME_H_

#include "core/checks/guard/block_table.h"
#include "core/report/finding.h"
#include "core/state/state.h"

namespace cuvet {

struct Blame {
  Finding finding;
  std::vector<KernelId> suspects;  // Empty unless several launches may have done it.
};

// Traces the bytes `changed`, which lie beside `allocation`, to the launches that were given it.
// `noticed` is the call that found them, if any.
Blame ExplainOverrun(const Allocation& allocation, AddressRange changed, const Exposure& exposure,
                     const std::optional<Trace>& noticed, const State& state);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_GUARD_BLAME_H_
