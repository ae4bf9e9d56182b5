// A statically linked CUDA runtime rejects some calls without calling the driver, and has no
// dynamic symbols to interpose. So cuvet finds its functions in the object's file, and
// patches them to jump to hooks when the object is loaded.
#ifndef CUVET_SHIM_STATIC_RUNTIME_STATIC_RUNTIME_H_
#define CUVET_SHIM_STATIC_RUNTIME_STATIC_RUNTIME_H_

#include "core/base/loaded_objects.h"

namespace cuvet {

// Whether the loaded object at this address imports what a static runtime does. Allocates nothing.
bool ImportsLikeRuntime(Address object);

// Redirects the object's static runtime, if it has one. The start of a function cannot be
// overwritten while a thread runs it, so if one `may_be_running`, this gives up unless there is no
// other thread.
void RedirectRuntimeIn(const LoadedObject& object, bool may_be_running);

// False for libraries such as cuBLAS, which never pass a user's arguments to a static runtime.
bool MayHoldUsersRuntime(const LoadedObject& object);

// Whether `object` may hold a runtime that was not redirected.
bool HasUnwatchedRuntime(const LoadedObject& object);

}  // namespace cuvet

#endif  // CUVET_SHIM_STATIC_RUNTIME_STATIC_RUNTIME_H_
