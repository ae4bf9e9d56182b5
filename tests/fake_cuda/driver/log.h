// The driver's error log, as cuLogsDumpToMemory shows it. Callers hold the lock.

#ifndef TESTS_FAKE_CUDA_DRIVER_LOG_H_
#define TESTS_FAKE_CUDA_DRIVER_LOG_H_

#include <cuda.h>

namespace fake_cuda::driver {

// Logs why a call fails, and returns `error`.
CUresult Fail(CUresult error, const char* reason);

void LogFailedCall(const char* name, CUresult error);

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_LOG_H_
