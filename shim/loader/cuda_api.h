// CUDA's declarations under their real symbol names, older versions included.
#ifndef CUVET_SHIM_LOADER_CUDA_API_H_
#define CUVET_SHIM_LOADER_CUDA_API_H_

// The BUILD file defines __CUDA_API_VERSION_INTERNAL, which makes cuda.h declare every version of
// a function instead of renaming it to the newest. The runtime's header must not see that.
#include <cuda.h>
#pragma push_macro("__CUDA_API_VERSION_INTERNAL")
#undef __CUDA_API_VERSION_INTERNAL
#include <cuda_runtime_api.h>
#pragma pop_macro("__CUDA_API_VERSION_INTERNAL")

namespace cuvet {

// Signatures of the runtime functions that CUDA 13 changed or removed.
using Cuda12Prefetch = cudaError_t(const void*, size_t, int device, cudaStream_t);
using Cuda12Advise = cudaError_t(const void*, size_t, cudaMemoryAdvise, int device);
using Cuda12MemcpyBatch = cudaError_t(void**, void**, size_t*, size_t, cudaMemcpyAttributes*,
                                      size_t*, size_t, size_t* failed_index, cudaStream_t);
using Cuda12Memcpy3DBatch = cudaError_t(size_t, cudaMemcpy3DBatchOp*, size_t* failed_index,
                                        unsigned long long, cudaStream_t);
using Cuda12LaunchOnDevices = cudaError_t(void* launches, unsigned count, unsigned flags);

}  // namespace cuvet

#endif  // CUVET_SHIM_LOADER_CUDA_API_H_
