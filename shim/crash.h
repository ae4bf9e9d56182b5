#ifndef CUVET_SHIM_CRASH_H_
#define CUVET_SHIM_CRASH_H_

// Explains a segmentation fault that CUDA's memory or handles caused, and repeats the verdict when
// the process aborts. The process then dies just as it would have.

#include "core/base/loaded_objects.h"

namespace cuvet {

// Handles SIGSEGV and SIGABRT, each only if the program has left it at its default. To the program
// they still look unhandled, and it may take them over at any time. `driver` is libcuda.
void CatchCrashes(const LoadedObject& driver);

// Takes SIGSEGV even from the program, to learn of accesses to pages that a check has protected.
// The program's own handler still gets every other fault.
void CatchProtectedAccesses();

}  // namespace cuvet

#endif  // CUVET_SHIM_CRASH_H_
