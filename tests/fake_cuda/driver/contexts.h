// Contexts and their sticky errors.

#ifndef TESTS_FAKE_CUDA_DRIVER_CONTEXTS_H_
#define TESTS_FAKE_CUDA_DRIVER_CONTEXTS_H_

#include <cuda.h>

#include <atomic>
#include <cstdint>

#include "tests/fake_cuda/driver/channels.h"

// Never freed: a thread may keep a destroyed context current.
struct CUctx_st {
  int device = 0;
  std::atomic<uint64_t> id = 0;  // Zero while destroyed.
  std::atomic<int> blocking_captures = 0;
  uint32_t peers = 0;  // One bit for each device whose memory this context may use.

  // A fault stays hidden until a call waits for the device, as if the kernel were still running.
  CUresult fault = CUDA_SUCCESS;
  std::atomic<bool> fault_seen = false;
  bool is_sleeping = false;  // The next wait is a long one.

  unsigned flags = 0;  // They change nothing, as all work finishes at once.
  bool is_green = false;
  int attachments = 0;
  fake_cuda::driver::ChannelTable* channels = nullptr;
  fake_cuda::driver::StreamState legacy_stream;
};

namespace fake_cuda::driver {

// May be null or destroyed.
CUcontext CurrentContext();

// Fails for a null or destroyed context. Needs no lock.
CUresult CheckAlive(CUcontext context);

// Also fails once the context's fault has been seen.
CUresult CheckUsable(CUcontext context);

// Waits for the context's work, which brings its fault to light.
CUresult WaitFor(CUcontext context);

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_CONTEXTS_H_
