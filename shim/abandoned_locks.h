#ifndef CUVET_SHIM_ABANDONED_LOCKS_H_
#define CUVET_SHIM_ABANDONED_LOCKS_H_

#include "core/base/loaded_objects.h"

namespace cuvet {

// When a dump fails, the driver's event thread ends with a lock held that every end of a context
// needs. From this call on, the driver takes such a lock over instead of waiting for ever.
void TakeOverAbandonedLocks(const LoadedObject& driver);

}  // namespace cuvet

#endif  // CUVET_SHIM_ABANDONED_LOCKS_H_
