#ifndef CUVET_SHIM_INTERCEPT_DEEP_BINDING_H_
#define CUVET_SHIM_INTERCEPT_DEEP_BINDING_H_

#include "core/base/processor.h"

namespace cuvet {

// A library that is opened with RTLD_DEEPBIND, as Julia opens all, binds to its own dependencies
// ahead of any preload. If the object at `address` is one, this points its imports at cuvet's
// hooks, which forward to the same functions. Call it before the object's constructors. It
// allocates nothing for any other object.
void InterposeIfDeepBound(Address address);

// The dlsym of such a library.
extern "C" [[gnu::visibility("hidden")]] void* CuvetDeepDlsym(void* handle, const char* name);

}  // namespace cuvet

#endif  // CUVET_SHIM_INTERCEPT_DEEP_BINDING_H_
