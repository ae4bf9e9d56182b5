// Its constructor, which holds the loader's lock, waits for another thread to make the process's
// first calls of some functions.
#include <cuda_runtime_api.h>
#include <pthread.h>

#include <cstdio>

namespace {

void* Overrun(void*) {
  void* buffer = nullptr;
  cudaMalloc(&buffer, 64);
  cudaMemset(buffer, 0, 65);
  return nullptr;
}

[[gnu::constructor]] void OnLoad() {
  cudaFree(nullptr);  // Starts the runtime, whose own start needs the loader.
  pthread_t worker;
  pthread_create(&worker, nullptr, Overrun, nullptr);
  pthread_join(worker, nullptr);
}

}  // namespace

int main() { puts("joined"); }
