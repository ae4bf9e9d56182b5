// What cuvet relies on when it follows graphs.

#include <vector>

#include "tests/conformance/fixture.h"
#include "tests/conformance/kernels.h"

namespace conformance {
namespace {

using GraphTest = CudaTest;
using Nodes = std::vector<CUgraphNode>;

CUgraph NewGraph() {
  CUgraph graph = nullptr;
  EXPECT_OK(cuGraphCreate(&graph, 0));
  return graph;
}

CUDA_MEMSET_NODE_PARAMS OneByte(char* byte, unsigned value) {
  return {Address(byte), 0, value, 1, 1, 1};
}

CUgraphNode AddFill(CUgraph graph, char* byte, unsigned value, const Nodes& after = {}) {
  const CUDA_MEMSET_NODE_PARAMS fill = OneByte(byte, value);
  CUgraphNode node = nullptr;
  EXPECT_OK(
      cuGraphAddMemsetNode(&node, graph, after.data(), after.size(), &fill, CurrentContext()));
  return node;
}

Nodes NodesOf(CUgraph graph) {
  size_t count = 0;
  EXPECT_OK(cuGraphGetNodes(graph, nullptr, &count));
  Nodes nodes(count);
  EXPECT_OK(cuGraphGetNodes(graph, nodes.data(), &count));
  return nodes;
}

CUgraphNodeType TypeOf(CUgraphNode node) {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  EXPECT_OK(cuGraphNodeGetType(node, &type));
  return type;
}

CUgraphExec Instantiate(CUgraph graph, unsigned long long flags = 0) {
  CUgraphExec executable = nullptr;
  EXPECT_OK(cuGraphInstantiate(&executable, graph, flags));
  return executable;
}

CUstream NewCapture() {
  const CUstream stream = NewStream(cudaStreamNonBlocking);
  EXPECT_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  return stream;
}

TEST_F(GraphTest, ACaptureDependsOnTheNodeJustCaptured) {
  char* memory = DeviceMemory(64);
  const CUstream stream = NewCapture();
  CUgraph graph = nullptr;
  const auto last_type = [&] {
    CUstreamCaptureStatus status;
    const CUgraphNode* nodes = nullptr;
    size_t count = 0;
    EXPECT_OK(cuStreamGetCaptureInfo(stream, &status, nullptr, &graph, &nodes, nullptr, &count));
    return count == 1 ? TypeOf(nodes[0]) : CU_GRAPH_NODE_TYPE_EMPTY;
  };
  LaunchStore(reinterpret_cast<int*>(memory), stream);
  EXPECT_EQ(last_type(), CU_GRAPH_NODE_TYPE_KERNEL);
  EXPECT_OK(cudaMemsetAsync(memory, 0, 0, stream));
  EXPECT_EQ(last_type(), CU_GRAPH_NODE_TYPE_KERNEL);
  EXPECT_OK(cudaMemsetAsync(memory, 0, 4, stream));
  EXPECT_EQ(last_type(), CU_GRAPH_NODE_TYPE_MEMSET);
  EXPECT_OK(cudaMemcpyAsync(memory, memory + 4, 4, cudaMemcpyDefault, stream));
  EXPECT_EQ(last_type(), CU_GRAPH_NODE_TYPE_MEMCPY);
  EXPECT_OK(cudaMallocAsync(reinterpret_cast<void**>(&memory), 4, stream));
  EXPECT_EQ(last_type(), CU_GRAPH_NODE_TYPE_MEM_ALLOC);
  EXPECT_OK(cudaFreeAsync(memory, stream));
  EXPECT_EQ(last_type(), CU_GRAPH_NODE_TYPE_MEM_FREE);
  CUgraph ended = nullptr;
  EXPECT_OK(cuStreamEndCapture(stream, &ended));
  EXPECT_EQ(ended, graph);
}

TEST_F(GraphTest, UnjoinedWorkEndsTheCaptureWithoutAGraph) {
  char* memory = DeviceMemory(64);
  cudaEvent_t fork = nullptr;
  EXPECT_OK(cudaEventCreate(&fork));
  const CUstream side = NewStream();
  const CUstream stream = NewCapture();
  EXPECT_OK(cudaEventRecord(fork, stream));
  EXPECT_OK(cudaStreamWaitEvent(side, fork));
  EXPECT_OK(cudaMemsetAsync(memory, 0, 4, side));
  CUgraph graph = nullptr;
  EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_ERROR_ILLEGAL_STATE);
}

TEST_F(GraphTest, CopiesListTheirNodesInTheOriginalsOrder) {
  char* memory = DeviceMemory(64);
  const CUgraph graph = NewGraph();
  Nodes added;
  for (unsigned i = 0; i < 4; ++i) added.push_back(AddFill(graph, memory + i, i + 1));
  EXPECT_OK(cuGraphDestroyNode(added[1]));
  added.erase(added.begin() + 1);
  EXPECT_EQ(NodesOf(graph), added);

  CUgraph clone = nullptr;
  CUgraph embedded = nullptr;
  CUgraphNode child = nullptr;
  const CUgraph parent = NewGraph();
  EXPECT_OK(cuGraphClone(&clone, graph));
  EXPECT_OK(cuGraphAddChildGraphNode(&child, parent, nullptr, 0, graph));
  EXPECT_OK(cuGraphChildGraphNodeGetGraph(child, &embedded));
  for (const auto& [copy, whole] : {std::pair(clone, clone), std::pair(embedded, parent)}) {
    EXPECT_OK(cudaMemset(memory, 0, 4));
    EXPECT_OK(cuGraphDestroyNode(NodesOf(copy).front()));
    EXPECT_OK(cuGraphLaunch(Instantiate(whole), nullptr));
    EXPECT_EQ(ReadByte(memory), 0);
    EXPECT_EQ(ReadByte(memory + 2), 3);
    EXPECT_EQ(ReadByte(memory + 3), 4);
  }
}

TEST_F(GraphTest, AnUpdateKeepsTheFirstGraphsHandlesAndDisabledNodes) {
  char* memory = DeviceMemory(64);
  EXPECT_OK(cudaMemset(memory, 0, 8));
  const CUgraph first = NewGraph();
  const CUgraph second = NewGraph();
  Nodes nodes;
  for (unsigned i = 0; i < 3; ++i) {
    nodes.push_back(AddFill(first, memory + i, 1));
    AddFill(second, memory + i, 2);
  }
  const CUgraphExec executable = Instantiate(first);
  EXPECT_OK(cuGraphNodeSetEnabled(executable, nodes[0], 0));
  CUgraphExecUpdateResultInfo result;
  EXPECT_OK(cuGraphExecUpdate(executable, second, &result));
  const CUDA_MEMSET_NODE_PARAMS fill = OneByte(memory + 4, 3);
  EXPECT_OK(cuGraphExecMemsetNodeSetParams(executable, nodes[1], &fill, CurrentContext()));
  EXPECT_OK(cuGraphLaunch(executable, nullptr));
  EXPECT_EQ(ReadByte(memory), 0);
  EXPECT_EQ(ReadByte(memory + 1), 0);
  EXPECT_EQ(ReadByte(memory + 2), 2);
  EXPECT_EQ(ReadByte(memory + 4), 3);
}

TEST_F(GraphTest, ItsMemoryLivesFromAReplayUntilAFree) {
  const CUstream stream = NewCapture();
  CUdeviceptr memory = 0;
  CUgraph graph = nullptr;
  EXPECT_OK(cuMemAllocAsync(&memory, 64, stream));
  EXPECT_OK(cuStreamEndCapture(stream, &graph));
  CUgraphExec executable = Instantiate(graph);
  EXPECT_OK(cuGraphLaunch(executable, stream));
  EXPECT_EQ(cuGraphLaunch(executable, stream), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuMemFreeAsync(memory, stream));
  EXPECT_EQ(cuMemFreeAsync(memory, stream), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuGraphExecDestroy(executable));

  executable = Instantiate(graph, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
  EXPECT_OK(cuGraphLaunch(executable, stream));
  EXPECT_OK(cuGraphLaunch(executable, stream));
  EXPECT_OK(cuStreamSynchronize(stream));
  EXPECT_OK(cuGraphExecDestroy(executable));
  EXPECT_OK(cuGraphDestroy(graph));
  EXPECT_OK(cuMemsetD8(memory, 0, 64));
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_OK(cuMemFree(memory));
}

}  // namespace
}  // namespace conformance
