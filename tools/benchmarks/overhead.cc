// What cuvet adds to a call, to memory and to start-up. overhead.sh runs it on the fake driver,
// under cuvet; each figure is the difference from the same work done past the hooks, in turns.
#include <cuda.h>
#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <latch>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "core/base/processor.h"

namespace {

constexpr size_t kLiveAllocations = 100'000;
constexpr size_t kAllocationBytes = 4096;
constexpr size_t kCallsPerRound = 100'000;
constexpr int kRounds = 15;

constexpr char kKernel[] = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry _Z3AddPKfS0_Pfi(.param .u64 a, .param .u64 b, .param .u64 sum, .param .u32 count) {
  ret;
}
)";

void Require(CUresult status) {
  if (status == CUDA_SUCCESS) return;
  std::fprintf(stderr, "a driver call failed with %d\n", status);
  std::exit(1);
}

struct Api {
  decltype(&cuLaunchKernel) launch = cuLaunchKernel;
  decltype(&cuMemcpyDtoDAsync) copy = cuMemcpyDtoDAsync;
  decltype(&cuMemAlloc) allocate = cuMemAlloc;
};

Api BareApi() {
  const auto look_up = reinterpret_cast<void* (*)(void*, const char*)>(
      dlvsym(RTLD_DEFAULT, "dlsym", cuvet::kGlibcBaseVersion));
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  return {reinterpret_cast<decltype(Api::launch)>(look_up(driver, "cuLaunchKernel")),
          reinterpret_cast<decltype(Api::copy)>(look_up(driver, "cuMemcpyDtoDAsync_v2")),
          reinterpret_cast<decltype(Api::allocate)>(look_up(driver, "cuMemAlloc_v2"))};
}

double ResidentBytes() {
  size_t total_pages = 0;
  size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return static_cast<double>(resident_pages * cuvet::kPageBytes);
}

double Nanoseconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

double MedianOf(int rounds, const std::function<double()>& measure) {
  std::vector<double> values(rounds);
  std::ranges::generate(values, measure);
  std::ranges::sort(values);
  return values[rounds / 2];
}

class Workload {
 public:
  using Round = void (Workload::*)(const Api&, const std::vector<CUdeviceptr>&, CUstream) const;

  Workload() {
    Require(cuInit(0));
    Require(cuDevicePrimaryCtxRetain(&context_, 0));
    Require(cuCtxSetCurrent(context_));
    Require(cuStreamCreate(&stream_, 0));
    CUmodule module = nullptr;
    Require(cuModuleLoadData(&module, kKernel));
    Require(cuModuleGetFunction(&kernel_, module, "_Z3AddPKfS0_Pfi"));
  }

  // Returns the growth of resident memory for each allocation.
  double Allocate(const Api& api) {
    const double before = ResidentBytes();
    for (CUdeviceptr& buffer : buffers_) Require(api.allocate(&buffer, kAllocationBytes));
    return (ResidentBytes() - before) / kLiveAllocations;
  }

  // Pointers into `count` random allocations, for one round. Neighbours are always different ones.
  std::vector<CUdeviceptr> Pointers(size_t count, unsigned seed) const {
    std::mt19937 random(seed);
    std::vector<CUdeviceptr> chosen = buffers_;
    std::ranges::shuffle(chosen, random);
    std::vector<CUdeviceptr> pointers(3 * kCallsPerRound);
    for (size_t i = 0; i < pointers.size(); ++i) pointers[i] = chosen[i % count] + 256;
    return pointers;
  }

  void Launches(const Api& api, const std::vector<CUdeviceptr>& pointers, CUstream stream) const {
    for (size_t i = 0; i < pointers.size(); i += 3) {
      CUdeviceptr a = pointers[i];
      CUdeviceptr b = pointers[i + 1];
      CUdeviceptr sum = pointers[i + 2];
      int count = 32;
      void* arguments[] = {&a, &b, &sum, &count};
      Require(api.launch(kernel_, 1, 1, 1, count, 1, 1, 0, stream, arguments, nullptr));
    }
  }

  void Copies(const Api& api, const std::vector<CUdeviceptr>& pointers, CUstream stream) const {
    for (size_t i = 0; i < pointers.size(); i += 3) {
      Require(api.copy(pointers[i], pointers[i + 1], 1024, stream));
    }
  }

  // The slowest thread's added nanoseconds for a call.
  double Added(Round round, size_t buffers_in_use, unsigned threads) const {
    const Api bare = BareApi();
    std::barrier together(threads);
    std::vector<double> added(threads);
    std::vector<std::jthread> workers;
    workers.reserve(threads);
    for (unsigned index = 0; index < threads; ++index) {
      workers.emplace_back([&, index] {
        Require(cuCtxSetCurrent(context_));
        CUstream stream = nullptr;
        Require(cuStreamCreate(&stream, 0));
        const std::vector<CUdeviceptr> pointers = Pointers(buffers_in_use, index);
        const auto time = [&](const Api& api) {
          together.arrive_and_wait();
          return Nanoseconds([&] { (this->*round)(api, pointers, stream); });
        };
        added[index] = MedianOf(kRounds, [&] { return time(Api{}) - time(bare); }) / kCallsPerRound;
      });
    }
    workers.clear();
    return std::ranges::max(added);
  }

  // The nanoseconds that querying an event, allocating in a stream and freeing take together.
  double QueryAndAllocate() const {
    CUevent event = nullptr;
    Require(cuEventCreate(&event, 0));
    const auto round = [&] {
      for (size_t i = 0; i < kCallsPerRound; ++i) UseOnce(event, stream_);
    };
    return MedianOf(kRounds, [&] { return Nanoseconds(round); }) / kCallsPerRound;
  }

  // Has `count` threads use CUDA, all alive at once, and then exit.
  void ComeAndGo(int count) const {
    std::latch all_alive(count);
    std::vector<std::jthread> threads(count);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        Require(cuCtxSetCurrent(context_));
        CUevent event = nullptr;
        Require(cuEventCreate(&event, 0));
        UseOnce(event, stream_);
        Require(cuEventDestroy(event));
        all_alive.arrive_and_wait();
      });
    }
  }

  // Launches, copies, and allocations, streams and events that come and go.
  void Churn(size_t calls, const std::vector<CUdeviceptr>& pointers) const {
    constexpr size_t kCallsPerTurn = 11;
    for (size_t made = 0; made < calls; made += 4 * kCallsPerRound) {
      Launches({}, pointers, stream_);
      Copies({}, pointers, stream_);
      constexpr size_t kTurns = 2 * kCallsPerRound / kCallsPerTurn;
      for (size_t i = 0; i < kTurns; ++i) ForkAndJoin(pointers[i], pointers[i + 1]);
      for (size_t i = 0; i < kTurns; ++i) {
        CUdeviceptr buffer = 0;
        Require(cuMemAlloc(&buffer, 1 + i));
        Require(cuMemFree(buffer));
      }
    }
  }

 private:
  static void UseOnce(CUevent event, CUstream stream) {
    CUdeviceptr buffer = 0;
    Require(cuEventQuery(event));
    Require(cuMemAllocAsync(&buffer, kAllocationBytes, stream));
    Require(cuMemFreeAsync(buffer, stream));
  }

  void ForkAndJoin(CUdeviceptr dst, CUdeviceptr src) const {
    CUstream side = nullptr;
    CUevent event = nullptr;
    Require(cuStreamCreate(&side, 0));
    Require(cuEventCreate(&event, 0));
    Require(cuEventRecord(event, stream_));
    Require(cuStreamWaitEvent(side, event, 0));
    Require(cuMemcpyDtoDAsync(dst, src, 1024, side));
    Require(cuEventRecord(event, side));
    Require(cuStreamWaitEvent(stream_, event, 0));
    Require(cuEventDestroy(event));
    Require(cuStreamDestroy(side));
  }

  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
  CUfunction kernel_ = nullptr;
  std::vector<CUdeviceptr> buffers_ = std::vector<CUdeviceptr>(kLiveAllocations);
};

double StartUpNanoseconds(std::string preload) {
  char name[] = "true";
  char* arguments[] = {name, nullptr};
  char* environment[] = {preload.data(), nullptr};
  return Nanoseconds([&] {
    pid_t child = 0;
    if (posix_spawnp(&child, name, nullptr, nullptr, arguments, environment) != 0) std::exit(1);
    waitpid(child, nullptr, 0);
  });
}

}  // namespace

int main() {
  const char* library = std::getenv("LD_PRELOAD");
  if (library == nullptr) {
    std::fprintf(stderr, "Run this through overhead.sh, which preloads cuvet.\n");
    return 2;
  }
  std::printf("start-up of a process without CUDA: %+.2f ms\n",
              MedianOf(201, [&] {
                return StartUpNanoseconds(std::string("LD_PRELOAD=") + library) -
                       StartUpNanoseconds("LD_PRELOAD=");
              }) / 1e6);

  Workload workload;
  const double bare_bytes = workload.Allocate(BareApi());
  std::printf("memory for each live allocation: %+.0f bytes\n", workload.Allocate({}) - bare_bytes);

  // Half of the processors, as two that share a core slow each other whatever they run.
  const unsigned most_threads = std::max(2U, std::thread::hardware_concurrency() / 2);
  for (const size_t in_use : {size_t{99}, kLiveAllocations}) {
    for (const unsigned threads : {1U, most_threads}) {
      std::printf("%6zu of %zu allocations in use, %u thread(s): launch %+.0f ns, copy %+.0f ns\n",
                  in_use, kLiveAllocations, threads,
                  workload.Added(&Workload::Launches, in_use, threads),
                  workload.Added(&Workload::Copies, in_use, threads));
    }
  }

  const double alone = workload.QueryAndAllocate();
  workload.ComeAndGo(500);
  std::printf("a query, an allocation and a free after 500 threads have exited: %.2fx as long\n",
              workload.QueryAndAllocate() / alone);

  const std::vector<CUdeviceptr> pointers = workload.Pointers(kLiveAllocations, 0);
  workload.Churn(1'000'000, pointers);
  const double warm = ResidentBytes();
  workload.Churn(10'000'000, pointers);
  std::printf("memory over 10,000,000 more calls: %+.0f KiB\n", (ResidentBytes() - warm) / 1024);
}
