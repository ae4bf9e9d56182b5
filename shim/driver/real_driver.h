#ifndef CUVET_SHIM_DRIVER_REAL_DRIVER_H_
#define CUVET_SHIM_DRIVER_REAL_DRIVER_H_

#include <functional>
#include <memory>
#include <string>

#include "core/state/driver.h"

namespace cuvet {

// The loaded libcuda, called past every hook. `on_unavailable` is told of each check that an old
// driver rules out, when it is first needed.
std::unique_ptr<Driver> MakeRealDriver(std::function<void(std::string)> on_unavailable);

}  // namespace cuvet

#endif  // CUVET_SHIM_DRIVER_REAL_DRIVER_H_
