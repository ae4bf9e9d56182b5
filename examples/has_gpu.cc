// Succeeds if the CUDA that it finds can run the examples.
#include <cuda_runtime_api.h>

int main() {
  void* memory = nullptr;
  return cudaMalloc(&memory, 1) == cudaSuccess ? 0 : 1;
}
