// Executable graphs: copies of a graph's tasks, which the graph's node handles still name.

#include <algorithm>
#include <utility>
#include <vector>

#include "tests/fake_cuda/driver/api.h"
#include "tests/fake_cuda/driver/graphs.h"
#include "tests/fake_cuda/driver/handles.h"
#include "tests/fake_cuda/driver/memory.h"

namespace fake_cuda::driver {

struct Step {
  CUgraphNode origin;
  Task task;
  bool enabled = true;
};

}  // namespace fake_cuda::driver

struct CUgraphExec_st {
  std::vector<fake_cuda::driver::Step> steps;  // A node's subgraphs follow it.
  bool frees_on_launch;
};

namespace fake_cuda::driver {
namespace {

using Executables = Handles<CUgraphExec_st>;

void AppendSteps(CUgraph graph, bool runs, std::vector<Step>& steps) {
  for (const CUgraphNode node : graph->nodes) {
    steps.push_back({node, node->task, runs});
    for (const CUgraph subgraph : node->subgraphs) {
      AppendSteps(subgraph, runs && node->task.runs_subgraphs, steps);
    }
  }
}

Step* FindStep(CUgraphExec executable, CUgraphNode node) {
  if (!Executables::Has(executable)) return nullptr;
  const auto step = std::ranges::find(executable->steps, node, &Step::origin);
  return step != executable->steps.end() ? &*step : nullptr;
}

bool AllocatesLiveMemory(const Step& step) {
  return step.task.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC &&
         FindAllocation(step.task.address)->is_live;
}

CUresult RunStep(const Step& step, CUcontext context) {
  const Task& task = step.task;
  if (task.address != 0) {
    FindAllocation(task.address)->is_live = task.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC;
  }
  return step.enabled && task.work ? task.work(context) : CUDA_SUCCESS;
}

}  // namespace

CUresult GraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                   unsigned long long flags) {
  if (executable == nullptr || !Handles<CUgraph_st>::Has(graph)) return CUDA_ERROR_INVALID_VALUE;
  *executable = Executables::Add(
      {.frees_on_launch = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0});
  AppendSteps(graph, true, (*executable)->steps);
  return CUDA_SUCCESS;
}

CUresult GraphExecUpdate(CUgraphExec executable, CUgraph graph,
                         CUgraphExecUpdateResultInfo* result) {
  if (!Executables::Has(executable) || !Handles<CUgraph_st>::Has(graph) || result == nullptr) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  std::vector<Step> steps;
  AppendSteps(graph, true, steps);
  const auto type = [](const Step& step) { return step.task.type; };
  if (!std::ranges::equal(steps, executable->steps, {}, type, type)) {
    *result = {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
    return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
  }
  for (size_t i = 0; i < steps.size(); ++i) executable->steps[i].task = std::move(steps[i].task);
  return Return(result, {CU_GRAPH_EXEC_UPDATE_SUCCESS});
}

CUresult GraphExecNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                CUgraphNodeParams* parameters) {
  Step* step = FindStep(executable, node);
  if (step == nullptr || parameters == nullptr || parameters->type != step->task.type) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  Task task;
  if (CUresult error = MakeTask(*parameters, task)) return error;
  if (task.contexts != step->task.contexts) return CUDA_ERROR_INVALID_VALUE;
  step->task = std::move(task);
  return CUDA_SUCCESS;
}

CUresult GraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                      const CUDA_MEMCPY3D* copy, CUcontext) {
  CUgraphNodeParams parameters = General(copy);
  return GraphExecNodeSetParams(executable, node, &parameters);
}

CUresult GraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                      const CUDA_KERNEL_NODE_PARAMS* kernel) {
  CUgraphNodeParams parameters = General(kernel);
  return GraphExecNodeSetParams(executable, node, &parameters);
}

CUresult GraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                      const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext) {
  CUgraphNodeParams parameters = General(fill);
  return GraphExecNodeSetParams(executable, node, &parameters);
}

CUresult GraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraph child) {
  Step* step = FindStep(executable, node);
  if (step == nullptr || step->task.type != CU_GRAPH_NODE_TYPE_GRAPH ||
      !Handles<CUgraph_st>::Has(child)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  std::vector<Step> old_steps, new_steps;
  AppendSteps(node->subgraphs.front(), true, old_steps);
  AppendSteps(child, true, new_steps);
  if (old_steps.size() != new_steps.size()) return CUDA_ERROR_INVALID_VALUE;
  for (Step& fresh : new_steps) (++step)->task = std::move(fresh.task);
  return CUDA_SUCCESS;
}

CUresult GraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned enabled) {
  Step* step = FindStep(executable, node);
  if (step == nullptr || !step->task.work) return CUDA_ERROR_INVALID_VALUE;
  step->enabled = enabled != 0;
  return CUDA_SUCCESS;
}

CUresult GraphLaunch(CUgraphExec executable, CUstream stream) {
  if (!Executables::Has(executable) ||
      (!executable->frees_on_launch &&
       std::ranges::any_of(executable->steps, AllocatesLiveMemory))) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return Submit(stream, CU_GRAPH_NODE_TYPE_GRAPH, [steps = executable->steps](CUcontext context) {
    for (const Step& step : steps) {
      if (CUresult fault = RunStep(step, context)) return fault;
    }
    return CUDA_SUCCESS;
  });
}

CUresult GraphExecDestroy(CUgraphExec executable) {
  return Executables::Remove(executable) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace fake_cuda::driver
