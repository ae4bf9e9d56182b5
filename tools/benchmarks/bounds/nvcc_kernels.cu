// Kernels as users write them, and the entry points through which nvcc_kernels.py runs them.
#include <map>
#include <string>

constexpr int kBlock = 256;
constexpr int kTile = 16;

__global__ void Saxpy(const float* x, const float* y, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 1.5f * x[i] + y[i];
}

__global__ void Heat(const float* in, float* out, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  const int i = y * n + x;
  out[i] = in[i] + 0.1f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] - 4 * in[i]);
}

__global__ void Convolve(const float* __restrict__ in, const float* __restrict__ filter,
                         float* __restrict__ out, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= n || y >= n) return;
  float sum = 0;
  for (int dy = -2; dy <= 2; ++dy) {
    for (int dx = -2; dx <= 2; ++dx) {
      const int row = min(max(y + dy, 0), n - 1);
      const int column = min(max(x + dx, 0), n - 1);
      sum += in[row * n + column] * filter[(dy + 2) * 5 + dx + 2];
    }
  }
  out[y * n + x] = sum;
}

__global__ void Transpose(const float* in, float* out, int n) {
  __shared__ float tile[32][33];
  for (int j = 0; j < 32; j += 8) {
    const int row = blockIdx.y * 32 + threadIdx.y + j;
    tile[threadIdx.y + j][threadIdx.x] = in[row * n + blockIdx.x * 32 + threadIdx.x];
  }
  __syncthreads();
  for (int j = 0; j < 32; j += 8) {
    const int row = blockIdx.x * 32 + threadIdx.y + j;
    out[row * n + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y + j];
  }
}

__global__ void Matmul(const float* a, const float* b, float* c, int n) {
  __shared__ float a_tile[kTile][kTile];
  __shared__ float b_tile[kTile][kTile];
  const int row = blockIdx.y * kTile + threadIdx.y;
  const int column = blockIdx.x * kTile + threadIdx.x;
  float sum = 0;
  for (int start = 0; start < n; start += kTile) {
    a_tile[threadIdx.y][threadIdx.x] = a[row * n + start + threadIdx.x];
    b_tile[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * n + column];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += a_tile[threadIdx.y][k] * b_tile[k][threadIdx.x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

__global__ void Dot(const float* x, const float* y, float* partial, int n) {
  __shared__ float sums[kBlock];
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    sum += x[i] * y[i];
  }
  sums[threadIdx.x] = sum;
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) partial[blockIdx.x] = sums[0];
}

__global__ void Scan(const float* in, float* out, int n) {
  __shared__ float sums[2][kBlock];
  const int t = threadIdx.x;
  const int i = blockIdx.x * kBlock + t;
  int side = 0;
  sums[side][t] = i < n ? in[i] : 0;
  for (int step = 1; step < kBlock; step *= 2, side ^= 1) {
    __syncthreads();
    sums[side ^ 1][t] = sums[side][t] + (t >= step ? sums[side][t - step] : 0);
  }
  if (i < n) out[i] = sums[side][t];
}

__global__ void Histogram(const float* values, unsigned* counts, int n) {
  __shared__ unsigned bins[kBlock];
  bins[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    atomicAdd(&bins[min(static_cast<int>((values[i] + 0.5f) * kBlock), kBlock - 1)], 1);
  }
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], bins[threadIdx.x]);
}

// One warp for each row.
__global__ void Spmv(const int* starts, const int* columns, const float* values, const float* x,
                     float* y, int rows) {
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  const int lane = threadIdx.x % 32;
  if (row >= rows) return;
  float sum = 0;
  for (int i = starts[row] + lane; i < starts[row + 1]; i += 32) sum += values[i] * x[columns[i]];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (lane == 0) y[row] = sum;
}

__global__ void NBody(const float4* bodies, float4* accelerations, int n) {
  __shared__ float4 tile[kBlock];
  const int i = blockIdx.x * kBlock + threadIdx.x;
  const float4 self = bodies[i];
  float4 sum = {};
  for (int start = 0; start < n; start += kBlock) {
    tile[threadIdx.x] = bodies[start + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < kBlock; ++j) {
      const float3 d = {tile[j].x - self.x, tile[j].y - self.y, tile[j].z - self.z};
      const float inverse = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + 1e-4f);
      const float pull = tile[j].w * inverse * inverse * inverse;
      sum.x += d.x * pull;
      sum.y += d.y * pull;
      sum.z += d.z * pull;
    }
    __syncthreads();
  }
  accelerations[i] = sum;
}

template <typename Kernel>
static const void* Address(Kernel* kernel) {
  return reinterpret_cast<const void*>(kernel);
}

extern "C" int Launch(const char* name, int grid_x, int grid_y, int block_x, int block_y,
                      void** arguments) {
  static const std::map<std::string, const void*> kernels = {
      {"saxpy", Address(Saxpy)},       {"heat", Address(Heat)},
      {"convolve", Address(Convolve)}, {"transpose", Address(Transpose)},
      {"matmul", Address(Matmul)},     {"dot", Address(Dot)},
      {"scan", Address(Scan)},         {"histogram", Address(Histogram)},
      {"spmv", Address(Spmv)},         {"n_body", Address(NBody)}};
  return cudaLaunchKernel(kernels.at(name), dim3(grid_x, grid_y), dim3(block_x, block_y),
                          arguments);
}

extern "C" int Allocate(void** pointer, size_t bytes) {
  const cudaError_t status = cudaMalloc(pointer, bytes);
  return status == cudaSuccess ? cudaMemset(*pointer, 0, bytes) : status;
}

extern "C" int Copy(void* to, const void* from, size_t bytes) {
  return cudaMemcpy(to, from, bytes, cudaMemcpyDefault);
}
