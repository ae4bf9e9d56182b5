// Ordinary kernels, which between them use most ways of reaching memory. The tests assemble their
// checked copies.

#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include <cassert>
#include <cstdio>

__constant__ float weights[9];

extern "C" {

__global__ void Saxpy(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += 2 * x[i];
}

__global__ void CopyVectors(const float4* in, float4* out, int n) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n / 4; i += gridDim.x * blockDim.x)
    out[i] = in[i];
}

__global__ void Blur(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < 4 || i >= n - 4) return;
  float sum = 0;
  for (int k = -4; k <= 4; ++k) sum += weights[k + 4] * in[i + k];
  out[i] = sum;
}

__global__ void SumBlocks(const float* in, float* out, int n) {
  extern __shared__ float partial[];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  partial[threadIdx.x] = i < n ? in[i] : 0;
  for (int step = blockDim.x / 2; step > 0; step /= 2) {
    __syncthreads();
    if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

__global__ void Transpose(const float* in, float* out, int n) {
  __shared__ float tile[32][33];
  for (int row = threadIdx.y; row < 32; row += 8)
    tile[row][threadIdx.x] = in[(blockIdx.y * 32 + row) * n + blockIdx.x * 32 + threadIdx.x];
  __syncthreads();
  for (int row = threadIdx.y; row < 32; row += 8)
    out[(blockIdx.x * 32 + row) * n + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][row];
}

__global__ void SquareByTiles(const float* in, float* out, int n) {
  __shared__ float a[32][32], b[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * 32 + y, column = blockIdx.x * 32 + x;
  float sum = 0;
  for (int start = 0; start < n; start += 32) {
    a[y][x] = in[row * n + start + x];
    b[y][x] = in[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 32; ++k) sum += a[y][k] * b[k][x];
    __syncthreads();
  }
  out[row * n + column] = sum;
}

__global__ void SquarePlainly(const float* in, float* out, int n) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += in[row * n + k] * in[k * n + column];
  out[row * n + column] = sum;
}

__global__ void SquareByWarps(const half* in, float* out, int n) {
  namespace wmma = nvcuda::wmma;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(sum, 0);
  for (int k = 0; k < n; k += 16) {
    wmma::load_matrix_sync(a, in + blockIdx.y * 16 * n + k, n);
    wmma::load_matrix_sync(b, in + blockIdx.x * 16 * n + k, n);
    wmma::mma_sync(sum, a, b, sum);
  }
  wmma::store_matrix_sync(out + (blockIdx.y * n + blockIdx.x) * 16, sum, n, wmma::mem_row_major);
}

__global__ void CountBytes(const unsigned char* in, unsigned* counts, int n) {
  __shared__ unsigned partial[256];
  partial[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256)
    atomicAdd(&partial[in[i]], 1);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], partial[threadIdx.x]);
}

__global__ void ReverseThroughShared(const float4* in, float4* out, int n) {
  __shared__ float4 staged[256];
  const int i = blockIdx.x * 256 + threadIdx.x;
  __pipeline_memcpy_async(&staged[threadIdx.x], in + i, sizeof(float4));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  if (i < n / 4) out[i] = staged[255 - threadIdx.x];
}

// The sine's slow path has a table, and a local array.
__global__ void Sines(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  assert(n > 0);
  if (i == n) printf("%d\n", i);
  if (i < n) out[i] = sinf(in[i]) + static_cast<float>(cos(static_cast<double>(in[i])));
}

}  // extern "C"
