#ifndef CUVET_SHIM_DRIVER_REAL_DRIVER_H_
#define CUVET_SHIM_DRIVER_REAL_DRIVER_H_

#include <functional>
#include <memory>
#include <string>

#include "core/state/driver.h"

namespace cuvet {

// Returns a Driver that calls libcuda directly, bypassing the hooks. `on_unavailable` is given the
// name of each check that the installed driver is too old for, when that check is first needed.
std::unique_ptr<Driver> MakeRealDriver(std::function<void(std::string)> on_unavailable);

}  // namespace cuvet

#endif  // CUVET_SHIM_DRIVER_REAL_DRIVER_H_
