// Asks the driver for a GPU core dump on a fault, into a file that has no name.
//
// The request must precede the first context and can never be withdrawn: in a context that was made
// with it, switching dumps off makes every later load of a kernel fail.
#ifndef CUVET_SHIM_CORE_DUMPS_H_
#define CUVET_SHIM_CORE_DUMPS_H_

#include <cuda.h>

#include <optional>

#include "core/fault/postmortem.h"

namespace cuvet {

// This process's, which is never destroyed. It does nothing until it is armed.
Postmortem& MakePostmortem();

// Call after each successful cuInit. Where there can be no dumps, the summary says why.
void ArmDumps();

// Call before the program makes a context.
void OnContextWanted();

// Dumps and CUPTI exclude each other. Returns whether CUPTI may start, and if so gives dumps up.
bool YieldDumpsToCupti();

// A profiler starts CUPTI whatever the answer.
void YieldDumpsToProfiler();

// Makes way for a core-dump setting of the program's. Returns the call's result if it must not be
// forwarded.
std::optional<Status> YieldDumpsToProgram(CUcoredumpSettings setting, const void* value);

}  // namespace cuvet

#endif  // CUVET_SHIM_CORE_DUMPS_H_
