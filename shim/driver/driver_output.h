// Captures the message that the driver prints for a failed device-side assertion, by redirecting
// libcuda's import of vfprintf. Other libraries' calls are not affected.
#ifndef CUVET_SHIM_DRIVER_DRIVER_OUTPUT_H_
#define CUVET_SHIM_DRIVER_DRIVER_OUTPUT_H_

#include <vector>

#include "core/checks/fault/assertion.h"

namespace cuvet {

// Installs the redirection, on the first call only. The driver's output is still printed unchanged.
void ListenToDriver();

// Returns the assertions printed since the previous call.
std::vector<FailedAssertion> TakePrintedAssertions();

}  // namespace cuvet

#endif  // CUVET_SHIM_DRIVER_DRIVER_OUTPUT_H_
