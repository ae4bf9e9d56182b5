#include "core/checks/bounds/graphs.h"

#include <algorithm>

namespace cuvet {

void CheckedGraphs::AddNode(CUgraphNode node, const Launch& launch, const Kernel& kernel,
                            const Call& call) {
  const SharedNode parameters = state_.graph_notes().ItemOf(node).node;
  const auto* work =
      parameters != nullptr ? std::get_if<GraphNode::KernelCall>(&parameters->work) : nullptr;
  if (work == nullptr || work->kernel.get() != &kernel) return;
  std::shared_ptr<const BoundedLaunch> bounded =
      launcher_.Prepare(launch, kernel, call, /*is_in_graph=*/true);
  if (bounded == nullptr) return;
  const std::lock_guard lock(mutex_);
  if (prepared_.size() >= purge_at_) {
    absl::erase_if(prepared_, [](const auto& entry) { return entry.second.parameters.expired(); });
    purge_at_ = 2 * prepared_.size();
  }
  prepared_[parameters.get()] = {parameters, std::move(bounded)};
}

std::shared_ptr<const BoundedLaunch> CheckedGraphs::BoundsOf(const SharedNode& parameters) const {
  const auto found = prepared_.find(parameters.get());
  return found != prepared_.end() && !found->second.parameters.expired() ? found->second.bounded
                                                                         : nullptr;
}

void CheckedGraphs::ForgetGraph(CUgraph graph) {
  const std::lock_guard lock(mutex_);
  for (auto& [handle, executable] : executables_) {
    if (graph == nullptr || executable.graph == graph) executable.graph = nullptr;
  }
}

void CheckedGraphs::Instantiate(CUgraphExec handle, CUgraph graph, const Call& call) {
  const std::lock_guard lock(mutex_);
  ReplaceAll(handle, executables_[handle] = {call.context.id, graph}, graph, call);
}

void CheckedGraphs::Update(CUgraphExec handle, CUgraph graph, const Call& call) {
  const std::lock_guard lock(mutex_);
  const auto found = executables_.find(handle);
  if (found == executables_.end()) return;
  Executable& executable = found->second;
  // The update has brought the originals back.
  for (auto& [name, node] : executable.nodes) node.is_checked = false;
  executable.watches = nullptr;
  if (executable.graph == graph) return ReplaceAll(handle, executable, graph, call);
  NoteUnchecked(state_.graph_notes().Read(graph),
                "its executable graph was updated from another graph");
}

void CheckedGraphs::ReplaceAll(CUgraphExec handle, Executable& executable, CUgraph graph,
                               const Call& call) {
  const GraphLayout layout = state_.graph_notes().Read(graph);
  if (call.context.id != executable.context || !launcher_.CanUseContextOf(call))
    return NoteUnchecked(layout, "its graph was instantiated or updated in another context");
  for (const GraphLayout::Step& step : layout.steps) {
    for (const GraphLayout& subgraph : step.subgraphs)
      NoteUnchecked(subgraph, "it is in a child graph or a conditional body");
    const std::shared_ptr<const BoundedLaunch> bounded = BoundsOf(step.item.node);
    if (bounded == nullptr) continue;
    if (step.item.is_device_updatable) {
      tally_.AddUnchecked(*bounded->launch.kernel, "a kernel may update its graph node");
    } else {
      Replace(handle, executable, step.origin, bounded,
              std::get<GraphNode::KernelCall>(step.item.node->work).launch());
    }
  }
}

void CheckedGraphs::NoteUnchecked(const GraphLayout& layout, const std::string& reason) {
  for (const GraphLayout::Step& step : layout.steps) {
    if (const auto bounded = BoundsOf(step.item.node))
      tally_.AddUnchecked(*bounded->launch.kernel, reason);
    for (const GraphLayout& subgraph : step.subgraphs) NoteUnchecked(subgraph, reason);
  }
}

void CheckedGraphs::Replace(CUgraphExec handle, Executable& executable, CUgraphNode node,
                            const std::shared_ptr<const BoundedLaunch>& bounded,
                            const Launch& launch) {
  Node& entry = executable.nodes[node];
  entry.is_checked = false;
  executable.watches = nullptr;
  if (bounded == nullptr) return;
  if (bounded->copy->function != nullptr) {
    std::shared_ptr<RecordWatch> watch = launcher_.Start(
        bounded, launch, executable.context, [&](CUfunction function, void** arguments) {
          return driver_.SetKernelNode(handle, node, function, arguments, launch);
        });
    if (watch == nullptr)
      return tally_.AddUnchecked(*bounded->launch.kernel,
                                 "the driver refused its checked copy in a graph");
    entry.watch = std::move(watch);
  }
  entry.is_checked = true;
  entry.is_checked_in_part = bounded->is_checked_in_part;
}

void CheckedGraphs::ChangeNode(CUgraphExec handle, CUgraphNode node, const Launch& launch,
                               const Kernel& kernel, const Call& call) {
  const std::shared_ptr<const BoundedLaunch> bounded =
      launcher_.Prepare(launch, kernel, call, /*is_in_graph=*/true);
  const bool is_device_updatable = state_.graph_notes().ItemOf(node).is_device_updatable;
  const std::lock_guard lock(mutex_);
  const auto found = executables_.find(handle);
  if (found == executables_.end()) return;
  const bool can_replace = found->second.context == call.context.id && !is_device_updatable;
  Replace(handle, found->second, node, can_replace ? bounded : nullptr, launch);
}

void CheckedGraphs::Enable(const EnableNode& enable) {
  const std::lock_guard lock(mutex_);
  const auto found = executables_.find(enable.executable);
  if (found == executables_.end()) return;
  found->second.nodes[enable.node].is_enabled = enable.enable;
  found->second.watches = nullptr;
}

void CheckedGraphs::Summarize(CUgraphExec handle, Executable& executable) const {
  RecordWatches watches;
  BoundsCounts counts;
  for (const auto& [name, node] : executable.nodes) {
    if (node.watch != nullptr) watches.push_back(node.watch);
    if (node.is_checked && node.is_enabled)
      counts += {.checked = 1, .in_part = node.is_checked_in_part};
  }
  if (const auto contents = state_.graphs().ContentsOf(handle)) {
    counts.launches = std::ranges::count_if(contents->items, [](const GraphContents::Item& item) {
      return std::holds_alternative<GraphNode::KernelCall>(item.node->work);
    });
  }
  counts.launches = std::max(counts.launches, counts.checked);
  executable.counts = counts;
  executable.watches = std::make_shared<RecordWatches>(std::move(watches));
}

void CheckedGraphs::Replay(CUgraphExec handle, const Call& call) {
  std::shared_ptr<const RecordWatches> watches;
  {
    const std::lock_guard lock(mutex_);
    const auto found = executables_.find(handle);
    if (found == executables_.end()) return;
    if (found->second.watches == nullptr) Summarize(handle, found->second);
    watches = found->second.watches;
    tally_.Add(found->second.counts);
  }
  if (watches->empty()) return;
  watches_.Add(std::move(watches), call, state_.QuickTraceOf(call));
}

void CheckedGraphs::Remove(CUgraphExec handle) {
  const std::lock_guard lock(mutex_);
  executables_.erase(handle);
}

void CheckedGraphs::RemoveContext(ContextId context) {
  const std::lock_guard lock(mutex_);
  absl::erase_if(executables_, [&](const auto& entry) { return entry.second.context == context; });
}

}  // namespace cuvet
