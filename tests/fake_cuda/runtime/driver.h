// The runtime's way to the driver: dlopen, one dlsym, then cuGetProcAddress for everything.

#ifndef TESTS_FAKE_CUDA_RUNTIME_DRIVER_H_
#define TESTS_FAKE_CUDA_RUNTIME_DRIVER_H_

#include <cuda.h>
#include <cudaTypedefs.h>

#include "tests/fake_cuda/common/private_table.h"
#include "tests/fake_cuda/runtime/api.h"

namespace fake_cuda::runtime {

// A function that the driver lacks answers CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER.
struct Driver {
#define DRIVER(member, name, version) PFN_##name##_v##version member;
#include "tests/fake_cuda/runtime/driver_functions.inc"
#undef DRIVER
};

// Loads and initialises the driver on first use. The rest is valid only after it succeeds.
cudaError_t InitDriver();

// The functions for the kind of default stream that the call in progress uses.
const Driver& Cu();
void UsePerThreadStream(bool per_thread);

const PrivateTable& Private();
int DriverVersion();

// Errors have the same numbers in both APIs.
inline cudaError_t Status(CUresult result) { return static_cast<cudaError_t>(result); }

inline CUdeviceptr Address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

// Views a runtime type as the driver type of the same layout.
template <typename To, typename From>
To* As(From* pointer) {
  static_assert(sizeof(To) == sizeof(From));
  return static_cast<To*>(const_cast<void*>(static_cast<const void*>(pointer)));
}

inline CUarray Array(cudaArray_const_t array) {
  return reinterpret_cast<CUarray>(const_cast<cudaArray_t>(array));
}

}  // namespace fake_cuda::runtime

#endif  // TESTS_FAKE_CUDA_RUNTIME_DRIVER_H_
