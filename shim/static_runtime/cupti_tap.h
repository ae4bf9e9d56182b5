// A static runtime rejects some calls without telling the driver. Where its functions cannot be
// redirected, CUPTI's callbacks see those.
#ifndef CUVET_SHIM_STATIC_RUNTIME_CUPTI_TAP_H_
#define CUVET_SHIM_STATIC_RUNTIME_CUPTI_TAP_H_

#include "core/base/processor.h"

namespace cuvet {

// Call for each cuGetProcAddress. The versions that a runtime asks for give its own away.
void NoteRequestedVersion(int cuda_version);

// Call after a cuInit that was looked up rather than linked. If `caller` may be a static runtime in
// the program's own code, redirects its functions, or else starts the tap.
void StartTapFor(Address caller);

// CUPTI has one subscriber, and a profiler matters more. The tap stays off from then on.
void YieldTap();

// A runtime that reports a call to CUPTI first reads the call's stream, and on a destroyed one it
// would crash before cuvet could say why. So calls with a stream go unreported from when one is
// destroyed until another is created, or until a wait a second later.
void OnStreamDestroyed();
void OnStreamCreated();
void OnWait();

bool IsTapRunning();

}  // namespace cuvet

#endif  // CUVET_SHIM_STATIC_RUNTIME_CUPTI_TAP_H_
