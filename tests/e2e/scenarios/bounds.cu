// Accesses inside kernels. On the fake CUDA, an interpreter runs these kernels.
#include <cstdint>

#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"
#include "tests/e2e/scenarios/torch_cache.h"

namespace cuvet::scenarios {

constexpr char kOutside[] = "kernel-out-of-bounds";
constexpr char kBounds[] = "bounds=1";

struct IntsView {
  int64_t first;
  int* data;
};

__device__ int bounded_table[8];

__global__ void NumberFrom(int* data, int first) {
  data[first + static_cast<int>(threadIdx.x)] = threadIdx.x + 1;
}
__global__ void NumberView(IntsView view) { view.data[view.first + threadIdx.x] = 1; }
__global__ void CountAt(const int* places, int* counts) {
  atomicAdd(counts + places[threadIdx.x], 1);
}
__global__ void ReadAt(int* out, const int* in, int64_t index) { *out = in[index]; }
__global__ void ReadAtStored(int* out, const int* in, const int64_t* index) { *out = in[*index]; }
__global__ void ReadVector(int* out, const int4* in) {
  const int4 vector = *in;
  *out = (vector.x + vector.y) ^ (vector.z + vector.w);
}
__global__ void SwapEnds(int* begin, int* end) { *begin = end[-1]; }
__global__ void SetInTable(int index) { bounded_table[index] = 1; }
__global__ void SetThroughPointer(int** pointer) { **pointer = 1; }
__global__ void ThroughTile(int* out, int index) {
  __shared__ int tile[32];
  tile[threadIdx.x] = 1;
  __syncthreads();
  *out = tile[index];
}
__global__ void ThroughDynamicTile(int* out) {
  extern __shared__ int dynamic_tile[];
  dynamic_tile[threadIdx.x % 32] = 1;
  __syncthreads();
  *out = dynamic_tile[0];
}

static int* Ints(size_t count) { return reinterpret_cast<int*>(Device(count * sizeof(int))); }

static int* IntTensor(char* address, int64_t count) {
  return reinterpret_cast<int*>(MakeTensor(address, count * 4));
}

static int ValueAt(const int* place) {
  int value = 0;
  OK(cudaMemcpy(&value, place, sizeof(value), kDownload));
  return value;
}

MISTAKE(KernelWritesOnePastTheEnd, .error = kOutside,
        .says = {"NumberFrom, whose write reaches 4 bytes past the end of argument 1",
                 "thread .100, 0, 0. of block .0, 0, 0. writes 4 bytes at offset 400",
                 "an allocation of 400 bytes, at bounds.cu:[0-9]+"},
        .options = kBounds) {
  int* data = Ints(100);
  BUG_LAUNCH(NumberFrom<<<1, fixed ? 100 : 101>>>(data, 0));
  VERIFY(ValueAt(data + 99) == 100);
}

MISTAKE(KernelWritesIntoTheNextTensor, .error = kOutside, .says = {"a tensor of at most 512 bytes"},
        .options = kBounds) {
  char* block = Device(kGranule);
  int* tensor = IntTensor(block + 512, 128);
  int* next = IntTensor(block + 1024, 128);
  OK(cudaMemset(next, 0, 512));
  BUG_LAUNCH(NumberFrom<<<1, 128>>>(tensor, fixed ? 0 : 1));
  VERIFY(ValueAt(next) == (fixed ? 0 : 128));
}

MISTAKE(OverrunOfABlockWithTensors, .error = kOutside, .says = {"an allocation of 4,000 bytes"},
        .options = kBounds) {
  int* block = IntTensor(Device(4000), 128);
  BUG_LAUNCH(NumberFrom<<<1, 1>>>(block + 500, fixed ? 499 : 500));
  OK(cudaDeviceSynchronize());
}

MISTAKE(BadWriteIsSkippedOnRequest, .error = kOutside, .options = "bounds=1:on_error=block") {
  char* block = Device(kGranule);
  int* tensor = IntTensor(block, 128);
  int* next = IntTensor(block + 512, 128);
  OK(cudaMemset(next, 0, 512));
  BUG_LAUNCH(NumberFrom<<<1, 128>>>(tensor, fixed ? 0 : 1));
  VERIFY(ValueAt(next) == 0);
}

MISTAKE(KernelReadsBeforeATensor, .error = kOutside,
        .says = {"read begins 8 bytes before the start of argument 2"}, .options = "strict=1") {
  int* tensor = IntTensor(Device(kGranule) + 512, 128);
  BUG_LAUNCH(ReadAt<<<1, 1>>>(Ints(1), tensor, fixed ? 0 : -2));
  OK(cudaDeviceSynchronize());
}

MISTAKE(KernelWritesIntoThePreviousTensor, .warning = kOutside, .says = {"meant for that one"},
        .options = kBounds) {
  char* block = Device(kGranule);
  IntTensor(block, 128);
  BUG_LAUNCH(NumberFrom<<<1, 1>>>(IntTensor(block + 512, 128), fixed ? 0 : -1));
  OK(cudaDeviceSynchronize());
}

MISTAKE(AtomicPastPoolMemory, .error = kOutside,
        .says = {"atomic update reaches 4 bytes past the end of argument 2", ", at bounds.cu:"},
        .options = kBounds) {
  const cudaStream_t stream = Stream();
  auto* places = reinterpret_cast<int*>(Managed(8));
  places[0] = 0;
  places[1] = fixed ? 99 : 100;
  BUG_LAUNCH(CountAt<<<1, 2, 0, stream>>>(places, reinterpret_cast<int*>(Pooled(400, stream))));
  OK(cudaStreamSynchronize(stream));
}

MISTAKE(OverrunThroughAStruct, .error = kOutside, .says = {"argument 1 .*IntsView. at byte 8"},
        .options = kBounds) {
  BUG_LAUNCH(NumberView<<<1, 4>>>({fixed ? 6 : 7, Ints(10)}));
  OK(cudaDeviceSynchronize());
}

MISTAKE(OverrunOfAVariable, .error = kOutside, .says = {"the variable .*bounded_table"},
        .options = kBounds) {
  // The fake's interpreter does not know the original's variables, so only the copy can run there.
  SkipUnless(!fixed || OnRealGpu());
  BUG_LAUNCH(SetInTable<<<1, 1>>>(fixed ? 7 : 8));
  OK(cudaDeviceSynchronize());
}

MISTAKE(OverrunOfASharedArray, .error = kOutside, .says = {"the shared array tile"},
        .options = kBounds, .fatal = true) {
  BUG_LAUNCH(ThroughTile<<<1, 32>>>(Ints(1), fixed ? 31 : 32));
  TRY(cudaDeviceSynchronize());
}

MISTAKE(BlockOutgrowsASharedArray, .error = kOutside, .says = {"thread .32, 0, 0.", "array tile"},
        .options = kBounds, .fatal = true) {
  int* out = Ints(1);
  OK_LAUNCH(ThroughTile<<<1, 32>>>(out, 0));
  BUG_LAUNCH(ThroughTile<<<1, fixed ? 16 : 33>>>(out, 0));
  TRY(cudaDeviceSynchronize());
}

MISTAKE(DynamicSharedMemoryShrinks, .error = kOutside, .says = {"dynamic shared memory"},
        .options = kBounds, .fatal = true) {
  int* out = Ints(1);
  OK(cudaFuncSetAttribute(ThroughDynamicTile, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
  OK_LAUNCH(ThroughDynamicTile<<<1, 32, 60000>>>(out));
  BUG_LAUNCH(ThroughDynamicTile<<<1, 32, fixed ? 128 : 124>>>(out));
  TRY(cudaDeviceSynchronize());
}

MISTAKE(AccessThatKillsTheContext, .error = kOutside,
        .says = {"then ended in an illegal memory access"}, .options = kBounds, .fatal = true) {
  int* data = Ints(4);
  OK_LAUNCH(NumberFrom<<<1, 4>>>(data, 0));
  BUG_LAUNCH(ReadAt<<<1, 1>>>(data, data, fixed ? 3 : int64_t{1} << 40));
  TRY(cudaDeviceSynchronize());
}

MISTAKE(OtherFaultIsStillReported, .error = "kernel-fault", .options = kBounds, .fatal = true) {
  auto* pointer = reinterpret_cast<int**>(Managed(8));
  *pointer = fixed ? Ints(1) : reinterpret_cast<int*>(Wild());
  BUG_LAUNCH(SetThroughPointer<<<1, 1>>>(pointer));
  TRY(cudaDeviceSynchronize());
}

MISTAKE(OverrunAmongManyLaunches, .error = kOutside, .options = kBounds) {
  int* data = Ints(1);
  for (int i = 0; i < 600; ++i) {
    NumberFrom<<<1, 1>>>(data, 0);
    if (i == 100) OK(cudaDeviceSynchronize());
    if (i == 550) BUG_LAUNCH(NumberFrom<<<1, 1>>>(data, fixed ? 0 : 1));
  }
  OK(cudaDeviceSynchronize());
}

MISTAKE(OverrunAfterAReset, .error = kOutside, .options = kBounds) {
  OK_LAUNCH(NumberFrom<<<1, 1>>>(Ints(1), 0));
  OK(cudaDeviceReset());
  BUG_LAUNCH(NumberFrom<<<1, 1>>>(Ints(1), fixed ? 0 : 1));
  OK(cudaDeviceSynchronize());
}

MISTAKE(OverrunInAReplay, .error = kOutside,
        .says = {"gave a graph .*NumberFrom", "a tensor of at most 512 bytes"},
        .options = kBounds) {
  char* block = Device(kGranule);
  const cudaStream_t stream = CapturingStream();
  int* tensor = IntTensor(block, 128);
  BUG_LAUNCH(NumberFrom<<<1, 128, 0, stream>>>(tensor, fixed ? 0 : 1));
  FreeTensor(block);
  const cudaGraphExec_t graph = EndCapture(stream);
  for (int i = 0; i < 3; ++i) OK(cudaGraphLaunch(graph, stream));
  OK(cudaGraphExecDestroy(graph));
  OK(cudaStreamSynchronize(stream));
}

// A graph of one node, which numbers 11 elements of `data`.
struct NumberingGraph {
  NumberingGraph() {
    OK(cudaGetFuncBySymbol(&parameters.func, reinterpret_cast<void*>(NumberFrom)));
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
    OK(cuGraphInstantiate(&executable, graph, 0));
    Replay();
  }

  void Replay() const {
    OK(cuGraphLaunch(executable, nullptr));
    OK(cudaDeviceSynchronize());
  }

  int* data = Ints(100);
  int first = 0;
  void* arguments[2] = {&data, &first};
  CUDA_KERNEL_NODE_PARAMS parameters = {nullptr, 1, 1, 1, 11, 1, 1, 0, arguments};
  CUgraph graph = nullptr;
  CUgraphNode node = nullptr;
  CUgraphExec executable = nullptr;
};

MISTAKE(OverrunInAChangedNode, .error = kOutside, .says = {"an allocation of 40 bytes"},
        .options = kBounds) {
  NumberingGraph one;
  one.data = Ints(fixed ? 11 : 10);
  BUG(cuGraphExecKernelNodeSetParams(one.executable, one.node, &one.parameters));
  one.Replay();
}

MISTAKE(OverrunInAnUpdatedGraph, .error = kOutside, .says = {"an allocation of 40 bytes"},
        .options = kBounds) {
  NumberingGraph one;
  one.data = Ints(fixed ? 11 : 10);
  BUG(cuGraphKernelNodeSetParams(one.node, &one.parameters));
  CUgraphExecUpdateResultInfo result;
  OK(cuGraphExecUpdate(one.executable, one.graph, &result));
  one.Replay();
}

CORRECT(UpdateFromAnotherGraphDropsOldBounds, .options = kBounds) {
  const NumberingGraph one;
  NumberingGraph other;
  other.data = Ints(1000);
  other.first = 500;
  OK(cuGraphKernelNodeSetParams(other.node, &other.parameters));
  CUgraphExecUpdateResultInfo result;
  OK(cuGraphExecUpdate(one.executable, other.graph, &result));
  one.Replay();
}

MISTAKE(OverrunInAClusterLaunch, .error = kOutside, .options = kBounds) {
  SkipUnless(Attribute(cudaDevAttrComputeCapabilityMajor) >= 9);
  int* data = Ints(1);
  int first = fixed ? 0 : 1;
  void* arguments[] = {&data, &first};
  CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  cluster.value.clusterDim = {2, 1, 1};
  const CUlaunchConfig config = {2, 1, 1, 1, 1, 1, 0, Stream(), &cluster, 1};
  CUfunction function = nullptr;
  OK(cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(NumberFrom)));
  BUG(cuLaunchKernelEx(&config, function, arguments, nullptr));
  OK(cudaDeviceSynchronize());
}

MISTAKE(RefusedLaunchIsStillRefused, .error = "launch-shared-memory", .options = kBounds) {
  BUG_LAUNCH(NumberFrom<<<1, 1, fixed ? 1000 : 100000>>>(Ints(1), 0));
}

MISTAKE(OverrunInACooperativeLaunch, .error = kOutside, .options = kBounds) {
  int* data = Ints(1);
  int first = fixed ? 0 : 1;
  void* arguments[] = {&data, &first};
  BUG(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(NumberFrom), 1, 1, arguments, 0,
                                  nullptr));
  OK(cudaDeviceSynchronize());
}

CORRECT(VectorLoadOverTheEnd, .options = kBounds) {
  OK_LAUNCH(ReadVector<<<1, 1>>>(Ints(1), reinterpret_cast<int4*>(Ints(3))));
  OK(cudaDeviceSynchronize());
}

CORRECT(EndPointerAtTheNextTensor, .options = kBounds) {
  char* block = Device(kGranule);
  int* tensor = IntTensor(block, 128);
  OK_LAUNCH(SwapEnds<<<1, 1>>>(tensor, tensor + 128));
  IntTensor(block + 512, 128);
  OK_LAUNCH(SwapEnds<<<1, 1>>>(tensor, tensor + 128));
  OK(cudaDeviceSynchronize());
}

CORRECT(OneBasedPointer, .options = kBounds) {
  OK_LAUNCH(NumberFrom<<<1, 100>>>(IntTensor(Device(kGranule) + 512, 100) - 1, 1));
  OK(cudaDeviceSynchronize());
}

CORRECT(PointerDifferenceFromTheHost, .options = kBounds) {
  int* from = Ints(10);
  Ints(1000);
  int* to = Ints(10);
  OK_LAUNCH(ReadAt<<<1, 1>>>(from, from, to - from));
  OK(cudaDeviceSynchronize());
}

MISTAKE(PointerDifferenceFromMemory, .warning = kOutside, .says = {"the distance between the two"},
        .options = kBounds) {
  char* block = Device(kGranule);
  int* from = IntTensor(block, 128);
  int* to = IntTensor(block + kPage, 128);
  auto* index = reinterpret_cast<int64_t*>(Managed(8));
  *index = fixed ? 0 : to - from;
  BUG_LAUNCH(ReadAtStored<<<1, 1>>>(Ints(1), from, index));
  OK(cudaDeviceSynchronize());
}

MISTAKE(PointerDifferenceToATemporary, .warning = kOutside,
        .says = {"the distance between the two"}, .options = kBounds) {
  int* from = Ints(10);
  Ints(1000);
  int* to = Ints(10);
  auto* index = reinterpret_cast<int64_t*>(Managed(8));
  *index = fixed ? 0 : to - from;
  BUG_LAUNCH(ReadAtStored<<<1, 1>>>(from, from, index));
  OK(cudaFree(to));
}

MISTAKE(RebasedPointer, .warning = kOutside, .says = {"meant for that one"}, .options = kBounds) {
  int* before = Ints(1024);
  int* part = Ints(1024);
  const int first = fixed ? 0 : static_cast<int>(part - before) - 100;
  BUG_LAUNCH(NumberFrom<<<1, 1>>>(part - first, first));
  OK(cudaDeviceSynchronize());
}

CORRECT(KernelCrossesMappings, .options = kBounds) {
  char* range = Reserved(2);
  GrantAccess(MapGranule(range), 0);
  GrantAccess(MapGranule(range + kGranule), 0);
  OK_LAUNCH(NumberFrom<<<1, 8>>>(reinterpret_cast<int*>(range), kGranule / sizeof(int) - 4));
  OK(cudaDeviceSynchronize());
}

}  // namespace cuvet::scenarios
