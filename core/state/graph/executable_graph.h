#ifndef CUVET_CORE_STATE_GRAPH_EXECUTABLE_GRAPH_H_
#define CUVET_CORE_STATE_GRAPH_EXECUTABLE_GRAPH_H_

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/state/graph/graph_contents.h"

namespace cuvet {

// A graph as it was instantiated, with every node in the driver's order.
struct GraphLayout {
  struct Step {
    CUgraphNode origin = nullptr;
    GraphContents::Item item;  // `item.node` is null for work that cuvet does not track.
    std::vector<GraphLayout> subgraphs;
    bool is_enabled = true;
  };

  std::vector<Step> steps;
  size_t topology = 0;  // A hash of the edges, by the positions of their nodes.
};

// Mirrors the nodes of a CUgraphExec through updates. As in CUDA, nodes are named by their handles
// in the graph that was instantiated.
class ExecutableGraph {
 public:
  explicit ExecutableGraph(GraphLayout layout);
  ExecutableGraph(const ExecutableGraph&) = delete;

  void Update(GraphLayout layout);
  void UpdateChild(CUgraphNode node, GraphLayout layout);
  void Set(CUgraphNode node, SharedNode parameters);
  void Enable(CUgraphNode node, bool enable);

  // The enabled nodes. After a change to a node that could not be identified, only memory nodes.
  std::vector<GraphContents::Item> Items() const;

 private:
  void Name(GraphLayout& layout);
  GraphLayout::Step* FindStep(CUgraphNode node);
  void Replace(GraphLayout& old, GraphLayout fresh);

  GraphLayout layout_;
  absl::flat_hash_map<CUgraphNode, GraphLayout::Step*> steps_;
  bool is_named_ = false;  // Whether steps_ is filled, which few programs need.
  bool has_disabled_ = false;
  bool has_lost_parameters_ = false;  // Until the next whole-graph update.
  bool has_lost_enabling_ = false;    // Permanent: updates do not re-enable nodes.
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_GRAPH_EXECUTABLE_GRAPH_H_
