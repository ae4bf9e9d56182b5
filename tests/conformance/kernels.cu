#include "tests/conformance/kernels.h"

namespace conformance {

__device__ int table[kTableLength] = {1, 2, 3, 4};

__global__ void Empty() {}

__global__ void Store(char value, int* out) { *out = value; }

__global__ void StoreVector(float4* out) { *out = make_float4(1, 2, 3, 4); }

__global__ void __launch_bounds__(kBoundedThreads) Bounded(int* out) {
  __shared__ int tile[kBoundedSharedBytes / sizeof(int)];
  tile[threadIdx.x] = table[0];
  __syncthreads();
  *out = tile[blockDim.x - 1 - threadIdx.x];
}

const void* EmptyKernel() { return reinterpret_cast<const void*>(Empty); }
const void* StoreKernel() { return reinterpret_cast<const void*>(Store); }
const void* BoundedKernel() { return reinterpret_cast<const void*>(Bounded); }
const void* TableSymbol() { return table; }

void LaunchStore(int* out, cudaStream_t stream) { Store<<<1, 1, 0, stream>>>(7, out); }
void LaunchStoreVector(void* out) { StoreVector<<<1, 1>>>(static_cast<float4*>(out)); }

}  // namespace conformance
