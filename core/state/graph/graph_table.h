#ifndef CUVET_CORE_STATE_GRAPH_GRAPH_TABLE_H_
#define CUVET_CORE_STATE_GRAPH_GRAPH_TABLE_H_

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "core/base/thread_cache.h"
#include "core/state/graph/executable_graph.h"
#include "core/state/launch/kernel_launch.h"

namespace cuvet {

// Tracks the executable graphs and the memory that they use. Replaying a graph that has not
// changed, and none of whose memory has been freed, takes no lock and writes nothing.
class GraphTable {
 public:
  // Limits on how many replaced GraphContents, and kernel nodes in them, are remembered.
  static constexpr size_t kPastContents = 1024;
  static constexpr size_t kPastNodes = 1 << 16;

  explicit GraphTable(const AddressSpace& memory) : memory_(memory) {}

  void Add(CUgraphExec handle, GraphLayout layout, bool frees_on_launch, ContextId context);
  // Pass false for `may_be_stale` if the change refers only to live memory.
  void Change(CUgraphExec handle, bool may_be_stale,
              absl::FunctionRef<void(ExecutableGraph&)> change);
  void Remove(CUgraphExec handle);
  void RemoveContext(ContextId context);

  // The id of the graph's current GraphContents. Zero for an unknown graph.
  uint64_t ContentsIdOf(CUgraphExec handle) const;
  // Null for a graph that is not known.
  std::shared_ptr<const GraphContents> ContentsOf(CUgraphExec handle) const;
  // Null unless a replay leaves memory allocated, or frees some that it did not allocate.
  std::shared_ptr<const GraphContents> ContentsThatChangeMemory(CUgraphExec handle) const;

  // Whether FindStaleUses is sure to find nothing.
  bool IsKnownToHaveNoStaleUses(CUgraphExec handle) const {
    const Entry* entry = Find(handle);
    return entry == nullptr ||
           entry->intact_at.load(std::memory_order_relaxed) == memory_.watch_generation();
  }
  std::vector<StaleUse> FindStaleUses(CUgraphExec handle) const;

  // An allocation from an earlier replay that must be freed before the next replay, if any.
  std::optional<Allocation> FindUnfreed(CUgraphExec handle) const;

  // Empty if those contents have been forgotten.
  std::vector<KernelLaunch> KernelsOf(uint64_t contents_id) const;

 private:
  struct Entry {
    Entry(GraphLayout layout, bool frees_on_launch, ContextId context)
        : graph(std::move(layout)), frees_on_launch(frees_on_launch), context(context) {}

    // The watch_generation() at which no use was stale. Zero if the uses must be checked again.
    std::atomic<uint64_t> intact_at = 0;
    // The id of `contents` if they are up to date and change no memory, otherwise zero.
    std::atomic<uint64_t> plain_id = 0;

    ExecutableGraph graph;
    const bool frees_on_launch;
    const ContextId context;
    std::shared_ptr<const GraphContents> contents;  // Reset by a change; rebuilt on demand.
    // Kept across a change, since it may hold the only watch on some allocations.
    std::optional<UseIndex> index;
  };
  struct Past {
    uint64_t id;
    std::vector<SharedNode> kernels;
  };

  // The entry lasts until the program destroys its graph.
  Entry* Find(CUgraphExec handle) const {
    return cache_.Get(reinterpret_cast<Address>(handle), [&] { return FindUncached(handle); });
  }
  Entry* FindUncached(CUgraphExec handle) const;

  // The caller must hold mutex_.
  const std::shared_ptr<const GraphContents>& ContentsOf(Entry& entry) const;
  void RetireContents(Entry& entry);

  const AddressSpace& memory_;
  ThreadCache<Entry*, 64> cache_;
  mutable std::mutex mutex_;
  absl::flat_hash_map<CUgraphExec, std::unique_ptr<Entry>> entries_;
  mutable uint64_t last_id_ = 0;
  std::deque<Past> past_;  // Oldest first.
  size_t past_nodes_ = 0;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_GRAPH_GRAPH_TABLE_H_
