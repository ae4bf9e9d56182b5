// Streams. Work runs as soon as it is submitted, unless its stream is being captured.

#ifndef TESTS_FAKE_CUDA_DRIVER_STREAMS_H_
#define TESTS_FAKE_CUDA_DRIVER_STREAMS_H_

#include <cuda.h>

#include <atomic>
#include <functional>

#include "tests/fake_cuda/driver/contexts.h"

namespace fake_cuda::driver {
struct Capture;
}  // namespace fake_cuda::driver

// The atomic members are read without the lock.
struct CUstream_st {
  fake_cuda::driver::StreamState* state = &own_state;  // The real handle is only this pointer.
  std::atomic<CUcontext> context = nullptr;            // Null while destroyed.
  std::atomic<unsigned> flags = 0;
  std::atomic<CUstreamCaptureStatus> capture_status = CU_STREAM_CAPTURE_STATUS_NONE;
  fake_cuda::driver::Capture* capture = nullptr;
  fake_cuda::driver::StreamState own_state;
};

namespace fake_cuda::driver {

// What a stream handle stands for in the call in progress.
struct Queue {
  int device() const { return context->device; }
  bool capturing() const { return stream != nullptr && stream->capture != nullptr; }
  StreamState& state() const { return stream != nullptr ? *stream->state : context->legacy_stream; }

  CUcontext context = nullptr;
  CUstream_st* stream = nullptr;  // Null for the legacy stream.
};

// Returns the fault that it causes on the device, if any.
using Work = std::function<CUresult(CUcontext)>;

// Needs no lock.
CUresult FindQueue(CUstream handle, Queue& queue);

// Also checks that the stream can take work now.
CUresult OpenQueue(CUstream handle, Queue& queue);

// `type` is that of the node which a capture makes of the work.
void Submit(const Queue& queue, CUgraphNodeType type, Work work);
CUresult Submit(CUstream handle, CUgraphNodeType type, Work work);

void DestroyStreams(CUcontext context);

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_STREAMS_H_
