#ifndef CUVET_SHIM_ABANDONED_LOCKS_H_
#define CUVET_SHIM_ABANDONED_LOCKS_H_

#include <mutex>

#include "core/base/loaded_objects.h"
#include "shim/patch/object_file.h"

namespace cuvet {

// When a dump fails, the driver's event thread ends with a lock held that every end of a context
// needs.
class AbandonedLocks {
 public:
  // Early, since the driver's file may be out of reach by the time of a fault.
  void Prepare(const LoadedObject& driver);

  // From now on, the driver takes such a lock over instead of waiting for ever.
  void AllowTakeOver();

 private:
  ImportSlot lock_function_;
  std::once_flag allowed_;
};

}  // namespace cuvet

#endif  // CUVET_SHIM_ABANDONED_LOCKS_H_
