// Touches device memory from the host, after the steps that its arguments name.
#include <cuda_runtime_api.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <vector>

namespace {

volatile char* memory = nullptr;

void Touch() { memory[0] = 1; }

void Take(std::string_view step) {
  if (step == "start")
    cudaMalloc(const_cast<void**>(reinterpret_cast<volatile void**>(&memory)), 64);
  if (step == "handle")
    printf("was_default=%d\n", signal(SIGSEGV, [](int) { _exit(7); }) == SIG_DFL);
  if (step == "look") {
    struct sigaction old = {};
    sigaction(SIGSEGV, nullptr, &old);
    printf("is_default=%d flags=%d\n", old.sa_handler == SIG_DFL, old.sa_flags);
  }
  if (step == "overrun") cudaMemset(const_cast<char*>(memory), 0, 65);
  if (step == "lose") memory = nullptr;
  fflush(stdout);
  if (step == "touch") Touch();
  if (step == "abort") abort();
  if (step == "send") kill(getpid(), SIGSEGV);
  if (step == "kill") raise(SIGKILL);
  if (step == "crowd") {
    std::vector<std::jthread> threads(6);
    for (std::jthread& thread : threads) thread = std::jthread(Touch);
  }
}

}  // namespace

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) Take(argv[i]);
}
