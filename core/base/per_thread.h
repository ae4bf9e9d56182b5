#ifndef CUVET_CORE_BASE_PER_THREAD_H_
#define CUVET_CORE_BASE_PER_THREAD_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/base/processor.h"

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
    for (std::atomic<Chunk*>& chunk : chunks_) {
      if (const std::unique_ptr<Chunk> owned{chunk.load()}) {
        for (std::atomic<Slot*>& slot : owned->slots) delete slot.load();
      }
    }
  }

  [[gnu::always_inline]] T& Mine() const {
    const uint32_t index = ThreadIndex();
    Slot* slot = SlotAt(index);
    return slot != nullptr ? slot->value : Create(index);
  }

  template <typename Visit>
  void ForEach(Visit visit) const {
    for (size_t index = 0, limit = internal::ThreadIndexLimit(); index < limit; ++index) {
      if (Slot* slot = SlotAt(index)) visit(slot->value);
    }
  }

 private:
  struct alignas(kCacheLineBytes) Slot {
    T value;
  };
  struct Chunk {
    std::atomic<Slot*> slots[internal::kThreadsPerChunk] = {};
  };

  Slot* SlotAt(size_t index) const {
    const Chunk* chunk = chunks_[index / internal::kThreadsPerChunk].load();
    return chunk != nullptr ? chunk->slots[index % internal::kThreadsPerChunk].load() : nullptr;
  }

  [[gnu::noinline]] T& Create(uint32_t index) const {
    std::atomic<Chunk*>& chunk = chunks_[index / internal::kThreadsPerChunk];
    if (Chunk* expected = chunk.load(); expected == nullptr) {
      auto* fresh = new Chunk;
      if (!chunk.compare_exchange_strong(expected, fresh)) delete fresh;
    }
    auto* slot = new Slot;
    chunk.load()->slots[index % internal::kThreadsPerChunk].store(slot);
    return slot->value;
  }

  mutable std::atomic<Chunk*> chunks_[internal::kThreadChunks] = {};
};

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_PER_THREAD_H_
