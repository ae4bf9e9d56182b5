#ifndef CUVET_CORE_FAULT_EXPLAIN_H_
#define CUVET_CORE_FAULT_EXPLAIN_H_

#include <string_view>

#include "core/fault/core_dump.h"
#include "core/fault/driver_remarks.h"
#include "core/fault/evidence.h"

namespace cuvet {

// Whether `status` means that a kernel or the hardware has killed its context.
bool IsSticky(Status status);
bool IsHardwareError(Status status);

// The error that the fault would have given with dumps off. With them on, the driver lets the
// kernel run on past its assertion or trap. `dump` may be null.
Status StatusWithoutDumps(const CoreDump* dump, const DriverRemarks& remarks, Status status);

// Names the kernel and the launch behind a fault, as far as they can be told. `dump` may be null.
// `noticed` is the call that first returned the error, if any did.
Finding ExplainFault(const Scene& scene, const CoreDump* dump, const DriverRemarks& remarks,
                     const std::optional<Trace>& noticed);

Finding ExplainHardwareError(const Scene& scene, std::string_view gpu);

}  // namespace cuvet

#endif  // CUVET_CORE_FAULT_EXPLAIN_H_
