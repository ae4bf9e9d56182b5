#ifndef CUVET_CORE_CHECKS_BOUNDS_EXPLAIN_H_
#define CUVET_CORE_CHECKS_BOUNDS_EXPLAIN_H_

#include "core/checks/bounds/bounded_launch.h"
#include "core/ptx/record.h"
#include "core/report/finding.h"
#include "core/state/state.h"

namespace cuvet {

// The finding for a record that the launch has filled. Empty if the access was not wrong after all.
MaybeFinding ExplainBadAccess(const BoundedLaunch& bounded, const volatile ptx::Record& record,
                              StreamId stream, const State& state);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_BOUNDS_EXPLAIN_H_
