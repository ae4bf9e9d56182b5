// The kernels and variables that nvcc's generated code registers, loaded on first use.

#ifndef TESTS_FAKE_CUDA_RUNTIME_REGISTRY_H_
#define TESTS_FAKE_CUDA_RUNTIME_REGISTRY_H_

#include <cstddef>

#include "tests/fake_cuda/runtime/driver.h"

namespace fake_cuda::runtime {

// Runtimes from 12 on load libraries and launch CUkernels. Runtime 11 loads a module into each
// context and launches CUfunctions.
inline bool UsesLibraries() { return kRuntimeVersion >= 12000; }

// Gives the handle to launch for a kernel's host stub. Repeated look-ups take no lock.
cudaError_t FindKernel(const void* stub, CUfunction& handle);

struct DeviceVariable {
  CUdeviceptr address = 0;
  size_t size = 0;
};

cudaError_t FindVariable(const void* symbol, DeviceVariable& variable);

}  // namespace fake_cuda::runtime

#endif  // TESTS_FAKE_CUDA_RUNTIME_REGISTRY_H_
