#ifndef CUVET_SHIM_DRIVER_REAL_ACTIONS_H_
#define CUVET_SHIM_DRIVER_REAL_ACTIONS_H_

#include <memory>

#include "core/checks/repair/actions.h"
#include "core/state/driver.h"

namespace cuvet {

// Acts on the loaded libcuda, past every hook. It touches nothing until it is first used.
std::unique_ptr<Actions> MakeRealActions(Driver& driver);

}  // namespace cuvet

#endif  // CUVET_SHIM_DRIVER_REAL_ACTIONS_H_
