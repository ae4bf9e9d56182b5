#ifndef CUVET_CORE_CHECKS_GUARD_GUARD_DRIVER_H_
#define CUVET_CORE_CHECKS_GUARD_GUARD_DRIVER_H_

#include <cstddef>
#include <optional>

#include "absl/functional/function_ref.h"
#include "core/state/driver.h"

namespace cuvet {

using Pages = CUmemGenericAllocationHandle;

// The calls that guard=1 makes to the real driver, bypassing cuvet's hooks.
class GuardDriver {
 public:
  // A non-blocking stream and a pinned buffer for canary copies. Both end with their context.
  struct Channel {
    CUstream stream = nullptr;
    std::byte* buffer = nullptr;
  };

  virtual ~GuardDriver() = default;

  // Waits for the context's work as cuMemFree would, and fails where it would. `may_be_capturing`
  // selects a slower way that does not invalidate a capture which a free would leave intact.
  virtual Status WaitAsFree(CUcontext context, bool may_be_capturing) = 0;
  virtual Status WaitForStream(CUstream stream) = 0;

  // Records a new event after the stream's work so far. The caller destroys it. Null on failure.
  virtual CUevent MarkEndOf(CUstream stream) = 0;
  virtual bool IsPending(CUevent event) = 0;
  virtual void DestroyEvent(CUevent event) = 0;

  // What cuThreadExchangeStreamCaptureMode last set for this thread.
  virtual CUstreamCaptureMode ThreadCaptureMode() = 0;

  // Whether it is a green context, which shares memory with contexts that its waits do not cover.
  virtual bool IsGreen(CUcontext context) = 0;

  // Virtual memory management; no context is needed. An address or handle of zero is a failure.
  virtual size_t Granularity(int device) = 0;  // Zero if the device cannot map memory.
  virtual Address Reserve(size_t bytes, size_t alignment) = 0;
  virtual void Unreserve(Address start, size_t bytes) = 0;
  virtual Pages CreatePages(size_t bytes, int device) = 0;
  virtual void DestroyPages(Pages pages) = 0;
  virtual bool Map(Address start, size_t bytes, Pages pages) = 0;
  virtual bool Unmap(Address start, size_t bytes) = 0;
  virtual bool SetAccess(Address start, size_t bytes, int device, bool is_allowed) = 0;

  // Runs `work`, if it can, with the context current and in a mode that disturbs no capture.
  virtual void Within(CUcontext context, absl::FunctionRef<void()> work) = 0;

  // Call the following only from inside Within.
  virtual std::optional<Channel> OpenChannel(size_t buffer_bytes) = 0;
  virtual Address Allocate(size_t bytes) = 0;
  // Frees in stream order, or without a stream after waiting for all work.
  virtual void Free(Address start, std::optional<CUstream> stream) = 0;
  virtual bool Upload(Address to, const std::byte* from, size_t bytes, CUstream stream) = 0;
  virtual bool Download(std::byte* to, Address from, size_t bytes, CUstream stream) = 0;
  virtual Status Query(CUstream stream) = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_GUARD_GUARD_DRIVER_H_
