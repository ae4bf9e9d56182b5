#ifndef CUVET_CORE_CHECKS_REPAIR_REPAIR_DRIVER_H_
#define CUVET_CORE_CHECKS_REPAIR_REPAIR_DRIVER_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/kernels/request.h"
#include "core/operations/operations.h"
#include "core/state/memory/allocation.h"

namespace cuvet {

// The calls that repairs make to the real driver, bypassing cuvet's hooks. A null stream is the
// legacy stream. No method disturbs a capture that the correct call would have left alone.
class RepairDriver {
 public:
  struct Peer {
    CUcontext context = nullptr;
    bool was_enabled = false;  // Access was already on, through a call that cuvet did not see.
  };

  virtual ~RepairDriver() = default;

  // Looks up the driver's functions, so later methods need not wait for the loader under a lock.
  virtual void Connect() = 0;

  virtual absl::Status LoadKernels(CUstream stream) = 0;
  virtual absl::Status Run(const kernels::CopyRequest& request, CUstream stream) = 0;
  virtual absl::Status Run(const kernels::ReduceRequest& request, CUstream stream) = 0;
  virtual absl::Status Synchronize(CUstream stream) = 0;

  // Issues a driver copy, synchronous or not, letting CUDA infer the direction from the pointers.
  virtual absl::Status CopyUnified(const Copy& copy, CUstream stream) = 0;

  // Gives the stream's context access to the context that owns `memory`.
  virtual absl::StatusOr<Peer> EnablePeerAccess(Address memory, CUstream stream) = 0;
  virtual absl::Status OpenPool(CUmemoryPool pool, int device) = 0;
  // Gives `device` access to the mapping: read-only if its own device has only read access.
  virtual absl::Status OpenMapping(const Allocation& mapping, int device) = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_REPAIR_REPAIR_DRIVER_H_
