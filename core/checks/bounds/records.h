#ifndef CUVET_CORE_CHECKS_BOUNDS_RECORDS_H_
#define CUVET_CORE_CHECKS_BOUNDS_RECORDS_H_

#include <memory>
#include <mutex>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/ptx/record.h"
#include "core/state/progress/progress_driver.h"

namespace cuvet {

// A record that one launch or graph node has to itself.
struct RecordSlot {
  volatile ptx::Record* record = nullptr;
  Address on_device = 0;
};

// Hands out records in pinned memory. The memory is cuvet's own, so it outlasts a context's death.
class RecordPool {
 public:
  explicit RecordPool(ProgressDriver& driver) : driver_(driver) {}

  // A zeroed record, or null. `context` must be current. Hold it while a kernel may write it.
  std::shared_ptr<const RecordSlot> Take(ContextId context);
  void RemoveContext(ContextId context);

 private:
  // The records of one context.
  struct Pages {
    ~Pages();

    std::mutex mutex;
    std::vector<void*> chunks;
    std::vector<const RecordSlot*> free;
    std::vector<std::vector<RecordSlot>> slots;  // For each chunk.
  };

  bool Grow(Pages& pages);

  ProgressDriver& driver_;
  std::mutex mutex_;
  absl::flat_hash_map<ContextId, std::shared_ptr<Pages>> pages_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_BOUNDS_RECORDS_H_
