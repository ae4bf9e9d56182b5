// Workloads of compare.py. For each line of input, prints the seconds that one of many back-to-back
// calls takes. A line may say "skip" or "check", to turn cuvet's work off or on first.
// Usage: calls WORKLOAD THREADS
#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

__global__ void Add(const float* a, const float* b, float* sum, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) sum[i] = a[i] + b[i];
}

namespace {

void Require(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

// What one thread works with.
struct Resources {
  static constexpr int kCount = 32;

  explicit Resources(bool has_own_stream) {
    for (float*& buffer : buffers) Require(cudaMalloc(&buffer, kCount * sizeof(float)));
    if (has_own_stream) Require(cudaStreamCreate(&stream));
    Require(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    Require(cudaEventRecord(event, stream));
    graph_of_1 = Capture(1);
    graph_of_100 = Capture(100);
  }

  void Launch(cudaStream_t on) const {
    Add<<<1, kCount, 0, on>>>(buffers[0], buffers[1], buffers[2], kCount);
  }

  cudaGraphExec_t Capture(int nodes) const {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    Require(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeThreadLocal));
    for (int i = 0; i < nodes; ++i) Launch(cudaStreamPerThread);
    Require(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    Require(cudaGraphInstantiate(&executable, graph));
    Require(cudaGraphDestroy(graph));
    return executable;
  }

  float* buffers[3] = {};
  cudaStream_t stream = nullptr;
  cudaEvent_t event = nullptr;
  cudaGraphExec_t graph_of_1 = nullptr;
  cudaGraphExec_t graph_of_100 = nullptr;
};

struct Workload {
  int calls;  // In a round, by all threads together.
  void (*call)(const Resources&);
};

void AllocateInStream(const Resources& own) {
  void* memory = nullptr;
  cudaMallocAsync(&memory, 4096, own.stream);
  cudaFreeAsync(memory, own.stream);
}

void Allocate(const Resources&) {
  void* memory = nullptr;
  cudaMalloc(&memory, 4096);
  cudaFree(memory);
}

void CreateEvent(const Resources&) {
  cudaEvent_t event = nullptr;
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  cudaEventDestroy(event);
}

const std::map<std::string, Workload> kWorkloads = {
    {"launches", {10000, [](const Resources& own) { own.Launch(own.stream); }}},
    {"graph_of_1",
     {10000, [](const Resources& own) { cudaGraphLaunch(own.graph_of_1, own.stream); }}},
    {"graph_of_100",
     {400, [](const Resources& own) { cudaGraphLaunch(own.graph_of_100, own.stream); }}},
    {"capture_100", {40, [](const Resources& own) { cudaGraphExecDestroy(own.Capture(100)); }}},
    {"malloc_async", {20000, AllocateInStream}},
    {"malloc", {4000, Allocate}},
    {"event_query", {100000, [](const Resources& own) { cudaEventQuery(own.event); }}},
    {"event_record", {50000, [](const Resources& own) { cudaEventRecord(own.event, own.stream); }}},
    {"event_create", {50000, CreateEvent}},
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 || kWorkloads.count(argv[1]) == 0 || std::atoi(argv[2]) < 1) {
    std::fputs("usage: calls WORKLOAD THREADS\n", stderr);
    return 2;
  }
  const Workload& workload = kWorkloads.at(argv[1]);
  const int thread_count = std::atoi(argv[2]);
  std::vector<Resources> resources;
  for (int i = 0; i < thread_count; ++i) resources.emplace_back(thread_count > 1);

  const auto skip = reinterpret_cast<void (*)(bool)>(dlsym(RTLD_DEFAULT, "CuvetSkipThisThread"));
  for (char line[16]; std::fgets(line, sizeof(line), stdin) != nullptr;) {
    const auto work = [&](const Resources& own) {
      if (line[0] != '\n') skip(line[0] == 's');
      for (int i = 0; i < workload.calls / thread_count; ++i) workload.call(own);
      Require(cudaGetLastError());
    };
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::thread> others;
    for (int i = 1; i < thread_count; ++i) others.emplace_back(work, std::cref(resources[i]));
    work(resources[0]);
    for (std::thread& other : others) other.join();
    Require(cudaDeviceSynchronize());
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    std::printf("%g\n", took.count() / workload.calls);
    std::fflush(stdout);
  }
}
