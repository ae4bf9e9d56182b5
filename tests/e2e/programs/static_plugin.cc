// A plug-in with a static runtime, which rejects its second call.
#include <cuda_runtime_api.h>

#include <cstdio>

int Copy(int kind) {
  void* buffer = nullptr;
  cudaMalloc(&buffer, 64);
  const char host[64] = {};
  return cudaMemcpy(buffer, host, sizeof(host), static_cast<cudaMemcpyKind>(kind));
}

int main() { printf("copy=%d\n", Copy(7)); }
