// A statically linked CUDA runtime rejects some calls without calling the driver, and has no
// dynamic symbols to interpose. So cuvet finds its functions in the object's symbol table, and
// patches them to jump to hooks when the object is loaded.
#ifndef CUVET_SHIM_STATIC_RUNTIME_STATIC_RUNTIME_H_
#define CUVET_SHIM_STATIC_RUNTIME_STATIC_RUNTIME_H_

#include "core/base/loaded_objects.h"

namespace cuvet {

// Redirects the runtime, if there is one, in the library at `address`. Call it before the library's
// constructors: once a thread may be running a function, its start cannot be overwritten safely.
// It then calls `also`, unless it is too early in the process for cuvet to allocate.
void RedirectNewLibrary(Address address, void (*also)(const LoadedObject&));

// False for libraries such as cuBLAS, which never pass a user's arguments to a static runtime.
bool MayHoldUsersRuntime(const LoadedObject& object);

// Whether `object` may hold a runtime that was not redirected.
bool HasUnwatchedRuntime(const LoadedObject& object);

}  // namespace cuvet

#endif  // CUVET_SHIM_STATIC_RUNTIME_STATIC_RUNTIME_H_
