// Kernels that really compute, on the CPU. If FAKE_CUDA_HOST_KERNELS names a library of them, they
// stand in for any module whose image the fake cannot read.

#ifndef TESTS_FAKE_CUDA_DRIVER_HOST_KERNELS_H_
#define TESTS_FAKE_CUDA_DRIVER_HOST_KERNELS_H_

#include <cstddef>
#include <cstdint>

namespace fake_cuda {

// An allocation that a kernel may use, and where its bytes really are.
struct Window {
  uint64_t begin = 0;
  uint64_t end = 0;
  std::byte* bytes = nullptr;
};

struct HostLaunch {
  const void* arguments;
  size_t blocks;
  size_t shared_bytes;
  void* context;
  Window (*reach)(void* context, uint64_t address);  // Empty if the kernel cannot.
};

struct HostKernel {
  const char* name;
  size_t argument_bytes;
  bool (*run)(const HostLaunch&);  // False after a bad access.
};

// What the library exports. The list ends with a null name.
extern "C" [[gnu::visibility("default")]] const HostKernel* FakeCudaHostKernels();

}  // namespace fake_cuda

#endif  // TESTS_FAKE_CUDA_DRIVER_HOST_KERNELS_H_
