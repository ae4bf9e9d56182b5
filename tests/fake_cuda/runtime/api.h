// The implementation of each entry point.

#ifndef TESTS_FAKE_CUDA_RUNTIME_API_H_
#define TESTS_FAKE_CUDA_RUNTIME_API_H_

// The linear array copies are deprecated, but programs still call them.
#define CUDA_ENABLE_DEPRECATED
#include <cuda_runtime_api.h>

#include <cstddef>

namespace fake_cuda::runtime {

// The public functions of CUDA 13 take their types from NVIDIA's header.
#define IN_RUNTIMES(first, last) (last == 13)
#define PUBLIC_API_ONLY
#define PLAIN(Result, name, implementation, arity) decltype(::name) implementation;
#define API(name, needs, implementation, arity) decltype(::name) implementation;
#define PTSZ API
#define TRACED(name, version, ...) API(name, __VA_ARGS__)
#define TRACED_TWINS(name, version, suffix, twin_version, ...) API(name, , __VA_ARGS__)
#include "tests/fake_cuda/runtime/entry_points.inc"
#undef IN_RUNTIMES
#undef PUBLIC_API_ONLY
#undef PLAIN
#undef API
#undef PTSZ
#undef TRACED
#undef TRACED_TWINS

// Signatures of older runtimes.
cudaError_t GraphInstantiateV1(cudaGraphExec_t*, cudaGraph_t, cudaGraphNode_t*, char*, size_t);
cudaError_t MemPrefetchAsyncV1(const void*, size_t, int, cudaStream_t);
cudaError_t MemAdviseV1(const void*, size_t, cudaMemoryAdvise, int);
cudaError_t MemcpyBatchAsyncV1(void**, void**, size_t*, size_t, cudaMemcpyAttributes*, size_t*,
                               size_t, size_t*, cudaStream_t);
cudaError_t Memcpy3DBatchAsyncV1(size_t, cudaMemcpy3DBatchOp*, size_t*, unsigned long long,
                                 cudaStream_t);

// What nvcc's generated code calls.
void** RegisterFatBinary(void*);
void RegisterFatBinaryEnd(void**);
void UnregisterFatBinary(void**);
void RegisterFunction(void**, const char*, char*, const char*, int, uint3*, uint3*, dim3*, dim3*,
                      int*);
void RegisterVar(void**, char*, char*, const char*, int, size_t, int, int);
void RegisterManagedVar(void**, void**, char*, const char*, int, size_t, int, int);
char InitModule(void**);
unsigned PushCallConfiguration(dim3, dim3, size_t, cudaStream_t);
cudaError_t PopCallConfiguration(dim3*, dim3*, size_t*, cudaStream_t*);
cudaError_t LaunchKernelHandle(cudaKernel_t, dim3, dim3, void**, size_t, cudaStream_t);

// Defined with the exports, which are all that differs between the runtimes.
extern const int kRuntimeVersion;

}  // namespace fake_cuda::runtime

#endif  // TESTS_FAKE_CUDA_RUNTIME_API_H_
