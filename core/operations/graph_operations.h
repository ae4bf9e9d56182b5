// The operations that build, change and instantiate graphs.
#ifndef CUVET_CORE_OPERATIONS_GRAPH_OPERATIONS_H_
#define CUVET_CORE_OPERATIONS_GRAPH_OPERATIONS_H_

#include <variant>

#include "core/operations/operations.h"

namespace cuvet {

struct ChildGraph {
  CUgraph graph = nullptr;
};

struct Conditional {
  CUgraph* const* bodies = nullptr;  // Where CUDA stores the array of body graphs.
  size_t count = 0;
};

// What a node does, as the operation that would do the same on a stream.
using NodeWork = std::variant<std::monostate, Launch, Copy, Batch<Copy>, Fill, Allocate, Free,
                              ChildGraph, Conditional>;

// The type of the node that a capture makes of an operation.
inline CUgraphNodeType NodeTypeOf(const Launch&) { return CU_GRAPH_NODE_TYPE_KERNEL; }
inline CUgraphNodeType NodeTypeOf(const Copy&) { return CU_GRAPH_NODE_TYPE_MEMCPY; }
inline CUgraphNodeType NodeTypeOf(const Batch<Copy>&) { return CU_GRAPH_NODE_TYPE_MEMCPY_BATCH; }
inline CUgraphNodeType NodeTypeOf(const Fill&) { return CU_GRAPH_NODE_TYPE_MEMSET; }
inline CUgraphNodeType NodeTypeOf(const Allocate&) { return CU_GRAPH_NODE_TYPE_MEM_ALLOC; }
inline CUgraphNodeType NodeTypeOf(const Free&) { return CU_GRAPH_NODE_TYPE_MEM_FREE; }

// Adds a node to `graph`, or changes `node`: in `executable` if given, otherwise in its own graph.
struct SetNode : Operation {
  CUgraph graph = nullptr;
  const CUgraphNode* result = nullptr;
  CUgraphExec executable = nullptr;
  CUgraphNode node = nullptr;
  NodeWork work;
};

struct SetNodeAttribute : Operation {
  CUgraphNode node = nullptr;
  bool makes_device_updatable = false;
};

struct EnableNode : Operation {
  CUgraphExec executable = nullptr;
  CUgraphNode node = nullptr;
  bool enable = true;
};

struct DestroyNode : Operation {
  CUgraphNode node = nullptr;
};

struct CreateGraph : Operation {
  const CUgraph* result = nullptr;
  CUgraph original = nullptr;  // The graph being cloned, if any.
};

struct DestroyGraph : Operation {
  CUgraph graph = nullptr;
};

struct InstantiateGraph : Operation {
  const CUgraphExec* result = nullptr;
  CUgraph graph = nullptr;
  bool frees_on_launch = false;
};

struct UpdateExecutable : Operation {
  CUgraphExec executable = nullptr;
  CUgraph graph = nullptr;
};

struct DestroyExecutable : Operation {
  CUgraphExec executable = nullptr;
};

}  // namespace cuvet

#endif  // CUVET_CORE_OPERATIONS_GRAPH_OPERATIONS_H_
