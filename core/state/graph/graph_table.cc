#include "core/state/graph/graph_table.h"

#include <algorithm>

namespace cuvet {
namespace {

std::vector<SharedNode> KernelNodes(const GraphContents& contents) {
  std::vector<SharedNode> kernels;
  for (const GraphContents::Item& item : contents.items) {
    if (std::holds_alternative<GraphNode::KernelCall>(item.node->work)) {
      kernels.push_back(item.node);
    }
  }
  return kernels;
}

bool ChangesMemory(const GraphContents& contents) {
  return !contents.lasting_allocations.empty() || !contents.outside_frees.empty();
}

}  // namespace

GraphTable::Entry* GraphTable::FindUncached(CUgraphExec handle) const {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(handle);
  return entry != entries_.end() ? entry->second.get() : nullptr;
}

void GraphTable::Add(CUgraphExec handle, GraphLayout layout, bool frees_on_launch,
                     ContextId context) {
  auto entry = std::make_unique<Entry>(std::move(layout), frees_on_launch, context);
  const std::lock_guard lock(mutex_);
  entries_[handle] = std::move(entry);
  cache_.Invalidate();
}

void GraphTable::Change(CUgraphExec handle, bool may_be_stale,
                        absl::FunctionRef<void(ExecutableGraph&)> change) {
  Entry* entry = Find(handle);
  if (entry == nullptr) return;
  const std::lock_guard lock(mutex_);
  RetireContents(*entry);
  if (may_be_stale) entry->intact_at = 0;
  change(entry->graph);
}

void GraphTable::Remove(CUgraphExec handle) {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.extract(handle);
  if (entry.empty()) return;
  cache_.Invalidate();
  RetireContents(*entry.mapped());
}

void GraphTable::RemoveContext(ContextId context) {
  const std::lock_guard lock(mutex_);
  cache_.Invalidate();
  absl::erase_if(entries_, [&](const auto& entry) { return entry.second->context == context; });
}

const std::shared_ptr<const GraphContents>& GraphTable::ContentsOf(Entry& entry) const {
  if (entry.contents == nullptr) {
    entry.contents = std::make_shared<const GraphContents>(++last_id_, entry.graph.Items());
    if (!ChangesMemory(*entry.contents)) entry.plain_id = last_id_;
  }
  return entry.contents;
}

std::shared_ptr<const GraphContents> GraphTable::ContentsOf(CUgraphExec handle) const {
  Entry* entry = Find(handle);
  const std::lock_guard lock(mutex_);
  return entry != nullptr ? ContentsOf(*entry) : nullptr;
}

void GraphTable::RetireContents(Entry& entry) {
  if (entry.contents == nullptr) return;
  past_.push_back({entry.contents->id, KernelNodes(*entry.contents)});
  past_nodes_ += past_.back().kernels.size();
  while (past_.size() > kPastContents || (past_nodes_ > kPastNodes && past_.size() > 1)) {
    past_nodes_ -= past_.front().kernels.size();
    past_.pop_front();
  }
  entry.plain_id = 0;
  entry.contents = nullptr;
}

[[gnu::hot]] uint64_t GraphTable::ContentsIdOf(CUgraphExec handle) const {
  Entry* entry = Find(handle);
  if (entry == nullptr) return 0;
  if (const uint64_t id = entry->plain_id.load(std::memory_order_relaxed)) return id;
  const std::lock_guard lock(mutex_);
  return ContentsOf(*entry)->id;
}

[[gnu::hot]] std::shared_ptr<const GraphContents> GraphTable::ContentsThatChangeMemory(
    CUgraphExec handle) const {
  Entry* entry = Find(handle);
  if (entry == nullptr || entry->plain_id.load(std::memory_order_relaxed) != 0) return nullptr;
  const std::lock_guard lock(mutex_);
  return ChangesMemory(*ContentsOf(*entry)) ? entry->contents : nullptr;
}

std::vector<StaleUse> GraphTable::FindStaleUses(CUgraphExec handle) const {
  Entry* entry = Find(handle);
  if (entry == nullptr) return {};
  const std::lock_guard lock(mutex_);
  const uint64_t generation = memory_.watch_generation();
  const auto& contents = ContentsOf(*entry);
  if (!entry->index || entry->index->contents_id() != contents->id) entry->index.emplace(contents);
  std::vector<StaleUse> stale = entry->index->FindStale(memory_);
  if (stale.empty()) entry->intact_at = generation;
  return stale;
}

std::optional<Allocation> GraphTable::FindUnfreed(CUgraphExec handle) const {
  Entry* entry = Find(handle);
  if (entry == nullptr || entry->frees_on_launch) return std::nullopt;
  const std::lock_guard lock(mutex_);
  for (const GraphMemory::Reservation& reservation : ContentsOf(*entry)->lasting_allocations) {
    if (auto live = memory_.table().Find(reservation->base)) return live;
  }
  return std::nullopt;
}

std::vector<KernelLaunch> GraphTable::KernelsOf(uint64_t contents_id) const {
  std::vector<SharedNode> nodes;
  {
    const std::lock_guard lock(mutex_);
    const auto past = std::ranges::find(past_, contents_id, &Past::id);
    if (past != past_.end()) nodes = past->kernels;
    for (const auto& [handle, entry] : entries_) {
      if (entry->contents != nullptr && entry->contents->id == contents_id) {
        nodes = KernelNodes(*entry->contents);
      }
    }
  }
  std::vector<KernelLaunch> launches;
  launches.reserve(nodes.size());
  for (const SharedNode& node : nodes) {
    const auto& call = std::get<GraphNode::KernelCall>(node->work);
    launches.push_back(KernelLaunch::Of(call.launch(), *call.kernel, node->set_at));
  }
  return launches;
}

}  // namespace cuvet
