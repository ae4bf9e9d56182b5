#include "core/stack/trace.h"

namespace cuvet {

Trace TraceDepot::Capture(std::string_view api, Frame origin) const {
  Address pcs[kMaxDepth];
  return {api, {pcs, pcs + unwinder_.Unwind(origin, pcs)}};
}

TraceId TraceDepot::Remember(std::string_view api, Frame origin) {
  Address pcs[kMaxDepth];
  return Keep({api, {pcs, unwinder_.Unwind(origin, pcs)}});
}

TraceId TraceDepot::Recognise(std::string_view api, Frame origin, Address hint, bool) {
  const std::span<const Address> pcs = unwinder_.Recognise(origin, hint);
  const Key key(api, {pcs.data(), pcs.size()});
  TraceId& id = recognised_.Mine()[absl::HashOf(key)];
  if (id == TraceId::kNone) id = Keep(key);
  return id;
}

TraceId TraceDepot::Keep(Key key) {
  const std::string_view api = key.first;
  const std::lock_guard lock(mutex_);
  if (traces_.size() >= kMaxTraces && !ids_.contains(key)) key.second = {};
  if (const auto known = ids_.find(key); known != ids_.end()) return known->second;
  const auto id = static_cast<TraceId>(traces_.size());
  traces_.push_back({api, {key.second.begin(), key.second.end()}});
  ids_.emplace(Key(api, traces_.back().pcs), id);
  return id;
}

Trace TraceDepot::Find(TraceId id) const {
  const std::lock_guard lock(mutex_);
  return traces_[static_cast<size_t>(id)];
}

}  // namespace cuvet
