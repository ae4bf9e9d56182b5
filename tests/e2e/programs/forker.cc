// Forks workers while other threads keep cuvet's tables and its log busy.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

constexpr int kWorkers = 40;
constexpr unsigned kHangSeconds = 20;

std::atomic<bool> done = false;

void Overrun() {
  void* buffer = nullptr;
  cudaMalloc(&buffer, 64);
  cudaMemset(buffer, 0, 65);
  cudaFree(buffer);
}

void KeepBusy() {
  while (!done) Overrun();
}

// CUDA refuses a forked child, but the calls pass through cuvet first, and so does exit.
[[noreturn]] void Work(void* inherited) {
  alarm(kHangSeconds);
  cudaFree(inherited);
  exit(dlsym(RTLD_DEFAULT, "cudaMalloc") != nullptr ? EXIT_SUCCESS : EXIT_FAILURE);
}

}  // namespace

int main() {
  void* buffer = nullptr;
  cudaMalloc(&buffer, 64);
  Overrun();
  std::thread threads[] = {std::thread(KeepBusy), std::thread(KeepBusy)};
  int finished = 0;
  for (int status = 0; finished < kWorkers; ++finished) {
    if (fork() == 0) Work(buffer);
    if (wait(&status) < 0 || status != 0) break;
  }
  done = true;
  for (std::thread& thread : threads) thread.join();
  printf("finished=%d\n", finished);
}
