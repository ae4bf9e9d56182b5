#ifndef CUVET_CORE_STATE_GRAPH_GRAPH_CONTENTS_H_
#define CUVET_CORE_STATE_GRAPH_GRAPH_CONTENTS_H_

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/state/graph/graph_node.h"

namespace cuvet {

// An immutable snapshot of what a replay (a launch of an executable graph) does.
struct GraphContents {
  struct Item {
    SharedNode node;
    bool is_conditional = false;  // The node is in a conditional body, so may not run.
    // A kernel may have changed or disabled the node, so its parameters are not known.
    bool is_device_updatable = false;
  };

  GraphContents(uint64_t id, std::vector<Item> items);

  uint64_t id;              // Never reused.
  std::vector<Item> items;  // The enabled nodes, those of child graphs and bodies included.
  // The memory nodes whose effect lasts beyond the replay.
  std::vector<GraphMemory::Reservation> lasting_allocations;
  std::vector<SharedNode> outside_frees;
};

// A node's use of memory that is not allocated now.
struct StaleUse {
  GraphContents::Item item;
  MemoryUse use;
  FreedAllocation freed;  // `release` is empty if the free was not seen, or is yet to come.
};

// Groups a graph's memory uses by allocation, so that a check visits each allocation once.
class UseIndex {
 public:
  explicit UseIndex(std::shared_ptr<const GraphContents> contents);

  // Returns stale uses in node order. A use whose address was reallocated tracks the new memory.
  std::vector<StaleUse> FindStale(const AddressSpace& memory);

  uint64_t contents_id() const { return contents_->id; }

 private:
  struct Entry {
    const GraphContents::Item* item;
    const MemoryUse* use;
  };

  std::shared_ptr<const GraphContents> contents_;
  absl::flat_hash_map<AllocationWatch, std::vector<Entry>> entries_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_GRAPH_GRAPH_CONTENTS_H_
