#ifndef CUVET_CORE_CHECKS_REPAIR_ACTIONS_H_
#define CUVET_CORE_CHECKS_REPAIR_ACTIONS_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/state/memory/allocation.h"
#include "core/kernels/request.h"
#include "core/operations/operations.h"

namespace cuvet {

// What a repair has the real driver do, past every hook. A null stream is the legacy one. None of
// these disturbs a capture that the program's own, correct call would have left alone.
class Actions {
 public:
  struct Peer {
    CUcontext context = nullptr;
    bool was_enabled = false;  // By a call that cuvet did not see.
  };

  virtual ~Actions() = default;

  // Finds the driver's functions, so that the rest need not wait for the loader under a lock.
  virtual void Connect() = 0;

  virtual absl::Status LoadKernels(CUstream stream) = 0;
  virtual absl::Status Run(const kernels::CopyRequest& request, CUstream stream) = 0;
  virtual absl::Status Run(const kernels::ReduceRequest& request, CUstream stream) = 0;
  virtual absl::Status Synchronize(CUstream stream) = 0;

  // Issues a copy of the driver's level, synchronous or not, and lets CUDA tell where each side is.
  virtual absl::Status CopyUnified(const Copy& copy, CUstream stream) = 0;

  // Gives the stream's context access to the context that owns `memory`.
  virtual absl::StatusOr<Peer> EnablePeerAccess(Address memory, CUstream stream) = 0;
  virtual absl::Status OpenPool(CUmemoryPool pool, int device) = 0;
  // Read-only if it is so for its own device.
  virtual absl::Status OpenMapping(const Allocation& mapping, int device) = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_REPAIR_ACTIONS_H_
