#ifndef CUVET_SHIM_INTERCEPT_DEEP_BINDING_H_
#define CUVET_SHIM_INTERCEPT_DEEP_BINDING_H_

#include "core/base/processor.h"

namespace cuvet {

// A library that is opened with RTLD_DEEPBIND, as Julia opens all, binds to its own dependencies
// ahead of any preload. If the object at `address` is one, this points its imports of dlsym and of
// CUDA's functions at cuvet, which forwards to the same functions. Call it before the object's
// constructors.
void InterposeIfDeepBound(Address address);

}  // namespace cuvet

#endif  // CUVET_SHIM_INTERCEPT_DEEP_BINDING_H_
