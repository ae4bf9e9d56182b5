// Graphs. Nodes run in the order in which they were added, whatever their dependencies.

#ifndef TESTS_FAKE_CUDA_DRIVER_GRAPHS_H_
#define TESTS_FAKE_CUDA_DRIVER_GRAPHS_H_

#include <cuda.h>

#include <utility>
#include <vector>

#include "tests/fake_cuda/driver/streams.h"

namespace fake_cuda::driver {

using Nodes = std::vector<CUgraphNode>;

// What a node does.
struct Task {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  Work work;                // Of a kernel, copy or fill.
  CUdeviceptr address = 0;  // Of a memory node.
  bool runs_subgraphs = true;
  // Of a copy that was set as a node: those of its memory. A mapping has none.
  std::pair<CUcontext, CUcontext> contexts;
};

// Each checks its parameters. They are defined with the calls that do the same on a stream.
CUresult KernelWork(const CUDA_KERNEL_NODE_PARAMS& parameters, Work& work);
CUresult CopyWork(const CUDA_MEMCPY3D& parameters, Work& work);
CUresult CopyWork(const CUDA_MEMCPY_BATCH_NODE_PARAMS_V1& parameters, Work& work);
CUresult FillWork(const CUDA_MEMSET_NODE_PARAMS& parameters, Work& work);

// Takes the parameters of a kernel, copy, fill or free.
CUresult MakeTask(const CUgraphNodeParams& parameters, Task& task);
// Sets an address aside, for a replay to bring to life.
CUresult MakeAllocationTask(size_t size, int device, Task& task);

// The general form of each older call's parameters. Null gives an invalid type.
CUgraphNodeParams General(const CUDA_KERNEL_NODE_PARAMS* kernel);
CUgraphNodeParams General(const CUDA_MEMCPY3D* copy);
CUgraphNodeParams General(const CUDA_MEMSET_NODE_PARAMS* fill);

CUgraphNode AppendNode(CUgraph graph, Task task, Nodes dependencies);

}  // namespace fake_cuda::driver

struct CUgraphNode_st {
  CUgraph graph;
  fake_cuda::driver::Task task;
  fake_cuda::driver::Nodes dependencies;
  std::vector<CUgraph> subgraphs;  // A child graph, or a condition's body.
};

struct CUgraph_st {
  fake_cuda::driver::Nodes nodes;
};

#endif  // TESTS_FAKE_CUDA_DRIVER_GRAPHS_H_
