#ifndef CUVET_SHIM_FRAMEWORKS_COMPILERS_H_
#define CUVET_SHIM_FRAMEWORKS_COMPILERS_H_

// Under `bounds`, asks NVRTC, nvJitLink and XLA for line information, so that cubins keep PTX.

#include "core/base/loaded_objects.h"

namespace cuvet {

// Hooks a library that has just been loaded, if it is one of them.
void HookCompilerIn(const LoadedObject& object);

// Where compilers are hooked, gives CuPy and Numba other folders for their kernels. Their own hold
// code without line information, and are to get none with it. Call this before the program reads
// its environment.
void SeparateKernelCaches();

}  // namespace cuvet

#endif  // CUVET_SHIM_FRAMEWORKS_COMPILERS_H_
