// Makes the core's drivers from the real libcuda.
#ifndef CUVET_SHIM_DRIVER_REAL_DRIVERS_H_
#define CUVET_SHIM_DRIVER_REAL_DRIVERS_H_

#include <functional>
#include <memory>
#include <string>

#include "core/checks/bounds/bounds_driver.h"
#include "core/checks/fault/fault_driver.h"
#include "core/checks/guard/guard_driver.h"
#include "core/checks/repair/repair_driver.h"
#include "core/state/driver.h"
#include "core/state/progress/progress_driver.h"

namespace cuvet {

// Returns a Driver that calls libcuda directly, bypassing the hooks. `on_unavailable` is given the
// name of each check that the installed driver is too old for, when that check is first needed.
std::unique_ptr<Driver> MakeRealDriver(std::function<void(std::string)> on_unavailable);

// The driver calls needed to track the GPU's progress through launches and to explain a fault.
class FaultAndProgressDriver : public FaultDriver, public ProgressDriver {};

std::unique_ptr<FaultAndProgressDriver> MakeRealFaultDriver();

std::unique_ptr<GuardDriver> MakeRealGuardDriver();

std::unique_ptr<BoundsDriver> MakeRealBoundsDriver();

// Acts on the loaded libcuda, past every hook. It touches nothing until it is first used.
std::unique_ptr<RepairDriver> MakeRealRepairDriver(Driver& driver);

}  // namespace cuvet

#endif  // CUVET_SHIM_DRIVER_REAL_DRIVERS_H_
