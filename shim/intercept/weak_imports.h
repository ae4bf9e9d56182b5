#ifndef CUVET_SHIM_INTERCEPT_WEAK_IMPORTS_H_
#define CUVET_SHIM_INTERCEPT_WEAK_IMPORTS_H_

#include "core/base/processor.h"

namespace cuvet {

// A program may test a weak reference to learn whether CUDA or a library has a function. If the
// object at `address` could reach only cuvet's export of that function, this makes the reference
// null, as it would be without cuvet. Call it before the object's constructors. It allocates only
// if `is_from_dlopen`.
void ClearAbsentWeakImports(Address address, bool is_from_dlopen);

}  // namespace cuvet

#endif  // CUVET_SHIM_INTERCEPT_WEAK_IMPORTS_H_
