// A static runtime rejects some calls without telling the driver, and has no symbols to interpose.
// So its functions are found in its object's symbol table, and redirected to their hooks. An object
// that is loaded with the program and has kernels is done before the program starts.
#ifndef CUVET_SHIM_STATIC_RUNTIME_H_
#define CUVET_SHIM_STATIC_RUNTIME_H_

#include "core/base/loaded_objects.h"

namespace cuvet {

// False for the libraries whose runtime, if they have one, never gets a user's mistakes.
bool MayHoldUsersRuntime(const LoadedObject& object);

// Returns whether `object` is covered: its runtime is redirected, or it has none. Otherwise it is
// left untouched. Call it while the runtime is starting, which holds its other callers up.
bool RedirectRuntimeIn(const LoadedObject& object);

}  // namespace cuvet

#endif  // CUVET_SHIM_STATIC_RUNTIME_H_
