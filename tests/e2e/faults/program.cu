// Takes the steps that its arguments name, and prints the result of each that has one. The launch
// that is to fault prints "culprit KERNEL LINE" on stderr.
#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cassert>
#include <fstream>
#include <string_view>
#include <thread>
#include <vector>

#include "tests/e2e/faults/common.h"
#include "tests/e2e/programs/small_stack.h"

__global__ void Load(const int* in, long offset, int* out) { out[threadIdx.x] = in[offset]; }
__global__ void Store(int* out, long offset) { out[offset + threadIdx.x] = 1; }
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
// Holds its stream up for about 50 ms, so that all later steps are queued before any of them runs.
__global__ void Delay() {
  for (const long start = clock64(); clock64() - start < 100'000'000;) {
  }
}

namespace {

#define CULPRIT(kernel, ...) (Announce(#kernel, __LINE__), kernel __VA_ARGS__)

constexpr int kUntouched = 7;

int* good = nullptr;
int* pinned = nullptr;
cudaStream_t stream = nullptr;
std::atomic<int> callback_status = -1;

void Correct(cudaStream_t on) { Store<<<1, 1, 0, on>>>(good, 0); }

// Loading a kernel may wait for the GPU, so each is launched once now.
void Start() {
  good = Buffer();
  stream = NewStream();
  cudaMallocHost(&pinned, 2 * sizeof(int));
  pinned[0] = pinned[1] = kUntouched;
  Correct(stream);
  Load<<<1, 1, 0, stream>>>(good, 0, good);
  cudaStreamSynchronize(stream);
}

void AmongOthers() {
  Load<<<1, 32, 0, stream>>>(good, 0, good);
  CULPRIT(Load, <<<2, 64, 0, stream>>>(nullptr, 5, good));
  Load<<<1, 32, 0, stream>>>(good, 1, good);
}

void AssertInWarps() {
  Store<<<1, 128, 0, stream>>>(good, 0);
  CULPRIT(Assert, <<<1, 100, 0, stream>>>(1));
  Load<<<1, 128, 0, stream>>>(good, 0, good);
}

cudaGraphExec_t Capture(void (*work)()) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  work();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  return executable;
}

void ReplayAmongLaunches(void (*work)()) {
  const cudaGraphExec_t executable = Capture(work);
  Delay<<<1, 1, 0, stream>>>();
  fprintf(stderr, "replay graph %d\n", __LINE__ + 1);
  cudaGraphLaunch(executable, stream);
  Correct(stream);
}

void WaitForEventOf(cudaStream_t source, cudaStream_t waiter) {
  cudaEvent_t event = nullptr;
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  cudaEventRecord(event, source);
  cudaStreamWaitEvent(waiter, event);
}

// The fault is on a branch of its own, after much other work.
void InBranch() {
  const cudaStream_t branch = NewStream();
  for (int i = 0; i < 500; ++i) Correct(stream);
  WaitForEventOf(stream, branch);
  Correct(stream);
  CULPRIT(Assert, <<<1, 1, 0, branch>>>(1));
  WaitForEventOf(branch, stream);
}

// Every kind of work that may follow a launch, none of which must seem to have started.
void FollowWithEverything() {
  cudaEvent_t timed = nullptr;
  cudaEventCreate(&timed);
  const cudaStream_t other = NewStream();
  WaitForEventOf(stream, other);
  Correct(other);
  cudaMemcpyAsync(pinned, good, sizeof(int), cudaMemcpyDeviceToHost, stream);
  cudaEventRecord(timed, stream);
  cudaMemsetAsync(good, 0, 64, stream);
  cudaMemcpyAsync(good + 32, good, 64, cudaMemcpyDeviceToDevice, stream);
  cuLaunchHostFunc(stream, [](void*) {}, nullptr);
  Correct(stream);
}

void QueueWorkBehind() {
  Store<<<1, 1, 0, stream>>>(pinned, 0);
  cudaMemcpyAsync(pinned + 1, good, sizeof(int), cudaMemcpyDeviceToHost, stream);
  // The fake lacks this function.
  if (void* add = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuStreamAddCallback")) {
    reinterpret_cast<decltype(&cuStreamAddCallback)>(add)(
        stream, [](CUstream, CUresult status, void*) { callback_status = status; }, nullptr, 0);
  }
}

// The second launch may start while the first is still running.
void Overlapping() {
  CULPRIT(Load, <<<1, 1, 0, stream>>>(nullptr, 0, good));
  cudaLaunchAttribute overlap = {cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {1, 1, 0, stream, &overlap, 1};
  cudaLaunchKernelEx(&config, Store, good, 0L);
}

// Has twelve streams take turns, which is more than there are channels.
void Crowd() {
  std::vector<cudaStream_t> streams(12);
  std::ranges::generate(streams, [] { return NewStream(); });
  for (int round = 0; round < 3; ++round) {
    std::ranges::for_each(streams, Correct);
    Correct(stream);
  }
  for (const cudaStream_t each : streams) WaitForEventOf(each, stream);
}

// More launches than the history holds.
void Outlast(cudaStream_t on) {
  for (int i = 0; i < 30'000; ++i) Correct(on);
}

void* FindPastCuvet(const char* name) {
  const auto look_up =
      reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
  return look_up(dlopen("libcuda.so.1", RTLD_NOW), name);
}

// Stands for the calls that make a context and that cuvet does not follow, such as cuGLCtxCreate.
void MakeUnseenContext() {
  void* create = FindPastCuvet("cuCtxCreate_v2");
  CUcontext context = nullptr;
  reinterpret_cast<CUresult (*)(CUcontext*, unsigned, CUdevice)>(create)(&context, 0, 0);
}

// As a library does that binds past cuvet.
void ResetUnseen() {
  reinterpret_cast<CUresult (*)(CUdevice)>(FindPastCuvet("cuDevicePrimaryCtxReset_v2"))(0);
  CUcontext context = nullptr;
  cuDevicePrimaryCtxRetain(&context, 0);
}

void* ReturnWhenCancelled(void* status) {
  pthread_cancel(pthread_self());
  *static_cast<int*>(status) = cudaStreamSynchronize(stream);
  return nullptr;
}

int WaitWhileCancelled() {
  int status = -1;
  pthread_t thread;
  pthread_create(&thread, nullptr, ReturnWhenCancelled, &status);
  pthread_join(thread, nullptr);
  return status;
}

CUgreenCtx NewGreenContext() {
  CUdevResource all;
  CUdevResource part;
  unsigned groups = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM);
  cuDevSmResourceSplitByCount(&part, &groups, &all, nullptr, 0, 8);
  cuDevResourceGenerateDesc(&description, &part, 1);
  cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  return green;
}

void UseGreenStream(CUgreenCtx green) {
  cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0);
}

CUgreenCtx other_green = nullptr;

void UseOtherGreen() {
  UseGreenStream(other_green = NewGreenContext());
  Correct(stream);
}

int WaitForOtherGreen() {
  CUcontext context = nullptr;
  cuCtxFromGreenCtx(&context, other_green);
  return cuCtxSynchronize_v2(context);
}

// Returns how many got the error, and only after the finding was in the log.
int WaitInThreads() {
  std::vector<int> results(8);
  std::vector<std::thread> threads;
  for (int& result : results) {
    threads.emplace_back([&result] {
      const bool has_failed = cudaStreamSynchronize(stream) == cudaErrorIllegalAddress;
      std::ifstream log(getenv("LOG"));
      const std::string text(std::istreambuf_iterator<char>(log), {});
      result = has_failed && text.find("kernel-fault") != std::string::npos;
    });
  }
  for (std::thread& thread : threads) thread.join();
  return static_cast<int>(std::count(results.begin(), results.end(), 1));
}

int WaitForEvent() {
  cudaEvent_t event = nullptr;
  if (const int error = cudaEventCreateWithFlags(&event, cudaEventDisableTiming)) return error;
  cudaEventRecord(event, stream);
  return cudaEventSynchronize(event);
}

int WaitThroughEvent() {
  const cudaStream_t other = NewStream();
  Correct(NewStream());
  Load<<<1, 1, 0, stream>>>(good, 0, good);
  CULPRIT(Sleep, <<<1, 1, 0, stream>>>());
  Load<<<1, 1, 0, stream>>>(good, 0, good);
  WaitForEventOf(stream, other);
  return cudaStreamSynchronize(other);
}

int Download() {
  int value = kUntouched;
  const cudaError_t status = cudaMemcpy(&value, good, sizeof(value), cudaMemcpyDeviceToHost);
  return status != cudaSuccess && value != kUntouched ? -1 : status;
}

CUcontext CurrentContext() {
  CUcontext context = nullptr;
  cuCtxGetCurrent(&context);
  return context;
}

constexpr struct {
  std::string_view name;
  void (*take)();
} kLaunchSteps[] = {
    {"start", Start},
    {"correct", [] { Correct(stream); }},
    {"delay", [] { Delay<<<1, 1, 0, stream>>>(); }},
    {"among_others", AmongOthers},
    {"among_others_in_thread", [] { std::thread(AmongOthers).join(); }},
    {"correct_in_thread", [] { std::thread(Correct, stream).join(); }},
    {"in_graph", [] { ReplayAmongLaunches(AmongOthers); }},
    {"assert_in_graph", [] { ReplayAmongLaunches(AssertInWarps); }},
    {"assert_in_branch", [] { ReplayAmongLaunches(InBranch); }},
    {"before_graph",
     [] {
       const cudaGraphExec_t executable = Capture([] { Correct(stream); });
       CULPRIT(Store, <<<1, 1, 0, stream>>>(nullptr, 0));
       cudaGraphLaunch(executable, stream);
     }},
    {"load", [] { CULPRIT(Load, <<<1, 1, 0, stream>>>(nullptr, 0, good)); }},
    {"store", [] { CULPRIT(Store, <<<1, 1, 0, stream>>>(nullptr, 0)); }},
    {"misaligned",
     [] {
       int* odd = reinterpret_cast<int*>(reinterpret_cast<char*>(good) + 1);
       CULPRIT(Store, <<<1, 1, 0, stream>>>(odd, 0));
     }},
    {"assert", [] { CULPRIT(Assert, <<<1, 1, 0, stream>>>(1)); }},
    {"assert_in_warps", AssertInWarps},
    {"trap", [] { CULPRIT(Trap, <<<1, 1, 0, stream>>>()); }},
    {"shared", [] { CULPRIT(LoadShared, <<<1, 1, 0, stream>>>(1 << 20, good)); }},
    {"overflow",
     [] { CULPRIT(LoadByte, <<<1, 1, 0, stream>>>(Buffer<char>(3UL << 30), 2100, good)); }},
    {"overlapping", Overlapping},
    {"followers", FollowWithEverything},
    {"fill", [] { cudaMemsetAsync(good, 0, 64, stream); }},
    {"behind", QueueWorkBehind},
    {"crowd", Crowd},
    {"outlast", [] { Outlast(stream); }},
    {"outlast_elsewhere", [] { Outlast(NewStream()); }},
    {"unseen_context", MakeUnseenContext},
    {"reset_unseen", ResetUnseen},
    {"own_context",
     [] {
       CUcontext context = nullptr;
       cuInit(0);
       cuCtxCreate(&context, nullptr, 0, 0);
     }},
    {"green", [] { UseGreenStream(NewGreenContext()); }},
    {"other_green", UseOtherGreen},
    {"next_device", [] { cudaSetDevice(1); }},
    {"first_device", [] { cudaSetDevice(0); }},
    {"default_stream", [] { stream = nullptr; }},
    {"per_thread_stream", [] { stream = cudaStreamPerThread; }},
    {"blocking_stream", [] { stream = NewStream(cudaStreamDefault); }},
    {"other_stream", [] { stream = NewStream(); }},
    {"nap", [] { usleep(200'000); }},
    {"exit_3", [] { exit(3); }},
    {"exit_now", [] { _exit(0); }},
    {"quick_exit", [] { quick_exit(0); }},
};

constexpr struct {
  std::string_view name;
  int (*take)();
} kCallSteps[] = {
    {"wait", []() -> int { return cudaDeviceSynchronize(); }},
    {"wait_stream", []() -> int { return cudaStreamSynchronize(stream); }},
    {"wait_event", WaitForEvent},
    {"wait_on_small_stack",
     [] { return OnSmallStack([]() -> int { return cudaStreamSynchronize(stream); }); }},
    {"wait_cancelled", WaitWhileCancelled},
    {"wait_threads", WaitInThreads},
    {"wait_through_event", WaitThroughEvent},
    {"wait_other_green", WaitForOtherGreen},
    {"destroy_other_green", []() -> int { return cuGreenCtxDestroy(other_green); }},
    {"query", []() -> int { return cudaStreamQuery(stream); }},
    {"download", Download},
    {"free", []() -> int { return cudaFree(good); }},
    {"last_error", []() -> int { return cudaGetLastError(); }},
    {"kernel_ran", []() -> int { return pinned[0] != kUntouched; }},
    {"copy_ran", []() -> int { return pinned[1] != kUntouched; }},
    {"callback", []() -> int { return callback_status; }},
    {"reset", []() -> int { return cudaDeviceReset(); }},
    {"destroy", []() -> int { return cuCtxDestroy(CurrentContext()); }},
    {"release", []() -> int { return cuDevicePrimaryCtxRelease(0); }},
    {"retain",
     []() -> int {
       CUcontext context = nullptr;
       return cuDevicePrimaryCtxRetain(&context, 0);
     }},
    {"attach",
     []() -> int {
       CUcontext context = nullptr;
       return cuCtxAttach(&context, 0);
     }},
    {"detach", []() -> int { return cuCtxDetach(CurrentContext()); }},
};

}  // namespace

int main(int argc, char** argv) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  for (int i = 1; i < argc; ++i) {
    bool is_known = false;
    for (const auto& step : kLaunchSteps) {
      if (step.name == argv[i]) is_known = true, step.take();
    }
    for (const auto& step : kCallSteps) {
      if (step.name == argv[i]) is_known = true, printf("%s=%d\n", argv[i], step.take());
    }
    if (!is_known) abort();
  }
}
