#ifndef CUVET_SHIM_DRIVER_REAL_REPAIR_DRIVER_H_
#define CUVET_SHIM_DRIVER_REAL_REPAIR_DRIVER_H_

#include <memory>

#include "core/checks/repair/repair_driver.h"
#include "core/state/driver.h"

namespace cuvet {

// Acts on the loaded libcuda, past every hook. It touches nothing until it is first used.
std::unique_ptr<RepairDriver> MakeRealRepairDriver(Driver& driver);

}  // namespace cuvet

#endif  // CUVET_SHIM_DRIVER_REAL_REPAIR_DRIVER_H_
