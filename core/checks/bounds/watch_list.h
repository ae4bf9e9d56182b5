#ifndef CUVET_CORE_CHECKS_BOUNDS_WATCH_LIST_H_
#define CUVET_CORE_CHECKS_BOUNDS_WATCH_LIST_H_

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "core/checks/bounds/records.h"
#include "core/checks/check.h"

namespace cuvet {

// A record that a kernel may fill, and how to explain it. It gives one finding at most.
struct RecordWatch {
  std::shared_ptr<const RecordSlot> slot;
  std::function<MaybeFinding(const volatile ptx::Record&, StreamId)> explain;
  // Whether it counts only once an assertion has failed. That proves that cuvet has understood the
  // arguments of a kernel whose code it has not seen.
  bool needs_assertion = false;
  bool has_been_read = false;
};

// The watches of one launch, or of all the nodes of a graph.
using RecordWatches = std::vector<std::shared_ptr<RecordWatch>>;

// Keeps the records of the work that may still be running, and reports those that get filled. It
// only reads the host's memory, and never waits for the GPU.
class WatchList {
 public:
  WatchList(const State& state, Sink& sink) : state_(state), sink_(sink) {}

  // Call once the work has been enqueued. For a graph, `replay` is the call that has launched it.
  void Add(std::shared_ptr<const RecordWatches> watches, const Call& call,
           TraceId replay = TraceId::kNone);

  void ReportFilled();
  // Also reports filled records. Returns whether this or an earlier finding has given the cause of
  // the fault.
  bool Explain(const KernelFault& fault);
  void RemoveContext(ContextId context);

 private:
  struct Work {
    std::shared_ptr<const RecordWatches> watches;
    Ticks time = 0;
    TraceId replay = TraceId::kNone;
  };

  // These require `mutex_` to be held.
  void ReadAll(const KernelFault* fault);
  void Report(Finding finding, ContextId context, TraceId replay, const KernelFault* fault);
  void DropFinished();

  const State& state_;
  Sink& sink_;
  std::mutex mutex_;
  std::map<std::pair<ContextId, StreamId>, std::deque<Work>> queues_;  // Oldest first.
  uint64_t added_ = 0;  // Since finished work was last dropped.
  std::set<std::tuple<ContextId, Rule, std::string>> errors_;  // With the kernel's name.
};

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_BOUNDS_WATCH_LIST_H_
