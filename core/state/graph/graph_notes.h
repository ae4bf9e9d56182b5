#ifndef CUVET_CORE_STATE_GRAPH_GRAPH_NOTES_H_
#define CUVET_CORE_STATE_GRAPH_GRAPH_NOTES_H_

#include <mutex>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/state/driver.h"
#include "core/state/graph/executable_graph.h"

namespace cuvet {

// The graphs that are not yet executable. The driver knows their nodes and edges, and these notes
// add what it does not: who set a node, and what memory its addresses then were.
class GraphNotes {
 public:
  struct Note {
    CUgraph graph = nullptr;
    GraphContents::Item item;        // A conditional node is marked as such, for its bodies.
    std::vector<CUgraph> subgraphs;  // Which the node owns.
  };

  explicit GraphNotes(Driver& driver) : driver_(driver) {}

  bool Has(CUgraph graph, CUgraphNode node) const;
  void Add(CUgraphNode node, Note note, ContextId context);

  // These pass over a node that has no note.
  void Change(CUgraphNode node, SharedNode parameters);
  void MarkDeviceUpdatable(CUgraphNode node);
  // The driver has just given `node` a copy of `child`, or that graph itself.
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

  // These need the lock.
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
