// Starts CUDA, and then crashes for a reason of its own.
#include <cuda_runtime_api.h>

int main() {
  void* memory = nullptr;
  cudaMalloc(&memory, 64);
  int* volatile nowhere = nullptr;
  *nowhere = 1;  // NOLINT(clang-analyzer-core.NullDereference)
}
