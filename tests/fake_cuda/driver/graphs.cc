#include "tests/fake_cuda/driver/graphs.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/handles.h"
#include "tests/fake_cuda/driver/memory.h"

namespace fake_cuda::driver {
namespace {

using Graphs = Handles<CUgraph_st>;
using GraphNodes = Handles<CUgraphNode_st>;

// No kernel of the fake sets a condition, so its handle need only hold its default.
constexpr CUgraphConditionalHandle kFalseCondition = 1;
constexpr CUgraphConditionalHandle kTrueCondition = 2;

// The older structs are the leading part of the newer.
template <typename Old>
CUgraphNodeParams Widened(CUgraphNodeType type, const Old* old) {
  CUgraphNodeParams general = {.type = old != nullptr ? type : CU_GRAPH_NODE_TYPE_EMPTY};
  if (old != nullptr) std::memcpy(general.reserved1, old, sizeof(Old));
  return general;
}

CUgraph CloneOf(CUgraph original) {
  const CUgraph clone = Graphs::Add({});
  std::map<CUgraphNode, CUgraphNode> twins;
  for (const CUgraphNode node : original->nodes) {
    const CUgraphNode twin = twins[node] = AppendNode(clone, node->task, {});
    for (const CUgraphNode from : node->dependencies) twin->dependencies.push_back(twins[from]);
    for (const CUgraph subgraph : node->subgraphs) twin->subgraphs.push_back(CloneOf(subgraph));
  }
  return clone;
}

CUcontext ContextOfMemory(CUdeviceptr address) {
  const Allocation* allocation = FindAllocation(address);
  return allocation != nullptr ? allocation->context : nullptr;
}

void DeleteNode(CUgraphNode node) {
  std::ranges::for_each(node->subgraphs, GraphDestroy);
  GraphNodes::Remove(node);
}

// Stores as many as fit, or without a place only counts them.
CUresult ReturnNodes(const Nodes& nodes, CUgraphNode* out, size_t* count) {
  if (count == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *count = out != nullptr ? std::min(*count, nodes.size()) : nodes.size();
  if (out != nullptr) std::copy_n(nodes.begin(), *count, out);
  return CUDA_SUCCESS;
}

}  // namespace

CUgraphNodeParams General(const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return Widened(CU_GRAPH_NODE_TYPE_KERNEL, kernel);
}

CUgraphNodeParams General(const CUDA_MEMSET_NODE_PARAMS* fill) {
  return Widened(CU_GRAPH_NODE_TYPE_MEMSET, fill);
}

CUgraphNodeParams General(const CUDA_MEMCPY3D* copy) {
  if (copy == nullptr) return {.type = CU_GRAPH_NODE_TYPE_EMPTY};
  return {.type = CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy = {.copyParams = *copy}};
}

CUresult MakeTask(const CUgraphNodeParams& parameters, Task& task) {
  task = {parameters.type};
  const auto narrowed = [&]<typename Old>(Old old) {
    std::memcpy(&old, parameters.reserved1, sizeof(old));
    return old;
  };
  switch (parameters.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return KernelWork(narrowed(CUDA_KERNEL_NODE_PARAMS{}), task.work);
    case CU_GRAPH_NODE_TYPE_MEMCPY: {
      const CUDA_MEMCPY3D& copy = parameters.memcpy.copyParams;
      task.contexts = {ContextOfMemory(copy.dstDevice), ContextOfMemory(copy.srcDevice)};
      return CopyWork(copy, task.work);
    }
    case CU_GRAPH_NODE_TYPE_MEMCPY_BATCH:
      return CopyWork(parameters.memcpyBatch, task.work);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return FillWork(narrowed(CUDA_MEMSET_NODE_PARAMS{}), task.work);
    case CU_GRAPH_NODE_TYPE_MEM_FREE: {
      task.address = parameters.free.dptr;
      const Allocation* allocation = FindAllocationStartingAt(task.address);
      return allocation != nullptr && allocation->of_graph ? CUDA_SUCCESS
                                                           : CUDA_ERROR_INVALID_VALUE;
    }
    default:
      return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult MakeAllocationTask(size_t size, int device, Task& task) {
  const Allocation* allocation = Allocate(
      {.kind = Kind::kPool, .size = size, .device = device, .of_graph = true, .is_live = false});
  if (allocation == nullptr) return CUDA_ERROR_OUT_OF_MEMORY;
  task = {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC, .address = allocation->start};
  return CUDA_SUCCESS;
}

CUgraphNode AppendNode(CUgraph graph, Task task, Nodes dependencies) {
  return graph->nodes.emplace_back(
      GraphNodes::Add({graph, std::move(task), std::move(dependencies)}));
}

CUresult GraphCreate(CUgraph* graph, unsigned flags) {
  if (graph == nullptr || flags != 0) return CUDA_ERROR_INVALID_VALUE;
  return Return(graph, Graphs::Add({}));
}

CUresult GraphClone(CUgraph* clone, CUgraph original) {
  if (clone == nullptr || !Graphs::Has(original)) return CUDA_ERROR_INVALID_VALUE;
  return Return(clone, CloneOf(original));
}

CUresult GraphDestroy(CUgraph graph) {
  if (!Graphs::Has(graph)) return CUDA_ERROR_INVALID_VALUE;
  std::ranges::for_each(graph->nodes, DeleteNode);
  Graphs::Remove(graph);
  return CUDA_SUCCESS;
}

CUresult GraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                      const CUgraphEdgeData*, size_t count, CUgraphNodeParams* parameters) {
  if (node == nullptr || !Graphs::Has(graph) || parameters == nullptr) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  Task task = {parameters->type};
  CUgraph subgraph = nullptr;
  if (task.type == CU_GRAPH_NODE_TYPE_GRAPH) {
    if (CUresult error = GraphClone(&subgraph, parameters->graph.graph)) return error;
  } else if (task.type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
    if (parameters->conditional.size != 1) return CUDA_ERROR_NOT_SUPPORTED;
    task.runs_subgraphs = parameters->conditional.handle == kTrueCondition;
    subgraph = Graphs::Add({});
  } else if (task.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
    auto& alloc = parameters->alloc;
    if (CUresult error = MakeAllocationTask(alloc.bytesize, alloc.poolProps.location.id, task)) {
      return error;
    }
    alloc.dptr = task.address;
  } else if (CUresult error = MakeTask(*parameters, task)) {
    return error;
  }
  *node = AppendNode(graph, std::move(task), Nodes(dependencies, dependencies + count));
  if (subgraph != nullptr) (*node)->subgraphs = {subgraph};
  if (parameters->type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
    parameters->conditional.phGraph_out = (*node)->subgraphs.data();
  }
  return CUDA_SUCCESS;
}

CUresult GraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                            size_t count, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  CUgraphNodeParams parameters = General(kernel);
  return GraphAddNode(node, graph, dependencies, nullptr, count, &parameters);
}

CUresult GraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                            size_t count, const CUDA_MEMCPY3D* copy, CUcontext) {
  CUgraphNodeParams parameters = General(copy);
  return GraphAddNode(node, graph, dependencies, nullptr, count, &parameters);
}

CUresult GraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                            size_t count, const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext) {
  CUgraphNodeParams parameters = General(fill);
  return GraphAddNode(node, graph, dependencies, nullptr, count, &parameters);
}

CUresult GraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                                size_t count, CUgraph child) {
  CUgraphNodeParams parameters = {.type = CU_GRAPH_NODE_TYPE_GRAPH, .graph = {child}};
  return GraphAddNode(node, graph, dependencies, nullptr, count, &parameters);
}

CUresult GraphConditionalHandleCreate(CUgraphConditionalHandle* handle, CUgraph, CUcontext,
                                      unsigned default_value, unsigned /*flags*/) {
  return Return(handle, default_value != 0 ? kTrueCondition : kFalseCondition);
}

CUresult GraphNodeSetParams(CUgraphNode node, CUgraphNodeParams* parameters) {
  if (!GraphNodes::Has(node) || parameters == nullptr || parameters->type != node->task.type) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  Task task;
  if (CUresult error = MakeTask(*parameters, task)) return error;
  node->task = std::move(task);
  return CUDA_SUCCESS;
}

CUresult GraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  CUgraphNodeParams parameters = General(kernel);
  return GraphNodeSetParams(node, &parameters);
}

CUresult GraphDestroyNode(CUgraphNode node) {
  if (!GraphNodes::Has(node)) return CUDA_ERROR_INVALID_VALUE;
  std::erase(node->graph->nodes, node);
  for (const CUgraphNode other : node->graph->nodes) std::erase(other->dependencies, node);
  DeleteNode(node);
  return CUDA_SUCCESS;
}

CUresult GraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return Graphs::Has(graph) ? ReturnNodes(graph->nodes, nodes, count) : CUDA_ERROR_INVALID_VALUE;
}

CUresult GraphGetEdgesV1(CUgraph graph, CUgraphNode* from, CUgraphNode* to, size_t* count) {
  if (!Graphs::Has(graph)) return CUDA_ERROR_INVALID_VALUE;
  Nodes sources, targets;
  for (const CUgraphNode node : graph->nodes) {
    sources.insert(sources.end(), node->dependencies.begin(), node->dependencies.end());
    targets.resize(sources.size(), node);
  }
  if (CUresult error = ReturnNodes(sources, from, count)) return error;
  return ReturnNodes(targets, to, count);
}

CUresult GraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data,
                       size_t* count) {
  if (CUresult error = GraphGetEdgesV1(graph, from, to, count)) return error;
  if (data != nullptr) std::fill_n(data, *count, CUgraphEdgeData{});
  return CUDA_SUCCESS;
}

CUresult GraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return GraphNodes::Has(node) ? Return(type, node->task.type) : CUDA_ERROR_INVALID_VALUE;
}

CUresult GraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* graph) {
  if (!GraphNodes::Has(node) || node->task.type != CU_GRAPH_NODE_TYPE_GRAPH) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return Return(graph, node->subgraphs.front());
}

}  // namespace fake_cuda::driver
