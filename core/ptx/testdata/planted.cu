// Kernels that the tests run on the CPU, with arguments that take them just inside and just outside
// their arrays. A comment in capitals names a line for the tests.

#include <cuda_pipeline.h>

#include <cstddef>

struct View {
  int size;
  int* data;
};

struct Views {
  View in;
  View out;
};

__device__ int table[8];
__constant__ int factors[4];

__device__ __forceinline__ void Put(int* place, int value) {
  *place = value;  // INLINED
}

__device__ __noinline__ int Get(const int* array, int index) {
  return array[index];  // CALLED
}

__device__ __noinline__ int* Choose(int* a, int* b, int which) { return which == 0 ? a : b; }

extern "C" {

__global__ void Copy(const int* in, int* out, int read_shift, int write_shift) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int value = in[i + read_shift];  // READ
  Put(out + i + write_shift, value);     // WRITE
}

__global__ void MarkOneThread(int* out, dim3 block, dim3 thread, int index) {
  if (blockIdx.x == block.x && blockIdx.y == block.y && blockIdx.z == block.z &&
      threadIdx.x == thread.x && threadIdx.y == thread.y && threadIdx.z == thread.z) {
    out[index] = 1;
  }
}

__global__ void MarkStarts(const int* starts, int* marks) {
  atomicAdd(marks + starts[threadIdx.x], 1);
}

__global__ void Stencil(const int* in, int* out, int shift) {
  const int* middle = in + threadIdx.x + shift;
  out[threadIdx.x] = middle[-1] + middle[0] + middle[1];
}

__global__ void CopyViews(Views views) {
  if (threadIdx.x < views.in.size) views.out.data[threadIdx.x] = views.in.data[threadIdx.x];
}

__global__ void Select(int* a, int* b, int which, int index) { (which == 0 ? a : b)[index] = 1; }

__global__ void PingPong(int* from, int* to, int steps, int index) {
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    to[step == steps - 1 ? index : 0] = from[0] + 1;
    int* const old = from;
    from = to;
    to = old;
  }
}

__global__ void Walk(int* begin, int count, size_t stride_bytes) {
#pragma unroll 1
  for (char* at = reinterpret_cast<char*>(begin); count > 0; --count, at += stride_bytes)
    *reinterpret_cast<int*>(at) = count;
}

__global__ void CallWithEach(int* a, const int* b, int in_a, int in_b, int in_shared) {
  __shared__ int staged[4];
  staged[threadIdx.x % 4] = 1;
  a[0] = Get(a, in_a) + Get(b, in_b) + Get(staged, in_shared);
}

__global__ void UseReturned(int* a, int* b, int which, int index) {
  Choose(a, b, which)[index] = 1;
}

__global__ void TwoSharedArrays(int* out, int index) {
  __shared__ int first[32], second[32];
  first[threadIdx.x] = second[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = first[index] + second[0];
}

__global__ void DynamicShared(int* out) {
  extern __shared__ int values[];
  values[threadIdx.x % 32] = 1;
  __syncthreads();
  out[threadIdx.x] = values[0];
}

__global__ void LocalArray(int* out, int index) {
  int values[8];
  for (int i = 0; i < 8; ++i) values[i] = out[i];
  out[0] = values[index];
}

__global__ void UseVariables(int* out, int in_table, int in_factors) {
  out[0] = table[in_table] * factors[in_factors];
  table[0] = 7;
}

__global__ void FollowLoadedPointer(int** pointers, int index) { pointers[0][index] = 1; }

// The source is zero-filled from `bytes` on.
__global__ void Stage(const int4* in, int4* out, int from, int to, int bytes) {
  __shared__ int4 staged[2];
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                   static_cast<unsigned>(__cvta_generic_to_shared(staged + to))),
               "l"(in + from), "r"(bytes));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  out[0] = staged[0];
}

// Only the first 16 lanes' addresses count.
__global__ void LoadTwoMatrices(unsigned* out, int first_row) {
  __shared__ int4 rows[16];
  rows[threadIdx.x % 16] = {1, 1, 1, 1};
  __syncthreads();
  unsigned a, b;
  asm volatile(
      "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
      : "=r"(a), "=r"(b)
      : "r"(static_cast<unsigned>(__cvta_generic_to_shared(rows + first_row + threadIdx.x))));
  out[threadIdx.x] = a + b;
}

__global__ void CopyVector(const int4* in, int4* out, int from, int to) { out[to] = in[from]; }

__global__ void SetByteAtomically(unsigned char* bytes, int index) {
  const size_t address = reinterpret_cast<size_t>(bytes + index);
  atomicOr(reinterpret_cast<unsigned*>(address & ~size_t{3}), 1U << address % 4 * 8);
}

__global__ void FillFromEnd(int* end) { end[-1 - static_cast<int>(threadIdx.x)] = 1; }

__global__ void FillFromOne(int* one_based) { one_based[threadIdx.x + 1] = 1; }

__global__ void FillAtDistance(int* array, ptrdiff_t distance) {
  array[distance + threadIdx.x] = 1;
}

__global__ void CopyByDifference(int* from, int* to) {
  int* const place = from + threadIdx.x;
  ptrdiff_t distance = to - from;
  asm("" : "+l"(distance));  // Or else the compiler sees through it.
  place[distance] = *place;
}

}  // extern "C"
