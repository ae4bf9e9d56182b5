// A static runtime rejects some calls without telling the driver, and has no symbols to interpose.
// So its functions are found in its object's symbol table, and redirected to their hooks as the
// object is loaded.
#ifndef CUVET_SHIM_STATIC_RUNTIME_STATIC_RUNTIME_H_
#define CUVET_SHIM_STATIC_RUNTIME_STATIC_RUNTIME_H_

#include "core/base/loaded_objects.h"

namespace cuvet {

// Redirects the runtime, if there is one, in the library at `address`. Call it before the library's
// constructors: once a thread may be running a function, its start cannot be overwritten safely.
void RedirectNewLibrary(Address address);

// False for the libraries whose runtime, if they have one, never gets a user's mistakes.
bool MayHoldUsersRuntime(const LoadedObject& object);

// Whether `object` may hold a runtime that was not redirected.
bool HasUnwatchedRuntime(const LoadedObject& object);

}  // namespace cuvet

#endif  // CUVET_SHIM_STATIC_RUNTIME_STATIC_RUNTIME_H_
