#ifndef CUVET_CORE_FAULT_EXPLAIN_H_
#define CUVET_CORE_FAULT_EXPLAIN_H_

#include <optional>
#include <string_view>

#include "core/fault/evidence.h"

namespace cuvet {

// Whether `status` means that a kernel or the hardware has killed its context.
bool IsSticky(Status status);
bool IsHardwareError(Status status);

// Names the kernel and the launch behind a fault, as far as they can be told. `noticed` is the call
// that first returned the error, if any did.
Finding ExplainFault(const Scene& scene, const std::optional<Trace>& noticed);

Finding ExplainHardwareError(const Scene& scene, std::string_view gpu);

}  // namespace cuvet

#endif  // CUVET_CORE_FAULT_EXPLAIN_H_
