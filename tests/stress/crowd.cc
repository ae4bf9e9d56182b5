// Uses CUDA correctly in the hard ways that its argument names.
#include <cuda_runtime_api.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <functional>
#include <latch>
#include <source_location>
#include <string_view>
#include <thread>
#include <vector>

namespace {

constexpr int kThreads = 64;
constexpr unsigned kHangSeconds = 40;

void Check(int status, std::source_location where = std::source_location::current()) {
  if (status == 0) return;
  std::fprintf(stderr, "line %u: status %d\n", where.line(), status);
  std::abort();
}

// Passes buffers between threads, so that an address changes hands while others have it cached.
std::array<std::atomic<void*>, 8> handed_over;

void UseMemory(int round) {
  const size_t bytes = 64 + round % 7 * 512;
  const std::vector<char> sent(bytes, static_cast<char>(round));
  std::vector<char> received(bytes);
  cudaStream_t stream = nullptr;
  void* buffer = nullptr;
  Check(cudaStreamCreate(&stream));
  Check(cudaMalloc(&buffer, bytes));
  Check(cudaMemcpyAsync(buffer, sent.data(), bytes, cudaMemcpyHostToDevice, stream));
  Check(cudaStreamSynchronize(stream));
  Check(cudaMemcpy(received.data(), buffer, bytes, cudaMemcpyDeviceToHost));
  Check(std::memcmp(received.data(), sent.data(), bytes));
  Check(cudaStreamDestroy(stream));
  Check(cudaFree(handed_over[round % handed_over.size()].exchange(buffer)));
}

void Crowd(int rounds, const std::function<void()>& meanwhile) {
  std::atomic<bool> is_over = false;
  {
    std::vector<std::jthread> threads(kThreads);
    for (int index = 0; index < kThreads; ++index) {
      threads[index] = std::jthread([&, index] {
        for (int round = 0; round < rounds || !is_over; ++round) {
          UseMemory(index + round);
          std::this_thread::yield();
        }
      });
    }
    meanwhile();
    is_over = true;
  }
  for (std::atomic<void*>& buffer : handed_over) Check(cudaFree(buffer));
}

// CUDA refuses a forked child, but its calls pass through cuvet first, and so does its exit.
void Fork(int children) {
  for (int i = 0; i < children; ++i) {
    if (fork() == 0) {
      alarm(kHangSeconds);
      cudaFree(handed_over[0]);
      std::exit(0);
    }
    int status = -1;
    wait(&status);
    Check(status);
  }
}

long ResidentKib() {
  long total_pages = 0;
  long resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * 4;
}

// Prints the memory that the threads take while all are alive, and what they leave behind.
void ComeAndGo(int count) {
  UseMemory(0);
  const long before = ResidentKib();
  std::latch all_have_called(count + 1);
  std::latch may_exit(1);
  std::vector<std::jthread> threads(count);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      UseMemory(0);
      all_have_called.count_down();
      may_exit.wait();
    });
  }
  all_have_called.arrive_and_wait();
  const long alive = ResidentKib();
  may_exit.count_down();
  threads.clear();
  malloc_trim(0);
  std::printf("%ld %ld ", alive - before, ResidentKib() - before);
}

struct Buffer {
  void* memory = nullptr;
  ~Buffer() {
    if (memory == nullptr) return;
    // The runtime may have shut down by now.
    cudaMemset(memory, 0, 64);
    cudaFree(memory);
  }
};

Buffer made_before_main;

void LeaveToDestructors() {
  Check(cudaMalloc(&made_before_main.memory, 64));
  static Buffer made_in_main;
  Check(cudaMalloc(&made_in_main.memory, 64));
  std::thread([] {
    thread_local Buffer of_a_thread;
    Check(cudaMalloc(&of_a_thread.memory, 64));
  }).join();
}

}  // namespace

int main(int argc, char** argv) {
  alarm(kHangSeconds);
  const std::string_view way = argc > 1 ? argv[1] : "";
  const int count = argc > 2 ? std::atoi(argv[2]) : 0;
  if (way == "threads") Crowd(count, [] {});
  if (way == "forks") {
    UseMemory(0);  // What the first use leaves in this thread goes into the children.
    Crowd(1, [&] { Fork(count); });
  }
  if (way == "come_and_go") ComeAndGo(count);
  if (way == "destructors") LeaveToDestructors();
  std::puts("done");
}
