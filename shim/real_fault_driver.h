#ifndef CUVET_SHIM_REAL_FAULT_DRIVER_H_
#define CUVET_SHIM_REAL_FAULT_DRIVER_H_

#include <memory>

#include "core/fault/postmortem.h"
#include "core/progress/progress_driver.h"

namespace cuvet {

// The loaded libcuda, as the tracking of launches and the account of a fault need it.
class FaultDriver : public Postmortem, public ProgressDriver {};

std::unique_ptr<FaultDriver> MakeRealFaultDriver();

}  // namespace cuvet

#endif  // CUVET_SHIM_REAL_FAULT_DRIVER_H_
