// A workload of compare.py. For each line of input, prints the seconds that one of many
// back-to-back launches takes.
#include <chrono>
#include <cstdio>
#include <cstdlib>

__global__ void Add(const float* a, const float* b, float* sum, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) sum[i] = a[i] + b[i];
}

static void Require(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

int main() {
  constexpr int kCount = 32;
  constexpr int kLaunches = 2000;
  float* buffers[3];
  for (float*& buffer : buffers) Require(cudaMalloc(&buffer, kCount * sizeof(float)));

  while (std::getchar() != EOF) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kLaunches; ++i) {
      Add<<<1, kCount>>>(buffers[0], buffers[1], buffers[2], kCount);
    }
    Require(cudaGetLastError());
    Require(cudaDeviceSynchronize());
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    std::printf("%g\n", took.count() / kLaunches);
    std::fflush(stdout);
  }
}
