// Stream capture. A graph is the list of captured work, replayed in the order of submission.

#ifndef TESTS_FAKE_CUDA_DRIVER_CAPTURE_H_
#define TESTS_FAKE_CUDA_DRIVER_CAPTURE_H_

#include <cuda.h>

#include <cstdint>

#include "tests/fake_cuda/driver/memory.h"
#include "tests/fake_cuda/driver/streams.h"

namespace fake_cuda::driver {

// Each check fails, and invalidates the captures in the way, if its action is forbidden now.
CUresult CheckUnsafeCall();  // Allocating, freeing or waiting.
CUresult CheckLegacyStreamUse(CUcontext context);
CUresult CheckContextWait(CUcontext context);

// Returns `error`.
CUresult Invalidate(Capture& capture, CUresult error);

// These take a stream that is being captured.
void AddToGraph(const CUstream_st& stream, Work work);
uint64_t CaptureId(const CUstream_st& stream);
// A captured free keeps the memory for replays, until the graph and its instances are gone.
void FreeWithGraph(const CUstream_st& stream, const Allocation& allocation);

// Null once that capture has ended.
Capture* FindCapture(uint64_t id);

CUresult JoinCapture(Capture& capture, const Queue& queue);
void LeaveCapture(CUstream_st& stream);
void AbandonCaptures(CUcontext context);

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_CAPTURE_H_
