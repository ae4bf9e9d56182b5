// guard=1: overruns that CUDA lets pass, and guarded memory in the place of the driver's own.
#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

constexpr char kOverrun[] = "guard-overrun";
constexpr char kGuard[] = "guard=1";
constexpr char kPastBudget[] = "guard=1:guard_budget=1";
constexpr char kCanariesOnly[] = "guard=1:guard_pages=0";
constexpr int kInts = 1000;

__global__ void StoreAt(int* data, int index) { data[index] = 7; }
__global__ void LoadFrom(const int* data, int* out) { *out = *data; }

__global__ void StoreAtBoth(int* first, int* last, const int* value) { *first = *last = *value; }

static int* Ints(int count = kInts) { return reinterpret_cast<int*>(Device(count * sizeof(int))); }

// A store that cuvet does not judge.
static void Poke(int* place, cudaStream_t stream = nullptr) {
  OK(cuStreamWriteValue32(stream, Ptr(place), 7, 0));
}

// The fake's kernels compute nothing.
static void StandInForKernel(int* place, cudaStream_t stream = nullptr) {
  if (!OnRealGpu()) Poke(place, stream);
}

// A kernel's first launches are told apart from their neighbours.
static void LaunchUntilUnwatched(int* data) {
  for (int i = 0; i < 12; ++i) OK_LAUNCH(StoreAt<<<1, 1>>>(data, 0));
}

MISTAKE(StoreOnePastEnd, .error = kOverrun,
        .says = {"StoreAt", "4 bytes past the end of argument 1", "element 1,000"},
        .options = kGuard) {
  int* data = Ints();
  const int index = fixed ? kInts - 1 : kInts;
  OK_LAUNCH(StoreAt<<<1, 1>>>(data, 0));
  OK(cudaDeviceSynchronize());
  BUG_LAUNCH(StoreAt<<<1, 1>>>(data, index));
  StandInForKernel(data + index);
  OK_LAUNCH(LoadFrom<<<1, 1>>>(data, Ints()));
  OK(cudaMemcpy(Pageable(4), data, 4, kDownload));
  OK(cudaFree(data));
}

MISTAKE(StoreBeforeStartThenFree, .error = kOverrun, .says = {"8 bytes before the start"},
        .options = kGuard) {
  int* data = Ints();
  const int index = fixed ? 0 : -2;
  BUG_LAUNCH(StoreAt<<<1, 1>>>(data, index));
  StandInForKernel(data + index);
  OK(cudaFree(data));
}

MISTAKE(StorePastPaddedEnd, .error = kOverrun, .says = {"4 bytes past the end"},
        .options = kPastBudget) {
  int* data = Ints(1024);
  const int index = fixed ? 1023 : 1024;
  BUG_LAUNCH(StoreAt<<<1, 1>>>(data, index));
  StandInForKernel(data + index);
  OK(cudaDeviceReset());
}

MISTAKE(StorePastEndInGraph, .error = kOverrun, .says = {"gave a graph .*StoreAt"},
        .options = kCanariesOnly) {
  int* data = Ints();
  const int index = fixed ? kInts - 1 : kInts;
  const cudaStream_t stream = CapturingStream();
  BUG_LAUNCH(StoreAt<<<1, 1, 0, stream>>>(data, index));
  OK(cudaGraphLaunch(EndCapture(stream), stream));
  StandInForKernel(data + index, stream);
  OK(cudaStreamSynchronize(stream));
}

MISTAKE(StoreIntoNeighboursPadding, .error = kOverrun, .says = {"4 bytes before the start"},
        .options = kCanariesOnly) {
  const int* neighbour = Ints(64);
  int* data = Ints(64);
  SkipUnless(data == neighbour + 128);
  const int index = fixed ? 0 : -1;
  BUG_LAUNCH(StoreAt<<<1, 1>>>(data, index));
  StandInForKernel(data + index);
  OK(cudaDeviceReset());
}

MISTAKE(StoreFarPastEnd, .error = "kernel-fault", .says = {"4,096 bytes past its allocation's end"},
        .options = kGuard, .fatal = true) {
  int* data = Ints(1024);
  BUG_LAUNCH(StoreAt<<<1, 1>>>(data + (fixed ? 0 : 2048), 0));
  TRY(cudaDeviceSynchronize());
}

MISTAKE(OverrunByOneOfTwo, .error = kOverrun, .says = {"something wrote", "LAUNCH_BLOCKING"},
        .options = kGuard) {
  int* data = Ints();
  const int index = fixed ? kInts - 1 : kInts;
  LaunchUntilUnwatched(data);
  OK_LAUNCH(StoreAt<<<1, 1>>>(data, index));
  StandInForKernel(data + index);
  BUG(cudaFree(data));
}

MISTAKE(OverrunBetweenTwoWriters, .error = kOverrun, .says = {"launched .*StoreAt,"},
        .options = kGuard) {
  int* data = Ints();
  const int index = fixed ? kInts - 1 : kInts;
  OK_LAUNCH(LoadFrom<<<1, 1>>>(data, data));
  BUG_LAUNCH(StoreAt<<<1, 1>>>(data, index));
  StandInForKernel(data + index);
  OK_LAUNCH(LoadFrom<<<1, 1>>>(data, data));
  OK(cudaFree(data));
}

MISTAKE(OverrunByASuspect, .error = kOverrun, .says = {"launched .*StoreAt,"},
        .foretold_by = kOverrun, .options = kGuard) {
  int* data = Ints();
  const int index = fixed ? kInts - 1 : kInts;
  for (int round = 0; round < 2; ++round) {
    LaunchUntilUnwatched(data);
    BUG_LAUNCH(StoreAt<<<1, 1>>>(data, index));
    StandInForKernel(data + index);
    OK(cudaDeviceSynchronize());
  }
}

MISTAKE(OverrunBeforeFreeInStreamOrder, .error = kOverrun, .options = kGuard) {
  int* data = Ints();
  const int index = fixed ? kInts - 1 : kInts;
  const cudaStream_t stream = Stream();
  BUG_LAUNCH(StoreAt<<<1, 1, 0, stream>>>(data, index));
  StandInForKernel(data + index, stream);
  OK(cudaFreeAsync(data, stream));
  OK(cudaStreamSynchronize(stream));
}

MISTAKE(OverrunByNoLaunch, .error = kOverrun, .says = {"pointer in memory"}, .options = kGuard) {
  int* data = Ints();
  Poke(data + (fixed ? 0 : kInts));
  BUG(cudaFree(data));
}

MISTAKE(StoreOnFence, .error = "kernel-fault", .says = {"illegal memory access", "index out of"},
        .options = kGuard, .fatal = true) {
  int* data = Ints(1024);
  const int* value = Ints(2000);
  BUG_LAUNCH(StoreAtBoth<<<1, 1>>>(data, data + (fixed ? 1023 : 1024), value));
  TRY(cudaFree(data));
}

MISTAKE(StalePointerAfterNewAllocation, .error = "use-after-free", .options = kGuard) {
  char* stale = FreedUnless(fixed, Device(1000));
  VERIFY(Device(1000) != stale);
  BUG(cudaMemset(stale, 0, 1000));
}

MISTAKE(ShareFencedMemory, .note = "api-error", .says = {"guard_pages=0"}, .options = kGuard) {
  cudaIpcMemHandle_t handle;
  if (!fixed) BUG(cudaIpcGetMemHandle(&handle, Device(1000)));
}

// Only the fake opens a handle in the process that made it.
CORRECT(SharePaddedMemory, .options = kCanariesOnly) {
  char* memory = Device(1000);
  OK(cudaMemset(memory, 0, 1000));
  OK(cudaMemset(memory, 9, 1));
  cudaIpcMemHandle_t handle;
  OK(cudaIpcGetMemHandle(&handle, memory));
  if (OnRealGpu()) return;
  char first = 0;
  OK(cudaMemcpy(&first, OpenIpc(handle), 1, kDownload));
  VERIFY(first == 9);
}

static void AskAboutMemory() {
  char* memory = Device(1000);
  VERIFY(Ptr(memory) % 512 == 0);
  CUdeviceptr start = 0;
  size_t size = 0;
  OK(cuMemGetAddressRange(&start, &size, Ptr(memory + 999)));
  VERIFY(start == Ptr(memory) && size == 1000);

  CUcontext owner = nullptr;
  CUcontext current = nullptr;
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                      CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void* answers[] = {&(start = 0), &(size = 0)};
  OK(cuPointerGetAttributes(2, attributes, answers, Ptr(memory + 1)));
  OK(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_CONTEXT, Ptr(memory)));
  OK(cuCtxGetCurrent(&current));
  VERIFY(start == Ptr(memory) && size == 1000 && owner == current);

  const unsigned yes = 1;
  OK(cuPointerSetAttribute(&yes, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, Ptr(memory)));
  CUmemGenericAllocationHandle handle = 0;
  VERIFY(TRY(cuMemRetainAllocationHandle(&handle, memory)) != 0);
  OK(cudaFreeAsync(memory, Stream()));
}

CORRECT(ResetAfterFreeInStreamOrder, .options = kGuard) {
  OK(cudaFreeAsync(Device(1000), Stream()));
  OK(cudaDeviceReset());
  OK(cudaFree(Device(1000)));
}

CORRECT(FreeInAPeersStreamThenReset, .options = kGuard, .machine = "DEVICES=2") {
  char* memory = Device(1000);
  OK(cudaSetDevice(1));
  OK(cudaFreeAsync(memory, Stream()));
  OK(cudaDeviceReset());
  OK(cudaSetDevice(0));
  OK(cudaFree(Device(1000)));
}

CORRECT(AskAboutFencedMemory, .options = kGuard) { AskAboutMemory(); }
CORRECT(AskAboutPaddedMemory, .options = kPastBudget) { AskAboutMemory(); }

CORRECT(FreeBesideRelaxedCapture, .options = kGuard) {
  int* kept = Ints();
  char* freed = Device(1000);
  const cudaStream_t stream = Stream();
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  OK(cudaFree(freed));
  OK(cudaFree(Device(1000)));
  OK_LAUNCH(StoreAt<<<1, 1, 0, stream>>>(kept, 0));
  OK(cudaGraphLaunch(EndCapture(stream), stream));
}

CORRECT(PeerAccessBeforeAndAfter, .options = kGuard, .machine = "DEVICES=2") {
  int* before = Ints();
  OK(cudaSetDevice(1));
  OK(cudaDeviceEnablePeerAccess(0, 0));
  OK(cudaSetDevice(0));
  int* after = Ints();
  OK(cudaSetDevice(1));
  OK_LAUNCH(LoadFrom<<<1, 1>>>(before, after));
  OK(cudaDeviceSynchronize());
  OK(cudaDeviceReset());
  OK(cudaSetDevice(0));
  OK(cudaFree(before));
}

CORRECT(FillSmallDeviceTwice, .options = kGuard, .machine = "MEMORY_MIB=64") {
  for (int round = 0; round < 2; ++round) {
    Device(40 << 20);
    for (int i = 0; i < 5; ++i) Device(1000);
    OK(cudaDeviceReset());
  }
}

static void RepointCopy(char* from, char* to) {
  CUcontext context = nullptr;
  CUgraph graph = nullptr;
  CUgraphNode node = nullptr;
  CUgraphExec executable = nullptr;
  CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                        .srcHost = Pinned(64),
                        .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                        .dstDevice = Ptr(from),
                        .WidthInBytes = 64,
                        .Height = 1,
                        .Depth = 1};
  OK(cuCtxGetCurrent(&context));
  OK(cuGraphCreate(&graph, 0));
  OK(cuGraphAddMemcpyNode(&node, graph, nullptr, 0, &copy, context));
  OK(cuGraphInstantiate(&executable, graph, 0));
  copy.dstDevice = Ptr(to);
  OK(cuGraphExecMemcpyNodeSetParams(executable, node, &copy, context));
  OK(cuGraphLaunch(executable, Stream()));
}

CORRECT(RepointCopyBetweenAllSorts, .options = kPastBudget) {
  char* fenced = Device(3 << 20);
  char* padded = Device(1000);
  char* bare = Device(1 << 20);
  const cudaStream_t stream = Stream();
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  char* during_capture = Device(1000);
  EndCapture(stream);
  for (char* other : {padded, bare, during_capture}) {
    RepointCopy(fenced, other);
    RepointCopy(other, fenced);
  }
}

MISTAKE(FillOfFreedPaddedMemory, .error = "use-after-free", .options = kPastBudget) {
  Device(1000);
  char* stale = FreedUnless(fixed, Device(1000));
  VERIFY((BUG(cudaMemset(stale, 0, 1000)) == 0) == fixed);
}

MISTAKE(StorePastLargeAllocation, .error = kOverrun, .says = {"4,000 bytes past the end"},
        .options = kGuard) {
  constexpr int kCount = (1 << 20) + 1;
  int* data = Ints(kCount);
  VERIFY(Ptr(data) % kPage == 0);
  const int index = fixed ? kCount - 1 : kCount + 999;
  BUG_LAUNCH(StoreAt<<<1, 1>>>(data, index));
  StandInForKernel(data + index);
  OK(cudaFree(data));
}

__global__ void Linger() {
  for (int i = 0; i < 100; ++i) __nanosleep(1'000'000);
}

// The fake's work is always finished, so only a GPU shows the waits.
CORRECT(SyncMemopsMakesAFillWait, .options = kGuard) {
  char* memory = Device(1000);
  for (const unsigned wanted : {1, 0, 1}) {
    unsigned is_on = 7;
    OK(cuPointerSetAttribute(&wanted, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, Ptr(memory)));
    OK(cuPointerGetAttribute(&is_on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, Ptr(memory + 1)));
    VERIFY(is_on == wanted);
  }
  OK_LAUNCH(Linger<<<1, 1>>>());
  OK(cudaMemset(memory, 1, 1000));
  OK(cudaStreamQuery(nullptr));
}

CORRECT(SettingSyncMemopsWaitsForAFill, .options = kGuard) {
  char* memory = Device(1000);
  const unsigned yes = 1;
  OK_LAUNCH(Linger<<<1, 1>>>());
  OK(cudaMemset(memory, 1, 1000));
  OK(cuPointerSetAttribute(&yes, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, Ptr(memory)));
  OK(cudaStreamQuery(nullptr));
}

}  // namespace cuvet::scenarios
