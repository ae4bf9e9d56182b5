#ifndef CUVET_SHIM_DRIVER_REAL_GUARD_DRIVER_H_
#define CUVET_SHIM_DRIVER_REAL_GUARD_DRIVER_H_

#include <memory>

#include "core/checks/guard/guard_driver.h"

namespace cuvet {

std::unique_ptr<GuardDriver> MakeRealGuardDriver();

}  // namespace cuvet

#endif  // CUVET_SHIM_DRIVER_REAL_GUARD_DRIVER_H_
