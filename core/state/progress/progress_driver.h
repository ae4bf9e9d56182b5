#ifndef CUVET_CORE_STATE_PROGRESS_PROGRESS_DRIVER_H_
#define CUVET_CORE_STATE_PROGRESS_PROGRESS_DRIVER_H_

#include <cuda.h>

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "core/state/memory/allocation.h"

namespace cuvet {

// The context whose end frees a channel, or unpins the memory for marks.
struct Owner {
  Context context;  // cuvet's view. A context that it did not see created counts as primary.
  CUcontext handle = nullptr;
  std::optional<uint64_t> id;  // The driver's id of the context.
};

// The real driver's calls that progress tracking needs. They bypass cuvet's hooks.
class ProgressDriver {
 public:
  virtual ~ProgressDriver() = default;

  // Looks the driver's functions up, so that no later call has to wait for the loader.
  virtual void Connect() = 0;

  // Runs `work` with `context` current, in a way that cannot break another thread's capture.
  virtual void RunIn(CUcontext context, absl::FunctionRef<void()> work) = 0;

  virtual std::optional<uint64_t> IdOf(CUstream stream) = 0;
  // For a green context's stream, the primary context. Null if the driver cannot say.
  virtual CUcontext ContextOf(CUstream stream) = 0;

  // The driver's id of `context`, or of the current context if null. A primary context gets a new
  // id each time it starts, and has none while it is inactive.
  virtual std::optional<uint64_t> IdOf(CUcontext context) = 0;

  // A non-blocking stream of the current context, or null.
  virtual CUstream CreateStream() = 0;
  virtual void DestroyStream(CUstream stream) = 0;
  // Enqueues `count` pieces of work that do nothing, and that the driver numbers as it does
  // launches.
  virtual bool EnqueueEmptyWork(CUstream stream, int count) = 0;
  // False if the stream is still busy after a short while.
  virtual bool WaitBriefly(CUstream stream) = 0;

  // Pins host memory for as long as the current context lives. Returns its device address.
  virtual std::optional<Address> Pin(void* memory, size_t bytes) = 0;
  // Has the stream store `value` once its earlier work is done.
  virtual bool EnqueueWrite(CUstream stream, Address address, uint32_t value) = 0;

  Owner OwnerOf(CUstream stream, Context context) {
    const CUcontext handle = ContextOf(stream);
    return {context, handle, handle != nullptr ? IdOf(handle) : std::nullopt};
  }

  // Whether the counters were validated against real faults on this driver and kind of GPU.
  virtual bool WereCountersTriedOn(int device) = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_PROGRESS_PROGRESS_DRIVER_H_
