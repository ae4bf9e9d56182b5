// Translators for graphs, graph nodes and executable graphs.
#ifndef CUVET_SHIM_TRANSLATE_GRAPH_H_
#define CUVET_SHIM_TRANSLATE_GRAPH_H_

#include "core/operations/graph_operations.h"
#include "shim/translate/launch.h"
#include "shim/translate/runtime_copy.h"

namespace cuvet::translate {

// Each WorkOf overload translates the parameters of one kind of node, in any of their versions.

template <typename Parameters>
  requires requires(Parameters p) { p.gridDimX; }
NodeWork WorkOf(const Parameters& p) {
  CUfunction function = p.func;
  if constexpr (requires { p.kern; }) {
    if (function == nullptr) function = reinterpret_cast<CUfunction>(p.kern);
  }
  return LaunchKernel(function, p.gridDimX, p.gridDimY, p.gridDimZ, p.blockDimX, p.blockDimY,
                      p.blockDimZ, p.sharedMemBytes, nullptr, p.kernelParams, p.extra);
}

template <typename Parameters>
  requires requires(Parameters p) { p.elementSize; }
NodeWork WorkOf(const Parameters& p) {
  Fill fill = FillRows<1>(p.dst, p.height > 1 ? p.pitch : 0, p.value, p.width, p.height);
  fill.element_bytes = p.elementSize;
  fill.has_pitch = p.height > 1;
  return fill;
}

template <typename Parameters>
  requires requires(Parameters p) { p.bytesize; }
NodeWork WorkOf(const Parameters& p) {
  return Allocate{.kind = MemoryKind::kGraph, .bytes = p.bytesize, .result = &p.dptr};
}

inline NodeWork WorkOf(const CUDA_MEMCPY3D& p) {
  Copy copy = CopyDescribed(&p);
  // The driver's copy nodes are always 3-D, so treat a single plain row as a 1-D copy.
  const auto is_flat = [&](const Operand& side) {
    return side.form == Operand::Form::kPointer && side.x == 0 && side.y == 0 && side.z == 0 &&
           (side.pitch == 0 || side.pitch == p.WidthInBytes);
  };
  if (p.Height == 1 && p.Depth == 1 && is_flat(copy.dst) && is_flat(copy.src)) {
    copy.has_pitch = false;
  }
  return copy;
}

inline NodeWork WorkOf(const cudaMemcpy3DParms& p) { return Memcpy3D(&p); }

inline NodeWork WorkOf(CUdeviceptr freed) {
  return Free{.way = Free::Way::kFreeAsync, .address = freed};
}

inline NodeWork WorkOf(const CUgraphNodeParams& p) {
  switch (p.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return WorkOf(p.kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return WorkOf(p.memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMCPY_BATCH: {
      const auto& batch = p.memcpyBatch;
      return CopyBatch(batch.dsts, batch.srcs, batch.sizes, batch.count, batch.attrs,
                       batch.attrsIdxs, batch.numAttrs);
    }
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return WorkOf(p.memset);
    case CU_GRAPH_NODE_TYPE_GRAPH:
      return ChildGraph{p.graph.graph};
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return WorkOf(p.alloc);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return WorkOf(p.free.dptr);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      return Conditional{&p.conditional.phGraph_out, p.conditional.size};
    default:
      return {};
  }
}

// Each NodeFrom overload translates the arguments that follow those that identify the node.

inline SetNode NodeFrom(CUgraph child) { return {.work = ChildGraph{child}}; }
inline SetNode NodeFrom(CUdeviceptr freed) { return {.work = WorkOf(freed)}; }

inline SetNode NodeFrom(void* dst, const void* src, size_t bytes, cudaMemcpyKind kind) {
  return {.work = Memcpy(dst, src, bytes, kind)};
}

template <typename Parameters>
  requires(!std::is_same_v<Parameters, CUgraph_st>)
SetNode NodeFrom(Parameters* parameters, CUcontext = nullptr) {
  if (parameters == nullptr) return {{.null_argument = "the node's parameters"}};
  return {.work = WorkOf(*parameters)};
}

inline constexpr auto AddNode = [](const CUgraphNode* result, CUgraph graph, const CUgraphNode*,
                                   size_t, auto... work) {
  SetNode set = NodeFrom(work...);
  if (result == nullptr) set.null_argument = "the place for the new node";
  set.graph = graph;
  set.result = result;
  return set;
};

inline SetNode AddNodeWithEdges(const CUgraphNode* result, CUgraph graph, const CUgraphNode* after,
                                const CUgraphEdgeData*, size_t count,
                                const CUgraphNodeParams* parameters) {
  return AddNode(result, graph, after, count, parameters);
}

inline constexpr auto ChangeNode = [](CUgraphNode node, auto... work) {
  SetNode set = NodeFrom(work...);
  set.node = node;
  return set;
};

inline constexpr auto ChangeExecutableNode = [](CUgraphExec executable, auto... change) {
  SetNode set = ChangeNode(change...);
  set.executable = executable;
  return set;
};

inline SetNodeAttribute ChangeNodeAttribute(CUgraphNode node, CUkernelNodeAttrID attribute,
                                            const CUkernelNodeAttrValue*) {
  return {.node = node,
          .makes_device_updatable = attribute == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE};
}

inline EnableNode SetNodeEnabled(CUgraphExec executable, CUgraphNode node, unsigned enable) {
  return {.executable = executable, .node = node, .enable = enable != 0};
}

inline DestroyNode DropNode(CUgraphNode node) { return {.node = node}; }

inline CreateGraph CloneGraph(const CUgraph* result, CUgraph original) {
  return {{.null_argument = IfNull(result, "the place for the new graph")}, result, original};
}

inline CreateGraph NewGraph(const CUgraph* result, unsigned) { return CloneGraph(result, nullptr); }

inline DestroyGraph DropGraph(CUgraph graph) { return {.graph = graph}; }

inline InstantiateGraph Instantiate(const CUgraphExec* result, CUgraph graph, uint64_t flags) {
  return {{.null_argument = IfNull(result, "phGraphExec")},
          result,
          graph,
          (flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0};
}

inline InstantiateGraph InstantiateWithLog(const CUgraphExec* result, CUgraph graph, CUgraphNode*,
                                           char*, size_t) {
  return Instantiate(result, graph, 0);
}

inline InstantiateGraph InstantiateWithParameters(const CUgraphExec* result, CUgraph graph,
                                                  const CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  return Instantiate(result, graph, parameters != nullptr ? parameters->flags : 0);
}

// A failed update is not an error: programs try one, and instantiate again if it fails.
inline constexpr auto UpdateFromGraph = [](CUgraphExec executable, CUgraph graph, auto...) {
  return UpdateExecutable{{.is_probe = true}, executable, graph};
};

inline DestroyExecutable DropExecutable(CUgraphExec executable) {
  return {.executable = executable};
}

inline LaunchGraph Replay(CUgraphExec executable) { return {.executable = executable}; }

}  // namespace cuvet::translate

#endif  // CUVET_SHIM_TRANSLATE_GRAPH_H_
