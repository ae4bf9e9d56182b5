#ifndef TESTS_FAKE_CUDA_DRIVER_INTERPRETER_H_
#define TESTS_FAKE_CUDA_DRIVER_INTERPRETER_H_

// If FAKE_CUDA_INTERPRETER names a library that exports FakeCudaInterpret, kernels really run.

#include <array>
#include <cstddef>
#include <cstdint>

#include "tests/fake_cuda/driver/host_kernels.h"

namespace fake_cuda {

struct InterpretedLaunch {
  const char* ptx;
  const char* kernel;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  const std::byte* arguments;
  void* context;
  Window (*reach)(void* context, uint64_t address);  // Empty if the kernel cannot.
};

// Returns a CUresult.
extern "C" [[gnu::visibility("default")]] int FakeCudaInterpret(const InterpretedLaunch* launch);

}  // namespace fake_cuda

#endif  // TESTS_FAKE_CUDA_DRIVER_INTERPRETER_H_
