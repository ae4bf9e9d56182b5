#include "core/checks/order/access_table.h"

#include <algorithm>

namespace cuvet {
namespace {

// Fewer than ShareAByte's default, since an access is compared with many others.
constexpr size_t kMostRowsCompared = 1 << 16;

bool AreInConflict(const MemoryAccess& a, const MemoryAccess& b) {
  if (a.span && b.span)
    return (a.writes || b.writes) && ShareAByte(*a.span, *b.span, kMostRowsCompared);
  // Kernels often only read a non-const pointer, so two such arguments prove no conflict.
  if (!a.span && !b.span) return a.writes != b.writes;
  const bool are_kernels_at_one_address =
      a.kernel != nullptr && b.kernel != nullptr && a.address == b.address;
  return (a.writes || b.writes) && (a.is_whole || b.is_whole || are_kernels_at_one_address);
}

// Whether `later` makes `earlier` redundant, so that only `later` need be kept.
bool Supersedes(const MemoryAccess& later, const MemoryAccess& earlier) {
  if (later.point.queue != earlier.point.queue || later.writes != earlier.writes) return false;
  if (!later.span) return later.kernel == earlier.kernel;
  return !later.span->has_rows() && later.span->begin <= earlier.span->begin &&
         earlier.span->end <= later.span->end;
}

}  // namespace

void AccessTable::DropFinished(Accesses& accesses) const {
  std::erase_if(accesses, [&](const MemoryAccess& a) { return order_.HasFinished(a.point); });
}

const MemoryAccess* AccessTable::FindConflict(const Accesses& earlier,
                                              const MemoryAccess& access) const {
  for (auto other = earlier.rbegin(); other != earlier.rend(); ++other) {
    if (!order_.Precedes(other->point, access.point.queue) && AreInConflict(*other, access)) {
      return &*other;
    }
  }
  return nullptr;
}

void AccessTable::Index(OfAllocation& known, const MemoryAccess& access) {
  if (access.span) return Keep(known.spans, access);
  // If one kernel runs on several streams with the same pointer but different other arguments,
  // assume that the launches partition the memory, and that all kernels given that pointer do.
  Accesses& launches = known.arguments[access.address];
  const auto takes_another_part = [&](const MemoryAccess& other) {
    return other.kernel == access.kernel && other.point.queue != access.point.queue &&
           other.variant != access.variant;
  };
  if (std::ranges::any_of(launches, takes_another_part)) known.partitioned.insert(access.address);
  Keep(launches, access);
}

void AccessTable::Keep(Accesses& accesses, const MemoryAccess& access) {
  const auto old = std::ranges::find_if(
      accesses, [&](const MemoryAccess& earlier) { return Supersedes(access, earlier); });
  if (old != accesses.end()) {
    accesses.erase(old);
  } else if (accesses.size() >= kMostSpansInAllocation) {
    accesses.erase(accesses.begin());
  } else {
    ++added_;
  }
  accesses.push_back(access);
}

bool AccessTable::FollowsAll(HappensBefore::Point point) {
  // The same piece of work may already have added another access.
  if (!frontier_.empty() && frontier_.back().tick == point.tick) return frontier_.size() == 1;
  std::erase_if(frontier_, [&](const auto& last) { return order_.Precedes(last, point.queue); });
  frontier_.push_back(point);
  return frontier_.size() == 1;
}

void AccessTable::Defer(Address end, const MemoryAccess* access) {
  if (deferred_.size() >= kMostDeferred) {
    deferred_.erase(deferred_.begin(), deferred_.begin() + kMostDeferred / 2);
  }
  deferred_.emplace_back().end = end;
  if (access != nullptr) deferred_.back().access = *access;
}

void AccessTable::Clear(Address end) {
  allocations_.erase(end);
  if (!deferred_.empty()) Defer(end, nullptr);
}

AccessTable::OfAllocation& AccessTable::AccessesOf(Address end, const MemoryAccess& access,
                                                   std::optional<MemoryAccess>* unordered) {
  const Tensor& tensor = access.tensor;
  if (tensor.size == 0) return allocations_[end];
  auto entry = tensors_.upper_bound(tensor.base);
  if (entry != tensors_.begin() && std::prev(entry)->second.end > tensor.base) --entry;
  if (entry != tensors_.end() && entry->first == tensor.base && entry->second.made == tensor.made) {
    return *entry->second.accesses;
  }
  const auto look_in = [&](const Accesses& accesses) {
    for (const MemoryAccess& earlier : accesses) {
      if (unordered != nullptr && !order_.Precedes(earlier.point, access.point.queue))
        *unordered = earlier;
    }
  };
  std::unique_ptr<OfAllocation> accesses;
  for (; entry != tensors_.end() && entry->first < tensor.end(); entry = tensors_.erase(entry)) {
    accesses = std::move(entry->second.accesses);
    look_in(accesses->spans);
    for (const auto& [address, launches] : accesses->arguments) look_in(launches);
  }
  if (accesses == nullptr) accesses = std::make_unique<OfAllocation>();
  accesses->spans.clear();
  accesses->arguments.clear();
  accesses->partitioned.clear();
  return *tensors_
              .emplace_hint(entry, tensor.base,
                            OfTensor{tensor.made, tensor.end(), std::move(accesses)})
              ->second.accesses;
}

void AccessTable::IndexDeferred() {
  for (const auto& [end, access] : deferred_) {
    if (!access) {
      allocations_.erase(end);
    } else if (!access->span || !order_.HasFinished(access->point)) {
      Index(AccessesOf(end, *access, nullptr), *access);
    }
  }
  deferred_.clear();
}

std::optional<MemoryAccess> AccessTable::Add(Address end, const MemoryAccess& access) {
  // Finished accesses are dropped only in bulk, since they can still show a pointer is partitioned.
  const bool is_same_queue = frontier_.size() == 1 && frontier_.front().queue == access.point.queue;
  // Spans in tensors are many and seldom show that, so they are dropped at once.
  const size_t enough = access.tensor.size != 0 && access.span ? 0 : kMostDeferred / 2;
  if (is_same_queue && frontier_.front().tick != access.point.tick && deferred_.size() >= enough &&
      order_.HasFinished(frontier_.front())) {
    deferred_.clear();
  }
  if (FollowsAll(access.point)) {
    Defer(end, &access);
    return std::nullopt;
  }
  IndexDeferred();
  if (added_ >= kMostAccesses) Sweep();
  std::optional<MemoryAccess> to_former_tensor;
  OfAllocation& known = AccessesOf(end, access, &to_former_tensor);
  DropFinished(known.spans);
  Index(known, access);
  if (to_former_tensor) return to_former_tensor;
  const MemoryAccess* conflict = FindConflict(known.spans, access);
  if (conflict == nullptr && !access.span && !known.partitioned.contains(access.address)) {
    conflict = FindConflict(known.arguments[access.address], access);
  } else if (conflict == nullptr &&
             (access.is_whole || (access.span && access.kernel != nullptr))) {
    for (const auto& [address, launches] : known.arguments) {
      if (conflict == nullptr) conflict = FindConflict(launches, access);
    }
  }
  return conflict != nullptr ? std::optional(*conflict) : std::nullopt;
}

// Drops the finished accesses, and then the oldest of the rest if there are still too many.
void AccessTable::Sweep() {
  std::vector<uint64_t> ticks;
  const auto for_each_list = [&](auto visit) {
    const auto visit_lists = [&](OfAllocation& known) {
      visit(known.spans);
      for (auto& [address, launches] : known.arguments) visit(launches);
    };
    for (auto& [end, known] : allocations_) visit_lists(known);
    for (auto& [base, known] : tensors_) visit_lists(*known.accesses);
  };
  for_each_list([&](Accesses& accesses) {
    DropFinished(accesses);
    for (const MemoryAccess& access : accesses) ticks.push_back(access.point.tick);
  });
  added_ = std::min(ticks.size(), kMostAccesses / 2);
  if (ticks.size() > added_) {
    const auto newest_dropped = ticks.end() - static_cast<ptrdiff_t>(added_) - 1;
    std::ranges::nth_element(ticks, newest_dropped);
    for_each_list([&](Accesses& accesses) {
      std::erase_if(accesses, [&](const auto& a) { return a.point.tick <= *newest_dropped; });
    });
  }
  const auto is_spent = [](OfAllocation& known) {
    absl::erase_if(known.arguments, [](const auto& list) { return list.second.empty(); });
    absl::erase_if(known.partitioned, [&](Address at) { return !known.arguments.contains(at); });
    return known.spans.empty() && known.arguments.empty();
  };
  absl::erase_if(allocations_, [&](auto& entry) { return is_spent(entry.second); });
  absl::erase_if(tensors_, [&](auto& entry) { return is_spent(*entry.second.accesses); });
}

}  // namespace cuvet
