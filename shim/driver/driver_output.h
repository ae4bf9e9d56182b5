// Overhears the driver as it prints a failed assertion, by redirecting its own import of vfprintf.
// No other library's calls pass through here.
#ifndef CUVET_SHIM_DRIVER_DRIVER_OUTPUT_H_
#define CUVET_SHIM_DRIVER_DRIVER_OUTPUT_H_

#include <optional>

#include "core/checks/fault/assertion.h"

namespace cuvet {

// Does nothing after the first time. Everything is still printed as it was.
void ListenToDriver();

// The assertion that has been printed since this was last called.
std::optional<FailedAssertion> TakePrintedAssertion();

}  // namespace cuvet

#endif  // CUVET_SHIM_DRIVER_DRIVER_OUTPUT_H_
