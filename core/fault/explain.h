#ifndef CUVET_CORE_FAULT_EXPLAIN_H_
#define CUVET_CORE_FAULT_EXPLAIN_H_

#include "core/report/finding.h"
#include "core/state/state.h"

namespace cuvet {

// Whether `status` means that a kernel has killed its context.
bool IsSticky(Status status);

// Weighs the evidence kept of the launches that may have caused the call's sticky error.
Finding ExplainFault(const Call& call, const State& state);

}  // namespace cuvet

#endif  // CUVET_CORE_FAULT_EXPLAIN_H_
