// Observes runtime calls through CUPTI callbacks. It is the fallback for a statically
// linked runtime that cannot be patched, which rejects some calls without calling the driver.
#ifndef CUVET_SHIM_STATIC_RUNTIME_CUPTI_CALLBACKS_H_
#define CUVET_SHIM_STATIC_RUNTIME_CUPTI_CALLBACKS_H_

#include "core/base/processor.h"

namespace cuvet {

// Call for each cuGetProcAddress. The versions that a runtime requests reveal its own version.
void NoteRequestedVersion(int cuda_version);

// Call after a cuInit that was looked up rather than linked. Subscribes if `caller` may be an
// unpatched static runtime in the program's own code.
void StartCuptiFor(Address caller);

// Unsubscribes for good, so that a profiler can have CUPTI, which allows only one subscriber.
void YieldCupti();

bool IsCuptiRunning();

}  // namespace cuvet

#endif  // CUVET_SHIM_STATIC_RUNTIME_CUPTI_CALLBACKS_H_
