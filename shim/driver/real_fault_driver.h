#ifndef CUVET_SHIM_DRIVER_REAL_FAULT_DRIVER_H_
#define CUVET_SHIM_DRIVER_REAL_FAULT_DRIVER_H_

#include <memory>

#include "core/checks/fault/fault_driver.h"
#include "core/state/progress/progress_driver.h"

namespace cuvet {

// The driver calls needed to track the GPU's progress through launches and to explain a fault.
class FaultAndProgressDriver : public FaultDriver, public ProgressDriver {};

std::unique_ptr<FaultAndProgressDriver> MakeRealFaultDriver();

}  // namespace cuvet

#endif  // CUVET_SHIM_DRIVER_REAL_FAULT_DRIVER_H_
