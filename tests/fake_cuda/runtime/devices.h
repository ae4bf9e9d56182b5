// The runtime's hold on each device's primary context.

#ifndef TESTS_FAKE_CUDA_RUNTIME_DEVICES_H_
#define TESTS_FAKE_CUDA_RUNTIME_DEVICES_H_

#include "tests/fake_cuda/runtime/driver.h"

namespace fake_cuda::runtime {

// Makes the primary context of this thread's device current, unless a usable context already is.
cudaError_t EnsureContext();

cudaError_t GetPrimaryContext(int device, CUcontext& context);

// True once the runtime has released its contexts at exit.
bool IsUnloading();

}  // namespace fake_cuda::runtime

#endif  // TESTS_FAKE_CUDA_RUNTIME_DEVICES_H_
