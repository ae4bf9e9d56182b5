#ifndef CUVET_CORE_CHECKS_BOUNDS_GRAPHS_H_
#define CUVET_CORE_CHECKS_BOUNDS_GRAPHS_H_

#include <memory>
#include <mutex>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/checks/bounds/launcher.h"

namespace cuvet {

// Puts the copies into executable graphs. A CUgraph keeps the program's own kernels and arguments,
// so that the program can read and change its nodes as ever.
class CheckedGraphs {
 public:
  CheckedGraphs(State& state, BoundsDriver& driver, CopyLauncher& launcher, WatchList& watches,
                Tally& tally)
      : state_(state), driver_(driver), launcher_(launcher), watches_(watches), tally_(tally) {}

  // Keeps the bounds of a graph's new or changed kernel node. By the time of instantiation, the
  // tensors of a capture have mostly been freed.
  void AddNode(CUgraphNode node, const Launch& launch, const Kernel& kernel, const Call& call);
  // Call before a graph is destroyed, or with null before a node of any graph is.
  void ForgetGraph(CUgraph graph);

  void Instantiate(CUgraphExec handle, CUgraph graph, const Call& call);
  void Update(CUgraphExec handle, CUgraph graph, const Call& call);
  void ChangeNode(CUgraphExec handle, CUgraphNode node, const Launch& launch, const Kernel& kernel,
                  const Call& call);
  void Enable(const EnableNode& enable);
  void Replay(CUgraphExec handle, const Call& call);
  void Remove(CUgraphExec handle);
  void RemoveContext(ContextId context);

 private:
  struct PreparedNode {
    std::weak_ptr<const GraphNode> parameters;
    std::shared_ptr<const BoundedLaunch> bounded;
  };

  struct Node {
    std::shared_ptr<RecordWatch> watch;
    bool is_checked = false;
    bool is_checked_in_part = false;
    bool is_enabled = true;
  };

  struct Executable {
    ContextId context = ContextId::kNone;
    CUgraph graph = nullptr;  // Whose handles name the nodes. Null once they may be stale.
    absl::flat_hash_map<CUgraphNode, Node> nodes;
    // For a replay. A change resets the watches, and the next replay works both out again.
    std::shared_ptr<const RecordWatches> watches;
    BoundsCounts counts;
  };

  // These require `mutex_` to be held.
  void ReplaceAll(CUgraphExec handle, Executable& executable, CUgraph graph, const Call& call);
  void Replace(CUgraphExec handle, Executable& executable, CUgraphNode node,
               const std::shared_ptr<const BoundedLaunch>& bounded, const Launch& launch);
  void NoteUnchecked(const GraphLayout& layout, const std::string& reason);
  std::shared_ptr<const BoundedLaunch> BoundsOf(const SharedNode& parameters) const;
  void Summarize(CUgraphExec handle, Executable& executable) const;

  State& state_;
  BoundsDriver& driver_;
  CopyLauncher& launcher_;
  WatchList& watches_;
  Tally& tally_;
  std::mutex mutex_;
  absl::flat_hash_map<const GraphNode*, PreparedNode> prepared_;
  size_t purge_at_ = 0;  // The size at which `prepared_` is next rid of nodes that are gone.
  absl::flat_hash_map<CUgraphExec, Executable> executables_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_BOUNDS_GRAPHS_H_
