// Makes a mistake in its constructor, under the loader's lock, just after a second thread has set
// out to make one too. If that thread waits for the loader while it holds a lock of cuvet's, the
// two deadlock.
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>

namespace {

pthread_t rival;

void* Overrun(void*) {
  void* buffer = nullptr;
  cudaMalloc(&buffer, 64);
  cudaMemset(buffer, 0, 65);
  return nullptr;
}

[[gnu::constructor]] void OnLoad() {
  // Starts the runtime, whose own start needs the loader too.
  cudaFree(nullptr);
  pthread_create(&rival, nullptr, Overrun, nullptr);
  usleep(100'000);  // Only makes the bad order likely: any order must pass.
  Overrun(nullptr);
}

}  // namespace

int main() {
  pthread_join(rival, nullptr);
  puts("joined");
}
