#include "core/checks/bounds/watch_list.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/base/thread_stack.h"

namespace cuvet {
namespace {

// Working out what has finished is slow, so it is done only once in so many launches.
constexpr uint64_t kLaunchesBetweenDrops = 512;
// A launch blocks when the driver's queue is full, at about a thousand. So work has finished once
// its stream has taken this many more launches, even if the program never waits.
constexpr size_t kLongestQueue = 8192;

// Whether an error of this rule in that kernel accounts for the fault.
bool AccountsFor(const KernelFault& fault, ContextId context, Rule rule,
                 const std::string& kernel) {
  const bool can_cause = rule == Rule::kIndexOutOfRange ? fault.status == CUDA_ERROR_ASSERT
                                                        : FaultOf(fault.status)->from_an_address;
  if (!can_cause || context != fault.context.id) return false;
  // If no one launch is blamed, the candidates are among the related calls.
  return !fault.finding.kernel.empty()
             ? fault.finding.kernel == kernel
             : std::ranges::count(fault.finding.related, kernel, &RelatedCall::kernel) != 0;
}

}  // namespace

void WatchList::Add(std::shared_ptr<const RecordWatches> watches, const Call& call,
                    TraceId replay) {
  const std::lock_guard lock(mutex_);
  std::deque<Work>& queue = queues_[{call.context.id, call.stream}];
  // One entry serves all of a graph's replays.
  const auto is_same = [&](const Work& work) { return work.watches == watches; };
  const bool is_known = replay != TraceId::kNone && std::erase_if(queue, is_same) != 0;
  added_ += is_known ? 1 : watches->size();
  queue.push_back({std::move(watches), Now(), replay});
  if (added_ < kLaunchesBetweenDrops) return;
  added_ = 0;
  DropFinished();
}

void WatchList::DropFinished() {
  std::map<ContextId, WorkSet> finished;
  for (const auto& [key, queue] : queues_) {
    if (!finished.contains(key.first)) finished[key.first] = state_.waits().Finished(key.first);
  }
  ReadAll(nullptr);
  for (auto& [key, queue] : queues_) {
    while (!queue.empty() && (queue.size() > kLongestQueue ||
                              finished[key.first].Covers(key.second, queue.front().time))) {
      queue.pop_front();
    }
  }
  std::erase_if(queues_, [](const auto& entry) { return entry.second.empty(); });
}

void WatchList::ReadAll(const KernelFault* fault) {
  const bool has_asserted = fault != nullptr && fault->status == CUDA_ERROR_ASSERT;
  for (const auto& [key, queue] : queues_) {
    for (const Work& work : queue) {
      for (const std::shared_ptr<RecordWatch>& watch : *work.watches) {
        if (watch->slot->record->who == 0 || (watch->needs_assertion && !has_asserted) ||
            std::exchange(watch->has_been_read, true))
          continue;
        WithLargeStack([&] {
          if (MaybeFinding finding = watch->explain(*watch->slot->record, key.second))
            Report(*std::move(finding), key.first, work.replay, fault);
        });
      }
    }
  }
}

void WatchList::Report(Finding finding, ContextId context, TraceId replay,
                       const KernelFault* fault) {
  if (replay != TraceId::kNone)
    finding.related.push_back({"the graph was last replayed", state_.traces().Find(replay)});
  if (fault != nullptr && AccountsFor(*fault, context, finding.rule, finding.kernel))
    absl::StrAppend(&finding.detail, "; the kernel then ended in ", FaultOf(fault->status)->what);
  Findings findings = {std::move(finding)};
  Call unrelated;
  const std::optional<Sink::Picked> picked = sink_.Pick(findings, unrelated);
  if (!picked) return;
  if (picked->finding.severity == Severity::kError)
    errors_.emplace(context, picked->finding.rule, picked->finding.kernel);
  sink_.Publish(*picked, unrelated, CallOutcome::kForwarded);
}

void WatchList::ReportFilled() {
  const std::lock_guard lock(mutex_);
  ReadAll(nullptr);
}

bool WatchList::Explain(const KernelFault& fault) {
  const std::lock_guard lock(mutex_);
  ReadAll(&fault);
  return std::ranges::any_of(errors_, [&](const auto& error) {
    const auto& [context, rule, kernel] = error;
    return AccountsFor(fault, context, rule, kernel);
  });
}

void WatchList::RemoveContext(ContextId context) {
  const std::lock_guard lock(mutex_);
  ReadAll(nullptr);
  std::erase_if(queues_, [&](const auto& entry) { return entry.first.first == context; });
}

}  // namespace cuvet
