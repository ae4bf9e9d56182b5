// Events. As work runs at once, they only keep time and carry a capture from stream to stream.

#ifndef TESTS_FAKE_CUDA_DRIVER_EVENTS_H_
#define TESTS_FAKE_CUDA_DRIVER_EVENTS_H_

#include <cuda.h>

namespace fake_cuda::driver {

void DestroyEvents(CUcontext context);

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_EVENTS_H_
