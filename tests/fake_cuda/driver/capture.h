// Stream capture.

#ifndef TESTS_FAKE_CUDA_DRIVER_CAPTURE_H_
#define TESTS_FAKE_CUDA_DRIVER_CAPTURE_H_

#include <cuda.h>

#include <cstdint>

#include "tests/fake_cuda/driver/graphs.h"
#include "tests/fake_cuda/driver/streams.h"

namespace fake_cuda::driver {

// Each check fails, and invalidates the captures in the way, if its action is forbidden now.
CUresult CheckUnsafeCall();  // Allocating, freeing or waiting.
CUresult CheckLegacyStreamUse(CUcontext context);
CUresult CheckContextWait(CUcontext context);

// Returns `error`.
CUresult Invalidate(Capture& capture, CUresult error);

// These take a stream that is being captured.
void AddToGraph(const CUstream_st& stream, Task task);
uint64_t CaptureId(const CUstream_st& stream);
// The nodes on which the stream's next one will depend.
Nodes& Frontier(const CUstream_st& stream);

// Null once that capture has ended.
Capture* FindCapture(uint64_t id);

CUresult JoinCapture(Capture& capture, const Queue& queue, const Nodes& dependencies);
void LeaveCapture(CUstream_st& stream);
void AbandonCaptures(CUcontext context);

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_CAPTURE_H_
