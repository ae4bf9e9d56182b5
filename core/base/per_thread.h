#ifndef CUVET_CORE_BASE_PER_THREAD_H_
#define CUVET_CORE_BASE_PER_THREAD_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/base/processor.h"

// Present in a program that is built with ThreadSanitizer, which sees cuvet's calls of malloc and
// of pthreads but not its atomics.
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_acquire(void* address);
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_release(void* address);

namespace cuvet {
namespace internal {

inline constexpr size_t kThreadsPerChunk = 256;
inline constexpr size_t kThreadChunks = 1024;

// One more than the index, so that zero means none yet.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local uint32_t thread_number = 0;

uint32_t ClaimThreadIndex();
size_t ThreadIndexLimit();

}  // namespace internal

// A small number that no other running thread has. It passes on when the thread exits.
inline uint32_t ThreadIndex() {
  const uint32_t number = internal::thread_number;
  return number != 0 ? number - 1 : internal::ClaimThreadIndex();
}

// A number that no other thread has or ever had.
uint64_t ThreadSerial();

// One T for each thread, on cache lines of its own. A T outlives its thread and is inherited by a
// later one, so memory follows the peak number of threads and nothing is lost when one exits.
template <typename T>
class PerThread {
 public:
  PerThread() = default;
  PerThread(const PerThread&) = delete;
  PerThread& operator=(const PerThread&) = delete;

  ~PerThread() {
    for (size_t index = 0; index < internal::ThreadIndexLimit(); ++index) delete SlotAt(index);
    if (const std::unique_ptr<Directory> directory{directory_.load()}) {
      for (std::atomic<Chunk*>& chunk : directory->chunks) delete chunk.load();
    }
  }

  [[gnu::always_inline]] T& Mine() const {
    const uint32_t index = ThreadIndex();
    Slot* slot = index < kInlineSlots ? first_[index].load(std::memory_order_relaxed) : nullptr;
    return slot != nullptr ? slot->value : FindOrCreate(index);
  }

  template <typename Visit>
  void ForEach(Visit visit) const {
    for (size_t index = 0, limit = internal::ThreadIndexLimit(); index < limit; ++index) {
      Slot* slot = SlotAt(index);
      if (slot == nullptr) continue;
      if (__tsan_acquire != nullptr) __tsan_acquire(slot);
      visit(slot->value);
    }
  }

 private:
  struct alignas(kCacheLineBytes) Slot {
    T value;
  };
  struct Chunk {
    std::atomic<Slot*> slots[internal::kThreadsPerChunk] = {};
  };

  struct Directory {
    std::atomic<Chunk*> chunks[internal::kThreadChunks] = {};
  };
  // A framework evicts cuvet from the caches between calls, so each page and line touched counts.
  static constexpr size_t kInlineSlots = 15;

  template <typename Part>
  static Part& Ensure(std::atomic<Part*>& part) {
    if (Part* expected = part.load(); expected == nullptr) {
      auto* fresh = new Part;
      if (__tsan_release != nullptr) __tsan_release(fresh);
      if (!part.compare_exchange_strong(expected, fresh)) delete fresh;
    }
    return *part.load();
  }

  std::atomic<Slot*>& PlaceOf(size_t index) const {
    if (index < kInlineSlots) return first_[index];
    Chunk& chunk = Ensure(Ensure(directory_).chunks[index / internal::kThreadsPerChunk]);
    return chunk.slots[index % internal::kThreadsPerChunk];
  }

  Slot* SlotAt(size_t index) const { return PlaceOf(index).load(); }
  [[gnu::noinline]] T& FindOrCreate(uint32_t index) const { return Ensure(PlaceOf(index)).value; }

  mutable std::atomic<Slot*> first_[kInlineSlots] = {};
  mutable std::atomic<Directory*> directory_ = nullptr;
};

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_PER_THREAD_H_
