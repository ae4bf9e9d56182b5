// A static runtime rejects some calls without telling the driver. CUPTI's callbacks see those.
#ifndef CUVET_SHIM_CUPTI_TAP_H_
#define CUVET_SHIM_CUPTI_TAP_H_

#include "core/base/processor.h"

namespace cuvet {

// Call after a cuInit that was looked up rather than linked. Starts the tap if `caller` may be a
// static runtime in the program's own code.
void StartTapFor(Address caller);

// CUPTI has one subscriber, and a profiler matters more. The tap stays off from then on.
void YieldTap();

bool IsTapRunning();

}  // namespace cuvet

#endif  // CUVET_SHIM_CUPTI_TAP_H_
