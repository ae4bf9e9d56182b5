// Makes one mistake as often as its argument says, and prints by how many KiB it grew meanwhile.
#include <cuda_runtime_api.h>
#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>

int main(int, char** argv) {
  void* buffer = nullptr;
  cudaMalloc(&buffer, 64);
  rusage early = {};
  for (int i = 0, count = std::atoi(argv[1]); i < count; ++i) {
    cudaMemset(buffer, 0, 65);
    if (i == 100) getrusage(RUSAGE_SELF, &early);
  }
  rusage late = {};
  getrusage(RUSAGE_SELF, &late);
  std::printf("%ld\n", late.ru_maxrss - early.ru_maxrss);
}
