#ifndef CUVET_CORE_STATE_GRAPH_GRAPH_CONTENTS_H_
#define CUVET_CORE_STATE_GRAPH_GRAPH_CONTENTS_H_

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/state/graph/graph_node.h"

namespace cuvet {

// What a replay does, as of one state of an executable graph.
struct GraphContents {
  struct Item {
    SharedNode node;
    bool is_conditional = false;  // It may not run.
    // A kernel may have changed or disabled it, so its parameters are not known.
    bool is_device_updatable = false;
  };

  GraphContents(uint64_t id, std::vector<Item> items);

  uint64_t id;              // Never reused.
  std::vector<Item> items;  // The enabled nodes, those of child graphs and bodies included.
  // The memory nodes whose effect lasts beyond the replay.
  std::vector<GraphMemory::Reservation> lasting_allocations;
  std::vector<SharedNode> outside_frees;
};

// A use of memory that is not there now.
struct StaleUse {
  GraphContents::Item item;
  MemoryUse use;
  FreedAllocation freed;  // The release is empty if it was not seen, or is yet to come.
};

// The uses of a graph's contents by allocation, so that a check visits each allocation once.
class UseIndex {
 public:
  explicit UseIndex(std::shared_ptr<const GraphContents> contents);

  // In the order of the nodes. Goes on to watch memory that has taken the place of what was freed.
  std::vector<StaleUse> FindStale(const AddressSpace& memory);

  uint64_t contents_id() const { return contents_->id; }

 private:
  struct Entry {
    const GraphContents::Item* item;
    const MemoryUse* use;
  };

  std::shared_ptr<const GraphContents> contents_;
  absl::flat_hash_map<Watch, std::vector<Entry>> entries_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_GRAPH_GRAPH_CONTENTS_H_
