// A plug-in with a static runtime, which rejects its second call. It also tells whether the
// runtime's code changed once any of the plug-in's had run, and so while a thread could have been
// in it.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstring>

namespace {

char first_bytes[8];

const void* RuntimeCode() { return reinterpret_cast<const void*>(&cudaMemcpy); }

[[gnu::constructor(101)]] void OnLoad() {
  std::memcpy(first_bytes, RuntimeCode(), sizeof(first_bytes));
}

}  // namespace

int Copy(int kind) {
  void* buffer = nullptr;
  cudaMalloc(&buffer, 64);
  const char host[64] = {};
  return cudaMemcpy(buffer, host, sizeof(host), static_cast<cudaMemcpyKind>(kind));
}

int main() {
  const int result = Copy(7);
  const bool has_changed = std::memcmp(first_bytes, RuntimeCode(), sizeof(first_bytes)) != 0;
  printf("copy=%d changed=%d\n", result, has_changed ? 1 : 0);
}
