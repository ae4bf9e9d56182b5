// Takes the steps that its arguments name, and prints the result of each that has one. The launch
// that is to fault prints "culprit KERNEL LINE" on stderr.
#include <cuda.h>
#include <cuda_runtime.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <random>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

__global__ void Load(const int* in, long offset, int* out) { out[threadIdx.x] = in[offset]; }
__global__ void Store(int* out, long offset) { out[offset + threadIdx.x] = 1; }
__global__ void Gather(const int* table, const long* index, int* out) {
  out[threadIdx.x] = table[*index];
}
__global__ void SetIndex(long* index, long value) { *index = value; }
__global__ void Count(int* counter, int* out) { *out = atomicAdd(counter, 1); }
__global__ void Assert(int value) { assert(value == 0); }
__global__ void Trap() { __trap(); }
__global__ void LoadShared(int index, int* out) {
  extern __shared__ int shared[];
  *out = shared[index];
}
__global__ void LoadByte(const char* in, int row, int* out) { *out = in[row * (1 << 20)]; }
__global__ void Sleep() {
  for (int i = 0; i < 2000; ++i) __nanosleep(1000000);
}

namespace {

constexpr long kWildOffset = 1L << 38;

#define CULPRIT(kernel, ...) (Announce(#kernel, __LINE__), kernel __VA_ARGS__)
void Announce(const char* kernel, int line) { fprintf(stderr, "culprit %s %d\n", kernel, line); }

template <typename T = int>
T* Buffer(size_t count = 256) {
  T* buffer = nullptr;
  if (cudaMalloc(&buffer, count * sizeof(T)) != cudaSuccess) exit(EXIT_FAILURE);
  return buffer;
}

cudaStream_t NewStream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

int* good = nullptr;
cudaStream_t stream = nullptr;

struct Lane {
  cudaStream_t stream = NewStream();
  int* data = Buffer();
  long* index = Buffer<long>();
  long* wild_index = Buffer<long>();
};

enum Fault {
  kNullLoad,
  kNullStore,
  kWildLoad,
  kWildIndex,
  kSpoiltIndex,
  kWildStore,
  kFaults,
  kNoFault
};

// One of twelve lines: four for each kernel.
void LaunchFrom(int place, const Lane& lane, Fault fault) {
  int* data = fault == kNullLoad || fault == kNullStore ? nullptr : lane.data;
  const long offset = fault == kWildLoad || fault == kWildStore ? kWildOffset : 0;
  const long* index = fault == kWildIndex ? lane.wild_index : lane.index;
  if (fault == kSpoiltIndex) SetIndex<<<1, 1, 0, lane.stream>>>(lane.index, kWildOffset);
#define AT(number, kernel, ...)                         \
  if (place == (number)) {                              \
    if (fault != kNoFault) Announce(#kernel, __LINE__); \
    kernel<<<1, 32, 0, lane.stream>>>(__VA_ARGS__);     \
  }
  AT(0, Load, data, offset, lane.data)
  AT(1, Load, data, offset, lane.data)
  AT(2, Load, data, offset, lane.data)
  AT(3, Load, data, offset, lane.data)
  AT(4, Store, data, offset)
  AT(5, Store, data, offset)
  AT(6, Store, data, offset)
  AT(7, Store, data, offset)
  AT(8, Gather, data, index, lane.data)
  AT(9, Gather, data, index, lane.data)
  AT(10, Gather, data, index, lane.data)
  AT(11, Gather, data, index, lane.data)
}

// One fault among 1,000 launches on four streams. The seed's remainder chooses its kind.
void Plant(unsigned seed) {
  constexpr int kLaunches = 1000;
  constexpr int kFirstPlace[kFaults] = {0, 4, 0, 8, 8, 4};
  const auto fault = static_cast<Fault>(seed % kFaults);
  const Lane lanes[4];
  for (const Lane& lane : lanes) {
    SetIndex<<<1, 1>>>(lane.index, 0);
    SetIndex<<<1, 1>>>(lane.wild_index, kWildOffset);
  }
  cudaDeviceSynchronize();
  std::mt19937 random(seed);
  const int faulty = static_cast<int>(random() % kLaunches);
  for (int i = 0; i < kLaunches; ++i) {
    const auto place =
        static_cast<int>(i == faulty ? kFirstPlace[fault] + random() % 4 : random() % 12);
    LaunchFrom(place, lanes[random() % 4], i == faulty ? fault : kNoFault);
  }
}

void AmongOthers() {
  Load<<<1, 32, 0, stream>>>(good, 0, good);
  CULPRIT(Load, <<<2, 64, 0, stream>>>(nullptr, 5, good));
  Load<<<1, 32, 0, stream>>>(good, 1, good);
}

// With a partial warp among whole ones, the driver mostly fails to write the dump.
void AssertInWarps() {
  Store<<<1, 128, 0, stream>>>(good, 0);
  CULPRIT(Assert, <<<1, 100, 0, stream>>>(1));
  Load<<<1, 128, 0, stream>>>(good, 0, good);
}

void InGraph() {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  AmongOthers();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, stream);
}

// Returns how many got the error, and only after the finding was in the log.
int WaitInThreads() {
  std::vector<int> results(8);
  std::vector<std::thread> threads;
  for (int& result : results) {
    threads.emplace_back([&result] {
      const bool has_failed = cudaStreamSynchronize(stream) == cudaErrorIllegalAddress;
      const char* log = getenv("LOG");
      result = has_failed && (log == nullptr || std::ifstream(log).peek() != EOF);
    });
  }
  for (std::thread& thread : threads) thread.join();
  return static_cast<int>(std::count(results.begin(), results.end(), 1));
}

int WaitForEvent() {
  cudaEvent_t event = nullptr;
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  cudaEventRecord(event, stream);
  return cudaEventSynchronize(event);
}

int WaitThroughEvent() {
  const cudaStream_t other = NewStream();
  const cudaStream_t unrelated = NewStream();
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  Store<<<1, 1, 0, unrelated>>>(good, 0);
  CULPRIT(Sleep, <<<1, 1, 0, stream>>>());
  cudaEventRecord(event, stream);
  cudaStreamWaitEvent(other, event);
  return cudaStreamSynchronize(other);
}

template <typename Value>
int SetDumps(CUcoredumpSettings setting, Value* value, size_t size = sizeof(Value)) {
  cuInit(0);
  return cuCoredumpSetAttributeGlobal(setting, value, &size);
}

int SwitchDumps(bool on) { return SetDumps(CU_COREDUMP_ENABLE_ON_EXCEPTION, &on); }

int NameDump(std::string path) { return SetDumps(CU_COREDUMP_FILE, path.data(), path.size() + 1); }

void Start() {
  good = Buffer();
  stream = NewStream();
}

constexpr struct {
  std::string_view name;
  void (*take)();
} kLaunchSteps[] = {
    {"start", Start},
    {"correct", [] { Store<<<1, 1, 0, stream>>>(good, 0); }},
    {"among_others", AmongOthers},
    {"in_graph", InGraph},
    {"store", [] { CULPRIT(Store, <<<1, 1, 0, stream>>>(nullptr, 0)); }},
    {"atomic", [] { CULPRIT(Count, <<<1, 1, 0, stream>>>(nullptr, good)); }},
    {"assert", [] { CULPRIT(Assert, <<<1, 1, 0, stream>>>(1)); }},
    {"assert_in_warps", AssertInWarps},
    {"trap", [] { CULPRIT(Trap, <<<1, 1, 0, stream>>>()); }},
    {"shared", [] { CULPRIT(LoadShared, <<<1, 1, 0, stream>>>(1 << 20, good)); }},
    {"overflow",
     [] { CULPRIT(LoadByte, <<<1, 1, 0, stream>>>(Buffer<char>(3UL << 30), 2100, good)); }},
    {"own_context",
     [] {
       CUcontext context = nullptr;
       cuInit(0);
       cuCtxCreate(&context, nullptr, 0, 0);
     }},
    {"next_device", [] { cudaSetDevice(1); }},
    {"first_device", [] { cudaSetDevice(0); }},
    {"default_stream", [] { stream = nullptr; }},
    {"exit_in_thread", [] { std::thread(exit, EXIT_SUCCESS).join(); }},
    {"release_in_thread", [] { std::thread(cuDevicePrimaryCtxRelease, 0).detach(); }},
    {"nap", [] { usleep(15000); }},
};

constexpr struct {
  std::string_view name;
  int (*take)();
} kCallSteps[] = {
    {"wait", []() -> int { return cudaDeviceSynchronize(); }},
    {"wait_stream", []() -> int { return cudaStreamSynchronize(stream); }},
    {"wait_event", WaitForEvent},
    {"wait_threads", WaitInThreads},
    {"wait_through_event", WaitThroughEvent},
    {"download",
     []() -> int {
       int value = 0;
       return cudaMemcpy(&value, good, sizeof(value), cudaMemcpyDeviceToHost);
     }},
    {"free", []() -> int { return cudaFree(good); }},
    {"last_error", []() -> int { return cudaGetLastError(); }},
    {"reset", []() -> int { return cudaDeviceReset(); }},
    {"destroy",
     []() -> int {
       CUcontext context = nullptr;
       cuCtxGetCurrent(&context);
       return cuCtxDestroy(context);
     }},
    {"release", []() -> int { return cuDevicePrimaryCtxRelease(0); }},
    {"retain",
     []() -> int {
       CUcontext context = nullptr;
       return cuDevicePrimaryCtxRetain(&context, 0);
     }},
    {"shows_progress", []() -> int { return getenv("CUDA_COREDUMP_SHOW_PROGRESS") != nullptr; }},
    {"dumps_off", [] { return SwitchDumps(false); }},
    {"own_file", [] { return NameDump(getenv("DUMP")); }},
    {"own_dumps", [] { return NameDump(getenv("DUMP")) + SwitchDumps(true); }},
};

}  // namespace

int main(int argc, char** argv) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  for (int i = 1; i < argc; ++i) {
    if (isdigit(*argv[i]) != 0) Plant(std::stoul(argv[i]));
    for (const auto& step : kLaunchSteps) {
      if (step.name == argv[i]) step.take();
    }
    for (const auto& step : kCallSteps) {
      if (step.name == argv[i]) printf("%s=%d\n", argv[i], step.take());
    }
  }
}
