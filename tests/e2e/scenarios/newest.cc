// Calls that only the newest headers have, which nvcc does not use. They run on the fake alone.
#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"

// Declares a local variable that stands for the driver's newest function of this name.
#define LOOK_UP(name, like) const auto name = Newest<decltype(&::like)>(#name)

namespace cuvet::scenarios {
namespace {

constexpr char kNewest[] = "VERSION=13050";
constexpr char kStale[] = "graph-use-after-free";
constexpr char kBlock[] = "on_error=block";
constexpr char kOrder[] = "stream_order=1";

template <typename Function>
Function Newest(const char* name, int version = CUDA_VERSION) {
  void* function = nullptr;
  OK(cuGetProcAddress(name, &function, version, 0, nullptr));
  VERIFY(function != nullptr);
  return reinterpret_cast<Function>(function);
}

CUgraph Graph() {
  CUgraph graph = nullptr;
  OK(cuGraphCreate(&graph, 0));
  return graph;
}

CUgraphExec Executable(CUgraph graph) {
  CUgraphExec executable = nullptr;
  OK(cuGraphInstantiate(&executable, graph, 0));
  return executable;
}

CUgraphNodeParams Zeroes(char* memory, size_t bytes = 64) {
  return {.type = CU_GRAPH_NODE_TYPE_MEMSET, .memset = {Ptr(memory), 0, 0, 1, bytes, 1}};
}

CUgraphNode AddNode(CUgraph graph, CUgraphNodeParams parameters) {
  CUgraphNode node = nullptr;
  OK(Newest<decltype(&cuGraphAddNode_v3)>("cuGraphAddNode")(&node, graph, nullptr, nullptr, 0,
                                                            &parameters));
  return node;
}

// Two copies of 64 bytes.
struct TwoCopies {
  CUgraphNodeParams AsNode() {
    return {.type = CU_GRAPH_NODE_TYPE_MEMCPY_BATCH,
            .memcpyBatch = {2, dsts, srcs, sizes, &attributes, &first, 1}};
  }

  CUdeviceptr dsts[2] = {Ptr(Device(64)), Ptr(Device(64))};
  CUdeviceptr srcs[2] = {Ptr(Device(64)), Ptr(Device(64))};
  size_t sizes[2] = {64, 64};
  CUmemcpyAttributes attributes = {CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  size_t first = 0;
};

}  // namespace

MISTAKE(AddedNodeUsesFreed, .error = kStale, .options = kBlock, .machine = kNewest) {
  char* memory = Device(64);
  const CUgraph graph = Graph();
  AddNode(graph, Zeroes(memory));
  const CUgraphExec executable = Executable(graph);
  FreedUnless(fixed, memory);
  BUG(cuGraphLaunch(executable, Stream()));
}

// The fixed twin frees only what the node had before.
MISTAKE(ChangedNodeUsesFreed, .error = kStale, .options = kBlock, .machine = kNewest) {
  LOOK_UP(cuGraphNodeSetParams, cuGraphNodeSetParams_v2);
  char* before = Device(64);
  char* after = Device(64);
  const CUgraph graph = Graph();
  CUgraphNodeParams change = Zeroes(after);
  OK(cuGraphNodeSetParams(AddNode(graph, Zeroes(before)), &change));
  const CUgraphExec executable = Executable(graph);
  OK(cudaFree(fixed ? before : after));
  BUG(cuGraphLaunch(executable, Stream()));
}

MISTAKE(RecapturedNodeUsesFreed, .error = kStale, .options = kBlock, .machine = kNewest) {
  LOOK_UP(cuStreamBeginRecaptureToGraph, cuStreamBeginRecaptureToGraph);
  char* before = Device(64);
  char* after = Device(64);
  const CUstream stream = CapturingStream();
  CUgraph graph = nullptr;
  OK(cudaMemsetAsync(before, 0, 64, stream));
  OK(cuStreamEndCapture(stream, &graph));
  OK(cuStreamBeginRecaptureToGraph(stream, CU_STREAM_CAPTURE_MODE_GLOBAL, graph, nullptr, nullptr));
  OK(cudaMemsetAsync(after, 0, 64, stream));
  const CUgraphExec executable = EndCapture(stream);
  OK(cudaFree(fixed ? before : after));
  BUG(cuGraphLaunch(executable, stream));
}

// Were the rule on, it would miss the change and report the replay.
CORRECT(NodeChangedByAnUnknownVersion, .machine = "VERSION=99000") {
  char* before = Device(64);
  const CUgraph graph = Graph();
  CUgraphNodeParams change = Zeroes(Device(64));
  const auto set = Newest<decltype(&cuGraphNodeSetParams_v2)>("cuGraphNodeSetParams", 99000);
  OK(set(AddNode(graph, Zeroes(before)), &change));
  const CUgraphExec executable = Executable(graph);
  OK(cudaFree(before));
  OK(cuGraphLaunch(executable, Stream()));
}

MISTAKE(OtherRulesOutlastAnUnknownVersion, .error = "fill-out-of-bounds",
        .machine = "VERSION=99000") {
  Newest<void*>("cuGraphNodeSetParams", 99000);
  BUG(cudaMemset(Device(64), 0, fixed ? 64 : 65));
}

MISTAKE(KnownVersionFromALaterCuda, .error = "use-after-free", .machine = "VERSION=99000") {
  char* memory = Device(64);
  if (!fixed) OK(Newest<decltype(&cuMemFree)>("cuMemFree", 99000)(Ptr(memory)));
  BUG(cudaMemset(memory, 0, 64));
}

MISTAKE(BatchNodePastEnd, .error = "copy-out-of-bounds", .says = {"index 1 of a batch of 2"},
        .machine = kNewest) {
  LOOK_UP(cuGraphNodeSetParams, cuGraphNodeSetParams_v2);
  TwoCopies copies;
  const CUgraphNode node = AddNode(Graph(), copies.AsNode());
  copies.sizes[1] += fixed ? 0 : 1;
  CUgraphNodeParams change = copies.AsNode();
  BUG(cuGraphNodeSetParams(node, &change));
}

MISTAKE(BatchNodeUsesFreed, .error = kStale, .says = {"copy reads"}, .options = kBlock,
        .machine = kNewest) {
  TwoCopies copies;
  const CUgraph graph = Graph();
  AddNode(graph, copies.AsNode());
  const CUgraphExec executable = Executable(graph);
  if (!fixed) OK(cuMemFree(copies.srcs[1]));
  BUG(cuGraphLaunch(executable, Stream()));
}

MISTAKE(CapturedBatchUsesFreed, .error = kStale, .says = {"copy writes"}, .options = kBlock,
        .machine = kNewest) {
  TwoCopies c;
  const CUstream stream = CapturingStream();
  OK(cuMemcpyBatchAsync(c.dsts, c.srcs, c.sizes, 2, &c.attributes, &c.first, 1, stream));
  const CUgraphExec executable = EndCapture(stream);
  if (!fixed) OK(cuMemFree(c.dsts[1]));
  BUG(cuGraphLaunch(executable, stream));
}

MISTAKE(CopyWithAttributesPastEnd, .error = "copy-out-of-bounds", .says = {"1 byte past"},
        .machine = kNewest) {
  LOOK_UP(cuMemcpyWithAttributesAsync, cuMemcpyWithAttributesAsync);
  CUmemcpyAttributes attributes = {CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  const CUdeviceptr dst = Ptr(Device(64));
  BUG(cuMemcpyWithAttributesAsync(dst, Ptr(Device(99)), fixed ? 64 : 65, &attributes, Stream()));
}

MISTAKE(Copy3DWithAttributesPastEnd, .error = "copy-out-of-bounds", .says = {"3 slices"},
        .machine = kNewest) {
  LOOK_UP(cuMemcpy3DWithAttributesAsync, cuMemcpy3DWithAttributesAsync);
  CUDA_MEMCPY3D_BATCH_OP copy = {.src = {CU_MEMCPY_OPERAND_TYPE_POINTER, {{Ptr(Device(96))}}},
                                 .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, {{Ptr(Device(64))}}},
                                 .extent = {8, 4, fixed ? 2U : 3U},
                                 .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  BUG(cuMemcpy3DWithAttributesAsync(&copy, 0, Stream()));
}

// The host function may tell another thread that the first fill is done.
MISTAKE(RaceWithoutHostFunction, .warning = "stream-race", .options = kOrder, .machine = kNewest) {
  LOOK_UP(cuLaunchHostFunc, cuLaunchHostFunc_v2);
  char* memory = Device(64);
  const CUstream first = Stream();
  const CUstream second = Stream();
  OK(cudaMemsetAsync(memory, 0, 64, first));
  if (fixed) OK(cuLaunchHostFunc(first, [](void*) {}, nullptr, 0));
  BUG(cudaMemsetAsync(memory, 1, 64, second));
}

}  // namespace cuvet::scenarios
