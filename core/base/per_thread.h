#ifndef CUVET_CORE_BASE_PER_THREAD_H_
#define CUVET_CORE_BASE_PER_THREAD_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "core/base/processor.h"

namespace cuvet {
namespace internal {

inline constexpr size_t kThreadsPerChunk = 256;
inline constexpr size_t kThreadChunks = 1024;

// ThreadIndex() plus one, so that zero means that the thread has no index yet.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local uint32_t thread_number = 0;

uint32_t ClaimThreadIndex();
uint64_t NewThreadSerial();

// How an exiting thread reaches a PerThread, which may have been destroyed by then.
struct ThreadExitHook {
  std::mutex mutex;
  std::function<void(uint32_t thread_index)> release;  // Empty once the PerThread is gone.
};

void RunAtThreadExit(std::shared_ptr<ThreadExitHook> hook);

// Zero-filled and aligned to a cache line. A large block takes memory only where it is written.
void* AllocateZeroed(size_t bytes);
void FreeZeroed(void* block, size_t bytes);

}  // namespace internal

// A small number that no other running thread has. It is reused after the thread exits.
[[gnu::always_inline]] inline uint32_t ThreadIndex() {
  const uint32_t number = internal::thread_number;
  return number != 0 ? number - 1 : internal::ClaimThreadIndex();
}

// A number that no other thread has or ever had.
inline uint64_t ThreadSerial() {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local uint64_t serial = 0;
  if (serial == 0) [[unlikely]] {
    serial = internal::NewThreadSerial();
  }
  return serial;
}

// One T for each running thread that has asked for it, on cache lines of its own. Members without
// an initialiser start as zero. A T is destroyed when its thread exits. To keep what it holds, give
// T a method Absorb(T& exiting): one more T then collects from all the threads that have exited.
template <typename T>
class PerThread {
 public:
  PerThread() { exit_hook_->release = std::bind_front(&PerThread::Release, this); }
  PerThread(const PerThread&) = delete;
  PerThread& operator=(const PerThread&) = delete;

  ~PerThread() {
    const std::lock_guard lock(exit_hook_->mutex);
    exit_hook_->release = nullptr;
    if (const std::unique_ptr<Directory> directory{directory_.load()}) {
      for (std::atomic<Chunk*>& chunk : directory->chunks) delete chunk.load();
    }
  }

  [[gnu::always_inline]] T& Mine() const {
    const uint32_t index = internal::thread_number - 1;  // Huge if the thread has none yet.
    if (index < kInlineSlots) [[likely]] {
      if (Slot* slot = first_[index].load(std::memory_order_relaxed)) [[likely]] {
        return slot->value;
      }
    }
    return FindOrCreate();
  }

  // Visits every thread's T. No thread can create or destroy its T meanwhile.
  template <typename Visit>
  void ForEach(Visit visit) const {
    const std::lock_guard lock(exit_hook_->mutex);
    for (const OwnedSlot& slot : running_) visit(slot->value);
    if (exited_ != nullptr) visit(exited_->value);
  }

 private:
  struct alignas(kCacheLineBytes) Slot {
    T value;
    size_t place;  // The slot's index in running_.
  };
  struct SlotDeleter {
    void operator()(Slot* slot) const {
      slot->~Slot();
      internal::FreeZeroed(slot, sizeof(Slot));
    }
  };
  using OwnedSlot = std::unique_ptr<Slot, SlotDeleter>;

  struct Chunk {
    std::atomic<Slot*> slots[internal::kThreadsPerChunk] = {};
  };
  struct Directory {
    std::atomic<Chunk*> chunks[internal::kThreadChunks] = {};
  };
  // Inline slots save cache misses: a framework evicts cuvet from the CPU caches between calls.
  static constexpr size_t kInlineSlots = 15;

  static OwnedSlot NewSlot() {
    return OwnedSlot(new (internal::AllocateZeroed(sizeof(Slot))) Slot);
  }

  template <typename Part>
  Part& Ensure(std::atomic<Part*>& part) const {
    if (part.load() == nullptr) {
      const std::lock_guard lock(exit_hook_->mutex);
      if (part.load() == nullptr) part = new Part;
    }
    return *part.load();
  }

  std::atomic<Slot*>& EntryOf(size_t index) const {
    if (index < kInlineSlots) return first_[index];
    Chunk& chunk = Ensure(Ensure(directory_).chunks[index / internal::kThreadsPerChunk]);
    return chunk.slots[index % internal::kThreadsPerChunk];
  }

  [[gnu::noinline]] T& FindOrCreate() const {
    std::atomic<Slot*>& entry = EntryOf(ThreadIndex());
    if (entry.load() == nullptr) {
      const std::lock_guard lock(exit_hook_->mutex);
      running_.push_back(NewSlot());
      running_.back()->place = running_.size() - 1;
      entry = running_.back().get();
      internal::RunAtThreadExit(exit_hook_);
    }
    return entry.load()->value;
  }

  // Runs on the exiting thread, under the hook's mutex.
  void Release(uint32_t index) {
    const size_t place = EntryOf(index).exchange(nullptr)->place;
    running_.back()->place = place;
    std::swap(running_[place], running_.back());
    const OwnedSlot slot = std::move(running_.back());
    running_.pop_back();
    if constexpr (requires(T value) { value.Absorb(value); }) {
      if (exited_ == nullptr) exited_ = NewSlot();
      exited_->value.Absorb(slot->value);
    }
  }

  mutable std::atomic<Slot*> first_[kInlineSlots] = {};
  mutable std::atomic<Directory*> directory_ = nullptr;
  const std::shared_ptr<internal::ThreadExitHook> exit_hook_ =
      std::make_shared<internal::ThreadExitHook>();
  // The hook's mutex guards these.
  mutable std::vector<OwnedSlot> running_;
  OwnedSlot exited_;
};

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_PER_THREAD_H_
