// Kernels and variables that nvcc registers with the runtime.

#ifndef TESTS_CONFORMANCE_KERNELS_H_
#define TESTS_CONFORMANCE_KERNELS_H_

#include <cuda_runtime_api.h>

namespace conformance {

inline constexpr int kTableLength = 4;  // The table starts as {1, 2, 3, 4}.
inline constexpr int kBoundedThreads = 128;
inline constexpr int kBoundedSharedBytes = 1024;

// These return host stubs and symbols.
const void* EmptyKernel();
const void* StoreKernel();    // (char value, int* out)
const void* BoundedKernel();  // (int* out), with launch bounds and static shared memory.
const void* TableSymbol();

// These launch one thread with <<<>>>.
void LaunchStore(int* out, cudaStream_t stream = nullptr);
void LaunchStoreVector(void* out);

}  // namespace conformance

#endif  // TESTS_CONFORMANCE_KERNELS_H_
