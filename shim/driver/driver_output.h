// Captures the message that the driver prints for a failed device-side assertion, by redirecting
// libcuda's import of vfprintf. Other libraries' calls are not affected.
#ifndef CUVET_SHIM_DRIVER_DRIVER_OUTPUT_H_
#define CUVET_SHIM_DRIVER_DRIVER_OUTPUT_H_

#include <optional>

#include "core/checks/fault/assertion.h"

namespace cuvet {

// Installs the redirection, on the first call only. The driver's output is still printed unchanged.
void ListenToDriver();

// Returns the assertion printed since the previous call, if any.
std::optional<FailedAssertion> TakePrintedAssertion();

}  // namespace cuvet

#endif  // CUVET_SHIM_DRIVER_DRIVER_OUTPUT_H_
