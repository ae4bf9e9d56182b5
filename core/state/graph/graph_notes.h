#ifndef CUVET_CORE_STATE_GRAPH_GRAPH_NOTES_H_
#define CUVET_CORE_STATE_GRAPH_GRAPH_NOTES_H_

#include <mutex>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/state/driver.h"
#include "core/state/graph/executable_graph.h"

namespace cuvet {

// Keeps notes on the nodes of each CUgraph. The driver knows nodes and edges; the notes add which
// call set each node, and which allocations its addresses pointed to at the time.
class GraphNotes {
 public:
  struct Note {
    CUgraph graph = nullptr;
    GraphContents::Item item;        // `is_conditional` marks the conditional node itself.
    std::vector<CUgraph> subgraphs;  // The child graph or bodies that the node owns.
  };

  explicit GraphNotes(Driver& driver) : driver_(driver) {}

  bool Has(CUgraph graph, CUgraphNode node) const;
  // Empty for a node that has no note.
  GraphContents::Item ItemOf(CUgraphNode node) const;
  void Add(CUgraphNode node, Note note, ContextId context);

  // These ignore a node that has no note.
  void Change(CUgraphNode node, SharedNode parameters);
  void MarkDeviceUpdatable(CUgraphNode node);
  // Call after the driver has given `node` a copy of `child`, or `child` itself.
  void Embed(CUgraphNode node, CUgraph child);

  void Clone(CUgraph clone, CUgraph original);

  void ForgetNode(CUgraphNode node);
  void ForgetGraph(CUgraph graph);
  void ForgetContext(ContextId context);

  GraphLayout Read(CUgraph graph) const;

 private:
  struct Members {
    ContextId context = ContextId::kNone;
    absl::flat_hash_set<CUgraphNode> nodes;
  };

  // The caller must hold mutex_.
  const Note* FindNote(CUgraph graph, CUgraphNode node) const;
  void Insert(CUgraphNode node, Note note, ContextId context);
  void CopyNotes(CUgraph clone, CUgraph original);
  void EraseNode(CUgraphNode node);
  void EraseGraph(CUgraph graph);
  GraphLayout LayoutOf(CUgraph graph) const;

  Driver& driver_;
  mutable std::mutex mutex_;
  absl::flat_hash_map<CUgraphNode, Note> notes_;
  absl::flat_hash_map<CUgraph, Members> graphs_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_GRAPH_GRAPH_NOTES_H_
