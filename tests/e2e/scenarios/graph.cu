// Graphs: nodes that are set directly, replays, and a graph's own memory.
#include <malloc.h>

#include <array>
#include <cstdint>

#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

namespace cuvet::scenarios {

constexpr char kStale[] = "graph-use-after-free";
// So that the replay does not fault.
constexpr char kBlock[] = "on_error=block";

struct WithSpare {
  char* used;
  char* spare;
};

__global__ void Poke(char* memory) { *memory = 1; }
__global__ void PokeVector(float4* memory) { *memory = {}; }
__global__ void PokeBoth(std::array<char*, 2> operands) {
  *reinterpret_cast<char**>(&operands)[0] = *reinterpret_cast<char**>(&operands)[1];
}
__global__ void PokeUsed(WithSpare fields, uint64_t integer) { *fields.used = integer; }
__global__ void PokeRange(char* begin, char* end) { *begin = begin < end; }
extern "C" __global__ void PokeUntyped(char* memory) { *memory = 1; }

static CUcontext Current() {
  CUcontext context = nullptr;
  OK(cuCtxGetCurrent(&context));
  return context;
}

static CUgraph Graph() {
  CUgraph graph = nullptr;
  OK(cuGraphCreate(&graph, 0));
  return graph;
}

static CUgraphExec Executable(CUgraph graph, unsigned flags = 0) {
  CUgraphExec executable = nullptr;
  OK(cuGraphInstantiate(&executable, graph, flags));
  return executable;
}

// One thread of a kernel that takes one pointer.
class OneThread {
 public:
  template <typename Element>
  OneThread(void (*kernel)(Element*), char* memory) : memory_(memory) {
    OK(cudaGetFuncBySymbol(&parameters.func, reinterpret_cast<const void*>(kernel)));
  }

  CUDA_KERNEL_NODE_PARAMS parameters = {nullptr, 1, 1, 1, 1, 1, 1, 0, &argument_};

 private:
  char* memory_;
  void* argument_ = &memory_;
};

static CUDA_MEMSET_NODE_PARAMS Zeroes(char* memory, size_t bytes = 64) {
  return {Ptr(memory), 0, 0, 1, bytes, 1};
}

static CUgraphNode AddFill(CUgraph graph, char* memory, CUgraphNode after = nullptr) {
  const CUDA_MEMSET_NODE_PARAMS fill = Zeroes(memory);
  CUgraphNode node = nullptr;
  OK(cuGraphAddMemsetNode(&node, graph, after != nullptr ? &after : nullptr, after != nullptr,
                          &fill, Current()));
  return node;
}

static CUgraph Filling(char* memory) {
  const CUgraph graph = Graph();
  AddFill(graph, memory);
  return graph;
}

static CUgraphNode AddChild(CUgraph graph, CUgraph child) {
  CUgraphNode node = nullptr;
  OK(cuGraphAddChildGraphNode(&node, graph, nullptr, 0, child));
  return node;
}

static void Update(CUgraphExec executable, CUgraph graph) {
  CUgraphExecUpdateResultInfo result;
  OK(cuGraphExecUpdate(executable, graph, &result));
}

static void SetFill(CUgraphExec executable, CUgraphNode node, char* memory) {
  const CUDA_MEMSET_NODE_PARAMS fill = Zeroes(memory);
  OK(cuGraphExecMemsetNodeSetParams(executable, node, &fill, Current()));
}

// A graph that allocates, and the address at which it does.
static CUgraph Allocating(cudaStream_t stream, char*& memory, bool frees = false) {
  CUgraph graph = nullptr;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  memory = Pooled(64, stream);
  OK(cudaMemsetAsync(memory, 0, 64, stream));
  if (frees) OK(cudaFreeAsync(memory, stream));
  OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

// Nodes that are set directly.

MISTAKE(CopyNodePastEnd, .error = "copy-out-of-bounds", .says = {"1 byte past"}) {
  char* to = Device(1000);
  char* from = Device(2000);
  const size_t bytes = fixed ? 1000 : 1001;
  cudaGraphNode_t node = nullptr;
  BUG(cudaGraphAddMemcpyNode1D(&node, Graph(), nullptr, 0, to, from, bytes, kOnDevice));
}

MISTAKE(CopyNodeOfInvalidKind, .error = "copy-invalid-kind") {
  char* memory = Device(8);
  const auto kind = fixed ? kOnDevice : static_cast<cudaMemcpyKind>(7);
  cudaGraphNode_t node = nullptr;
  BUG(cudaGraphAddMemcpyNode1D(&node, Graph(), nullptr, 0, memory, memory + 4, 4, kind));
}

MISTAKE(GeneralFillNodePastEnd, .error = "fill-out-of-bounds", .says = {"4 bytes past"}) {
  CUgraphNodeParams fill = {CU_GRAPH_NODE_TYPE_MEMSET};
  fill.memset = {Ptr(Device(1000)), 0, 0, 4, fixed ? 250u : 251u, 1, Current()};
  CUgraphNode node = nullptr;
  BUG(cuGraphAddNode(&node, Graph(), nullptr, nullptr, 0, &fill));
}

MISTAKE(KernelNodeBlockTooLarge, .error = "launch-invalid-block", .says = {"Poke", "1025"}) {
  OneThread kernel(Poke, Device(64));
  kernel.parameters.blockDimX = fixed ? 1024 : 1025;
  CUgraphNode node = nullptr;
  BUG(cuGraphAddKernelNode(&node, Graph(), nullptr, 0, &kernel.parameters));
}

MISTAKE(NodeUpdatedToMisaligned, .warning = "launch-misaligned-argument", .says = {"float4"}) {
  char* memory = Device(64);
  const CUgraph graph = Graph();
  const OneThread before(PokeVector, memory);
  const OneThread after(PokeVector, memory + (fixed ? 16 : 4));
  CUgraphNode node = nullptr;
  OK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &before.parameters));
  BUG(cuGraphExecKernelNodeSetParams(Executable(graph), node, &after.parameters));
}

// Replays.

MISTAKE(ReplayedKernelsBufferFreed, .warning = kStale, .says = {"Poke", "argument 1", "freed"},
        .options = kBlock) {
  char* memory = Device(kGranule);
  const cudaStream_t stream = CapturingStream();
  OK_LAUNCH(Poke<<<1, 1, 0, stream>>>(memory));
  const cudaGraphExec_t executable = EndCapture(stream);
  OK(cudaGraphLaunch(executable, stream));
  FreedUnless(fixed, memory);
  BUG(cudaGraphLaunch(executable, stream));
}

MISTAKE(ReplayedArrayOfPointers, .warning = kStale, .says = {"at byte 8"}, .options = kBlock) {
  const std::array<char*, 2> operands = {Device(512), Device(512)};
  const cudaStream_t stream = CapturingStream();
  OK_LAUNCH(PokeBoth<<<1, 1, 0, stream>>>(operands));
  const cudaGraphExec_t executable = EndCapture(stream);
  FreedUnless(fixed, operands[1]);
  BUG(cudaGraphLaunch(executable, stream));
}

MISTAKE(ReplayedUntypedArgument, .warning = kStale, .says = {"PokeUntyped"}, .options = kBlock) {
  char* memory = Device(64);
  const cudaStream_t stream = CapturingStream();
  OK_LAUNCH(PokeUntyped<<<1, 1, 0, stream>>>(memory));
  const cudaGraphExec_t executable = EndCapture(stream);
  FreedUnless(fixed, memory);
  BUG(cudaGraphLaunch(executable, stream));
}

MISTAKE(ReplayedStructsFirstField, .warning = kStale, .says = {"WithSpare"}, .options = kBlock) {
  const WithSpare fields = {Device(64), Device(64)};
  const cudaStream_t stream = CapturingStream();
  OK_LAUNCH(PokeUsed<<<1, 1, 0, stream>>>(fields, Ptr(fields.spare)));
  const cudaGraphExec_t executable = EndCapture(stream);
  OK(cudaFree(fixed ? fields.spare : fields.used));
  BUG(cudaGraphLaunch(executable, stream));
}

CORRECT(ReplayedEndPointer) {
  char* first = Device(512);
  char* next = Device(512);
  const cudaStream_t stream = CapturingStream();
  OK_LAUNCH(PokeRange<<<1, 1, 0, stream>>>(first, first + 512));
  const cudaGraphExec_t executable = EndCapture(stream);
  OK(cudaFree(next));
  OK(cudaGraphLaunch(executable, stream));
}

MISTAKE(ReplayedCopysSourceFreed, .error = kStale, .says = {"copy reads"}, .options = kBlock) {
  char* device = Device(kGranule);
  char* host = Pinned(kGranule);
  const cudaStream_t stream = CapturingStream();
  OK(cudaMemcpyAsync(device, host, kGranule, kUpload, stream));
  const cudaGraphExec_t executable = EndCapture(stream);
  if (!fixed) OK(cudaFreeHost(host));
  BUG(cudaGraphLaunch(executable, stream));
}

MISTAKE(ReplayOverAHole, .error = kStale, .says = {"memset writes", "unmapped"},
        .options = kBlock) {
  char* memory = Reserved(3);
  for (int i = 0; i < 3; ++i) MapGranule(memory + i * kGranule);
  const cudaStream_t stream = CapturingStream();
  OK(cudaMemsetAsync(memory, 0, 3 * kGranule, stream));
  const cudaGraphExec_t executable = EndCapture(stream);
  // The first time round, it is mapped again.
  OK(cuMemUnmap(Ptr(memory + kGranule), kGranule));
  MapGranule(memory + kGranule);
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaStreamSynchronize(stream));
  if (!fixed) OK(cuMemUnmap(Ptr(memory + kGranule), kGranule));
  BUG(cudaGraphLaunch(executable, stream));
}

MISTAKE(ReplayLongAfterTheFree, .error = kStale, .options = kBlock) {
  char* others[5000];
  for (char*& other : others) cudaMalloc(reinterpret_cast<void**>(&other), 64);
  char* memory = Device(kGranule);
  const CUgraphExec executable = Executable(Filling(memory));
  FreedUnless(fixed, memory);
  for (char* other : others) cudaFree(other);
  BUG(cuGraphLaunch(executable, nullptr));
}

MISTAKE(ReplayedCloneOfAChild, .error = kStale, .options = kBlock) {
  char* memory = Device(64);
  const CUgraph child = Filling(memory);
  const CUgraph parent = Graph();
  CUgraph clone = nullptr;
  AddChild(parent, child);
  OK(cuGraphDestroy(child));
  OK(cuGraphClone(&clone, parent));
  OK(cuGraphDestroy(parent));
  const CUgraphExec executable = Executable(clone);
  OK(cuGraphDestroy(clone));
  FreedUnless(fixed, memory);
  BUG(cuGraphLaunch(executable, nullptr));
}

MISTAKE(ReplayedConditionalBody, .warning = kStale) {
  char* memory = Device(64);
  Device(64);  // Keeps the block mapped.
  const CUgraph graph = Graph();
  CUgraphNodeParams condition = {CU_GRAPH_NODE_TYPE_CONDITIONAL};
  condition.conditional = {.type = CU_GRAPH_COND_TYPE_IF, .size = 1, .ctx = Current()};
  OK(cuGraphConditionalHandleCreate(&condition.conditional.handle, graph, Current(), 0,
                                    CU_GRAPH_COND_ASSIGN_DEFAULT));
  CUgraphNode node = nullptr;
  OK(cuGraphAddNode(&node, graph, nullptr, nullptr, 0, &condition));
  const cudaStream_t stream = Stream();
  CUgraph body = condition.conditional.phGraph_out[0];
  OK(cuStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0, CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(cudaMemsetAsync(memory, 0, 64, stream));
  OK(cuStreamEndCapture(stream, &body));
  const CUgraphExec executable = Executable(graph);
  FreedUnless(fixed, memory);
  BUG(cuGraphLaunch(executable, stream));
}

// Changing a graph after instantiating it leaves the executable as it was.
MISTAKE(OnlyTheGraphIsChanged, .warning = kStale, .options = kBlock) {
  char* memory = Device(64);
  const OneThread before(Poke, memory);
  const OneThread after(Poke, Device(64));
  const CUgraph graph = Graph();
  CUgraphNode node = nullptr;
  OK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &before.parameters));
  const CUgraphExec executable = Executable(graph);
  OK(cuGraphKernelNodeSetParams(node, &after.parameters));
  if (fixed) Update(executable, graph);
  OK(cudaFree(memory));
  BUG(cuGraphLaunch(executable, nullptr));
}

MISTAKE(WrongNodeIsUpdated, .error = kStale, .options = kBlock) {
  char* memory = Device(64);
  char* lasting = Device(64);
  const CUgraph first = Graph();
  const CUgraph second = Graph();
  const CUgraphNode head = AddFill(first, lasting);
  const CUgraphNode tail = AddFill(first, lasting, head);
  AddFill(second, memory, AddFill(second, lasting));
  const CUgraphExec executable = Executable(first);
  Update(executable, second);
  SetFill(executable, fixed ? tail : head, lasting);
  OK(cudaFree(memory));
  BUG(cuGraphLaunch(executable, nullptr));
}

MISTAKE(ChildIsNotUpdated, .error = kStale, .options = kBlock) {
  char* memory = Device(64);
  const CUgraph graph = Graph();
  const CUgraphNode child = AddChild(graph, Filling(memory));
  const CUgraphExec executable = Executable(graph);
  if (fixed) OK(cuGraphExecChildGraphNodeSetParams(executable, child, Filling(Device(64))));
  OK(cudaFree(memory));
  BUG(cuGraphLaunch(executable, nullptr));
}

MISTAKE(StaleNodeIsEnabledAgain, .error = kStale, .options = kBlock) {
  char* memory = Device(64);
  const CUgraph graph = Graph();
  const CUgraphNode node = AddFill(graph, memory);
  AddFill(graph, Device(64));
  const CUgraphExec executable = Executable(graph);
  OK(cuGraphNodeSetEnabled(executable, node, 0));
  OK(cudaFree(memory));
  OK(cuGraphLaunch(executable, nullptr));
  if (!fixed) OK(cuGraphNodeSetEnabled(executable, node, 1));
  BUG(cuGraphLaunch(executable, nullptr));
}

CORRECT(StaleNodeWasRemoved) {
  char* memory = Device(64);
  const CUgraph graph = Filling(Device(64));
  OK(cuGraphDestroyNode(AddFill(graph, memory)));
  const CUgraphExec executable = Executable(graph);
  OK(cudaFree(memory));
  OK(cuGraphLaunch(executable, nullptr));
}

CORRECT(AllocatedAgainUnderAGraph) {
  Device(64);  // Keeps the block mapped.
  char* memory = Device(64);
  const CUgraphExec executable = Executable(Filling(memory));
  OK(cudaFree(memory));
  SkipUnless(Device(64) == memory);
  OK(cuGraphLaunch(executable, nullptr));
}

CORRECT(GraphsComeAndGoInBoundedMemory, .machine = "DEVICES=1") {
  char* memory = Device(64);
  const cudaStream_t stream = Stream();
  // More than the executables that cuvet remembers. No call is printed.
  const auto heap_after_many = [&] {
    for (int i = 0; i < 1100; ++i) {
      CUgraph graph = nullptr;
      CUgraph parent = nullptr;
      CUgraphNode node = nullptr;
      CUgraphExec executable = nullptr;
      cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
      Poke<<<1, 1, 0, stream>>>(memory);
      cudaStreamEndCapture(stream, &graph);
      cuGraphCreate(&parent, 0);
      cuGraphAddChildGraphNode(&node, parent, nullptr, 0, graph);
      cuGraphInstantiate(&executable, parent, 0);
      VERIFY(cuGraphLaunch(executable, stream) == CUDA_SUCCESS);
      cuGraphExecDestroy(executable);
      cuGraphDestroy(parent);
      cuGraphDestroy(graph);
    }
    return mallinfo().uordblks;
  };
  const int warm = heap_after_many();
  VERIFY(heap_after_many() - warm < 16 << 10);
}

// A graph's own memory.

MISTAKE(GraphsScratchIsUsedAfterwards, .error = "use-after-free", .says = {"freed", "replay"},
        .options = kBlock) {
  const cudaStream_t stream = Stream();
  char* memory = nullptr;
  OK(cuGraphLaunch(Executable(Allocating(stream, memory, /*frees=*/!fixed)), stream));
  BUG(cudaMemsetAsync(memory, 0, 64, stream));
}

MISTAKE(GraphsMemoryIsUsedTooEarly, .error = "use-after-free", .says = {"no replay"},
        .options = kBlock) {
  const cudaStream_t stream = Stream();
  char* memory = nullptr;
  const CUgraphExec executable = Executable(Allocating(stream, memory));
  if (fixed) OK(cuGraphLaunch(executable, stream));
  BUG(cudaMemsetAsync(memory, 0, 64, stream));
}

MISTAKE(CapturedAfterItsFree, .warning = "launch-freed-argument") {
  const cudaStream_t stream = CapturingStream();
  char* memory = Pooled(64, stream);
  OK(cudaFreeAsync(memory, stream));
  if (fixed) memory = Pooled(64, stream);
  BUG_LAUNCH(Poke<<<1, 1, 0, stream>>>(memory));
  EndCapture(stream);
}

MISTAKE(GraphsMemoryIsFreedTwice, .error = "double-free") {
  const cudaStream_t stream = Stream();
  char* memory = nullptr;
  const CUgraphExec executable = Executable(Allocating(stream, memory));
  OK(cuGraphLaunch(executable, stream));
  OK(cudaFreeAsync(memory, stream));
  if (fixed) OK(cuGraphLaunch(executable, stream));
  BUG(cudaFreeAsync(memory, stream));
}

MISTAKE(ReplayedWithoutAFree, .error = "graph-memory-not-freed", .says = {"AutoFreeOnLaunch"}) {
  const cudaStream_t stream = Stream();
  char* memory = nullptr;
  const CUgraphExec executable = Executable(
      Allocating(stream, memory), fixed ? CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH : 0);
  OK(cuGraphLaunch(executable, stream));
  BUG(cuGraphLaunch(executable, stream));
  OK(cudaMemsetAsync(memory, 0, 64, stream));
}

// One graph allocates, and another uses and frees.
MISTAKE(ConsumerRunsWithoutProducer, .error = kStale, .says = {"freed"}, .options = kBlock) {
  const cudaStream_t stream = Stream();
  char* memory = nullptr;
  const CUgraphExec producer = Executable(Allocating(stream, memory));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK_LAUNCH(Poke<<<1, 1, 0, stream>>>(memory));
  OK(cudaFreeAsync(memory, stream));
  const CUgraphExec consumer = EndCapture(stream);
  for (int round = 0; round < 2; ++round) {
    OK(cuGraphLaunch(producer, stream));
    OK(cuGraphLaunch(consumer, stream));
  }
  if (fixed) OK(cuGraphLaunch(producer, stream));
  BUG(cuGraphLaunch(consumer, stream));
}

CORRECT(GraphsMemoryOutlivesIt) {
  const cudaStream_t stream = Stream();
  char* memory = nullptr;
  const CUgraph graph = Allocating(stream, memory);
  const CUgraphExec executable = Executable(graph);
  OK(cuGraphLaunch(executable, stream));
  OK(cuGraphExecDestroy(executable));
  OK(cuGraphDestroy(graph));
  OK(cudaMemsetAsync(memory, 0, 64, stream));
  OK(cudaStreamSynchronize(stream));
  OK(cudaFree(memory));
}

// The second allocation may start where the first ends, and is never live outside its graph.
CORRECT(EndPointerAtAnotherGraphsTemporary) {
  cudaStream_t stream = CapturingStream();
  char* lasting = Pooled(kGranule, stream);
  OK(cudaFreeAsync(Pooled(kGranule, stream), stream));
  OK(cudaGraphLaunch(EndCapture(stream), stream));
  OK(cudaStreamSynchronize(stream));
  stream = CapturingStream();
  OK_LAUNCH(PokeRange<<<1, 1, 0, stream>>>(lasting, lasting + kGranule));
  OK(cudaGraphLaunch(EndCapture(stream), stream));
}

MISTAKE(FreeOfADestroyedGraphsMemory, .error = "double-free", .says = {"graph, since destroyed"}) {
  const cudaStream_t stream = Stream();
  char* memory = nullptr;
  const CUgraph graph = Allocating(stream, memory, /*frees=*/!fixed);
  const CUgraphExec executable = Executable(graph);
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaStreamSynchronize(stream));
  OK(cuGraphExecDestroy(executable));
  OK(cuGraphDestroy(graph));
  BUG(cudaFreeAsync(memory, stream));
}

MISTAKE(FreeOfMemoryThatADestroyedGraphNeverAllocated, .error = "use-after-free",
        .says = {"no replay allocated", "destroyed"}) {
  const cudaStream_t stream = Stream();
  char* memory = nullptr;
  const CUgraph graph = Allocating(stream, memory);
  const CUgraphExec executable = Executable(graph);
  if (fixed) OK(cudaGraphLaunch(executable, stream));
  OK(cudaStreamSynchronize(stream));
  OK(cuGraphExecDestroy(executable));
  OK(cuGraphDestroy(graph));
  BUG(cudaFree(memory));
}

}  // namespace cuvet::scenarios
