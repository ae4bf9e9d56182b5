#ifndef CUVET_CORE_CHECKS_FAULT_EXPLAIN_H_
#define CUVET_CORE_CHECKS_FAULT_EXPLAIN_H_

#include <optional>
#include <string_view>

#include "core/checks/fault/evidence.h"

namespace cuvet {

// Names the kernel and the launch behind a fault, as far as they can be told. `noticed` is the call
// that first returned the error, if any did.
Finding ExplainFault(const FaultInfo& info, const std::optional<Trace>& noticed);

Finding ExplainHardwareError(const FaultInfo& info, std::string_view gpu);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_FAULT_EXPLAIN_H_
