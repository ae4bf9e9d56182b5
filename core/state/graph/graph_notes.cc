#include "core/state/graph/graph_notes.h"

#include "absl/hash/hash.h"

namespace cuvet {
namespace {

size_t TopologyOf(const GraphShape& shape) {
  absl::flat_hash_map<CUgraphNode, size_t> positions(shape.nodes.size());
  for (size_t i = 0; i < shape.nodes.size(); ++i) positions[shape.nodes[i]] = i;
  size_t hash = 0;
  for (size_t i = 0; i < shape.from.size(); ++i) {
    hash = absl::HashOf(hash, positions[shape.from[i]], positions[shape.to[i]]);
  }
  return hash;
}

}  // namespace

const GraphNotes::Note* GraphNotes::FindNote(CUgraph graph, CUgraphNode node) const {
  const auto note = notes_.find(node);
  return note != notes_.end() && note->second.graph == graph ? &note->second : nullptr;
}

bool GraphNotes::Has(CUgraph graph, CUgraphNode node) const {
  const std::lock_guard lock(mutex_);
  return FindNote(graph, node) != nullptr;
}

GraphContents::Item GraphNotes::ItemOf(CUgraphNode node) const {
  const std::lock_guard lock(mutex_);
  const auto note = notes_.find(node);
  return note != notes_.end() ? note->second.item : GraphContents::Item();
}

void GraphNotes::Insert(CUgraphNode node, Note note, ContextId context) {
  Members& members = graphs_[note.graph];
  members.context = context;
  members.nodes.insert(node);
  notes_[node] = std::move(note);
}

void GraphNotes::Add(CUgraphNode node, Note note, ContextId context) {
  const std::lock_guard lock(mutex_);
  Insert(node, std::move(note), context);
}

void GraphNotes::Change(CUgraphNode node, SharedNode parameters) {
  const std::lock_guard lock(mutex_);
  const auto note = notes_.find(node);
  if (note != notes_.end()) note->second.item.node = std::move(parameters);
}

void GraphNotes::MarkDeviceUpdatable(CUgraphNode node) {
  const std::lock_guard lock(mutex_);
  const auto note = notes_.find(node);
  if (note != notes_.end()) note->second.item.is_device_updatable = true;
}

void GraphNotes::Embed(CUgraphNode node, CUgraph child) {
  const std::lock_guard lock(mutex_);
  const auto note = notes_.find(node);
  const std::optional<CUgraph> embedded = driver_.ChildOf(node);
  if (note == notes_.end() || !embedded) return;
  for (const CUgraph old : std::exchange(note->second.subgraphs, {*embedded})) {
    if (old != child) EraseGraph(old);
  }
  if (*embedded != child) CopyNotes(*embedded, child);
}

void GraphNotes::Clone(CUgraph clone, CUgraph original) {
  const std::lock_guard lock(mutex_);
  CopyNotes(clone, original);
}

void GraphNotes::CopyNotes(CUgraph clone, CUgraph original) {
  EraseGraph(clone);
  const auto members = graphs_.find(original);
  if (members == graphs_.end()) return;
  const ContextId context = members->second.context;
  const std::vector<CUgraphNode> nodes = driver_.DescribeGraph(original).nodes;
  const std::vector<CUgraphNode> twins = driver_.DescribeGraph(clone).nodes;
  if (nodes.size() != twins.size()) return;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Note* note = FindNote(original, nodes[i]);
    if (note == nullptr || note->item.is_conditional) continue;
    Note twin = {clone, note->item};
    if (const auto child = note->subgraphs.empty() ? std::nullopt : driver_.ChildOf(twins[i])) {
      twin.subgraphs = {*child};
      CopyNotes(*child, note->subgraphs.front());
    }
    Insert(twins[i], std::move(twin), context);
  }
}

void GraphNotes::EraseNode(CUgraphNode node) {
  const auto note = notes_.extract(node);
  if (note.empty()) return;
  const auto members = graphs_.find(note.mapped().graph);
  if (members != graphs_.end()) members->second.nodes.erase(node);
  for (const CUgraph subgraph : note.mapped().subgraphs) EraseGraph(subgraph);
}

void GraphNotes::EraseGraph(CUgraph graph) {
  const auto members = graphs_.extract(graph);
  if (members.empty()) return;
  for (const CUgraphNode node : members.mapped().nodes) {
    if (FindNote(graph, node) != nullptr) EraseNode(node);
  }
}

void GraphNotes::ForgetNode(CUgraphNode node) {
  const std::lock_guard lock(mutex_);
  EraseNode(node);
}

void GraphNotes::ForgetGraph(CUgraph graph) {
  const std::lock_guard lock(mutex_);
  EraseGraph(graph);
}

void GraphNotes::ForgetContext(ContextId context) {
  const std::lock_guard lock(mutex_);
  std::vector<CUgraph> doomed;
  for (const auto& [graph, members] : graphs_) {
    if (members.context == context) doomed.push_back(graph);
  }
  for (const CUgraph graph : doomed) EraseGraph(graph);
}

GraphLayout GraphNotes::Read(CUgraph graph) const {
  const std::lock_guard lock(mutex_);
  return LayoutOf(graph);
}

GraphLayout GraphNotes::LayoutOf(CUgraph graph) const {
  const GraphShape shape = driver_.DescribeGraph(graph);
  GraphLayout layout{.topology = TopologyOf(shape)};
  layout.steps.reserve(shape.nodes.size());
  for (const CUgraphNode node : shape.nodes) {
    GraphLayout::Step& step = layout.steps.emplace_back(GraphLayout::Step{node});
    const Note* note = FindNote(graph, node);
    if (note == nullptr) continue;
    step.item = note->item;
    for (const CUgraph subgraph : note->subgraphs) step.subgraphs.push_back(LayoutOf(subgraph));
  }
  return layout;
}

}  // namespace cuvet
