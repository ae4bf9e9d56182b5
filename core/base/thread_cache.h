#ifndef CUVET_CORE_BASE_THREAD_CACHE_H_
#define CUVET_CORE_BASE_THREAD_CACHE_H_

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/base/per_thread.h"

namespace cuvet {

// Spreads addresses, whose low bits are mostly zero, over a table of a power-of-two size.
template <size_t kSlots>
constexpr size_t SlotOf(Address key) {
  static_assert(std::has_single_bit(kSlots) && kSlots > 1);
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return (key * kGoldenRatio) >> (64 - std::countr_zero(kSlots));
}

// A per-thread cache of lookups in a shared table. A hit takes no lock and writes nothing.
template <typename Value, size_t kSlots>
class ThreadCache {
 public:
  // The reference lasts until this thread's next Get.
  template <typename LookUp>
  [[gnu::always_inline]] const Value& Get(Address key, LookUp look_up) const {
    Entry& entry = entries_.Mine().slots[SlotOf<kSlots>(key)];
    const uint64_t generation = generation_.load(std::memory_order_acquire);
    if (entry.key != key || entry.generation != generation) [[unlikely]] {
      Fill(entry, key, generation, look_up);
    }
    return entry.value;
  }

  // Call after changing the table.
  void Invalidate() { generation_.fetch_add(1, std::memory_order_release); }

 private:
  struct Entry {
    Address key = 0;
    uint64_t generation = 0;
    Value value = {};
  };
  struct Entries {
    Entry slots[kSlots];
  };

  template <typename LookUp>
  [[gnu::noinline]] static void Fill(Entry& entry, Address key, uint64_t generation,
                                     LookUp look_up) {
    entry = {key, generation, look_up()};
  }

  std::atomic<uint64_t> generation_ = 1;
  PerThread<Entries> entries_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_THREAD_CACHE_H_
