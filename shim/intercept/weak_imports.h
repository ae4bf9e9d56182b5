#ifndef CUVET_SHIM_INTERCEPT_WEAK_IMPORTS_H_
#define CUVET_SHIM_INTERCEPT_WEAK_IMPORTS_H_

#include "core/base/processor.h"

namespace cuvet {

// A program may test a weak reference to learn whether CUDA or a library has a function. If only
// cuvet exports that function, this makes the reference null, as it would be without cuvet. Call it
// before the constructors of the object at `address`. Allocates nothing.
void ClearAbsentWeakImports(Address address);

}  // namespace cuvet

#endif  // CUVET_SHIM_INTERCEPT_WEAK_IMPORTS_H_
