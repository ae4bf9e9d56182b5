#include "core/stack/known_stacks.h"

#include <algorithm>
#include <utility>

namespace cuvet {

uint64_t StackShape::ForkKey(uint64_t key, Address sp) const {
  return Hash(Mix(key, fork), sp, fork);
}

void StackShapes::Add(uint64_t key, Address sp, std::span<const uint16_t> slots) {
  if (used_ >= kCapacity * 3 / 4) {
    std::ranges::fill(shapes_, StackShape{});
    used_ = 0;
  }
  for (int forks = 0; forks <= kMaxForks; ++forks) {
    StackShape& shape = Find(key);
    if (shape.tag == 0) {
      shape = {.tag = TagOf(key),
               .size = static_cast<uint8_t>(slots.size()),
               .fork = StackShape::kNoFork};
      std::ranges::copy(slots, shape.slots);
      ++used_;
      return;
    }
    const std::span<const uint16_t> known(shape.slots, shape.size);
    if (std::ranges::equal(known, slots)) return;
    // Up to here the slots hold return addresses in both stacks, and the last of those differ.
    const auto shared = std::ranges::mismatch(known, slots).in1 - known.begin();
    shape.fork = std::min(shape.fork, static_cast<uint8_t>(shared));
    key = shape.ForkKey(key, sp);
  }
}

void KnownTraces::Add(const Entry& entry) {
  if (used_ >= entries_.size() / 2) {
    const bool may_grow = entries_.size() < kLargestCapacity;
    const std::vector<Entry> old =
        std::exchange(entries_, std::vector<Entry>(entries_.size() * (may_grow ? 2 : 1)));
    for (const Entry& kept : old) {
      if (may_grow && kept.id != TraceId::kNone) Find(kept.hash) = kept;
    }
    if (!may_grow) used_ = 0;
  }
  Entry& place = Find(entry.hash);
  used_ += place.id == TraceId::kNone ? 1 : 0;
  place = entry;
}

}  // namespace cuvet
