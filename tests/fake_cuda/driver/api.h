// The implementation of each entry point, declared with the type that NVIDIA's headers give it.

#ifndef TESTS_FAKE_CUDA_DRIVER_API_H_
#define TESTS_FAKE_CUDA_DRIVER_API_H_

#include <cuda.h>
#include <cudaTypedefs.h>

#include <type_traits>

namespace fake_cuda::driver {

using PFN_cuGraphNodeSetParams_v99000 = PFN_cuGraphNodeSetParams_v13040;

#define API(name, suffix, version, needs, implementation, arity) \
  std::remove_pointer_t<PFN_##name##_v##version> implementation;
#define PTDS(name, suffix, version, needs, implementation, arity) \
  std::remove_pointer_t<PFN_##name##_v##version> implementation;
#define PTSZ PTDS
#include "tests/fake_cuda/driver/entry_points.inc"
#undef API
#undef PTDS
#undef PTSZ

// Defined with the exports, which are all that differs between the drivers.
extern const int kDriverVersion;

// Stores a result through an out-pointer that the caller may have left null.
template <typename T>
CUresult Return(T* out, std::type_identity_t<T> value) {
  if (out == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *out = value;
  return CUDA_SUCCESS;
}

}  // namespace fake_cuda::driver

#endif  // TESTS_FAKE_CUDA_DRIVER_API_H_
