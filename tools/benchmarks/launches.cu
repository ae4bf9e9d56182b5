// A workload of compare.py. For each line of input, prints the seconds that one of many
// back-to-back launches takes: of a kernel, or given a number, of a graph of so many kernels.
// A line may say "skip" or "check", to turn cuvet's work off or on first.
#include <dlfcn.h>

#include <algorithm>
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

int main(int argc, char** argv) {
  constexpr int kCount = 32;
  float* buffers[3];
  for (float*& buffer : buffers) Require(cudaMalloc(&buffer, kCount * sizeof(float)));
  const auto add = [&](cudaStream_t stream) {
    Add<<<1, kCount, 0, stream>>>(buffers[0], buffers[1], buffers[2], kCount);
  };

  const int nodes = argc > 1 ? std::atoi(argv[1]) : 0;
  const int launches = 10000 / std::max(nodes / 4, 1);
  cudaGraphExec_t executable = nullptr;
  if (nodes > 0) {
    cudaGraph_t graph = nullptr;
    Require(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < nodes; ++i) add(cudaStreamPerThread);
    Require(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    Require(cudaGraphInstantiate(&executable, graph));
  }

  const auto skip = reinterpret_cast<void (*)(bool)>(dlsym(RTLD_DEFAULT, "CuvetSkipThisThread"));
  for (char line[16]; std::fgets(line, sizeof(line), stdin) != nullptr;) {
    if (line[0] != '\n') skip(line[0] == 's');
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < launches; ++i) {
      if (nodes > 0) {
        cudaGraphLaunch(executable, nullptr);
      } else {
        add(nullptr);
      }
    }
    Require(cudaGetLastError());
    Require(cudaDeviceSynchronize());
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    std::printf("%g\n", took.count() / launches);
    std::fflush(stdout);
  }
}
