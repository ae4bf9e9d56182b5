#include "core/base/per_thread.h"

#include <pthread.h>
#include <sys/mman.h>

#include <cstring>
#include <new>
#include <stdexcept>
#include <utility>

namespace cuvet {
namespace internal {
namespace {

constexpr size_t kMaxThreads = kThreadsPerChunk * kThreadChunks;
constexpr size_t kSmallestMappedBlock = 64 << 10;

using ExitHooks = std::vector<std::shared_ptr<ThreadExitHook>>;

// No lock guards these, so a forked child cannot inherit one that is held.
constinit std::atomic<bool> taken[kMaxThreads] = {};
constinit pthread_once_t key_once = PTHREAD_ONCE_INIT;
constinit pthread_key_t exit_key = 0;
constinit bool has_exit_key = false;

[[gnu::tls_model("initial-exec")]] constinit thread_local ExitHooks* exit_hooks = nullptr;

// Unlike a thread_local's destructor, a key's runs again if a later destructor calls CUDA.
void ReleaseThread(void* index_flag) {
  if (const std::unique_ptr<ExitHooks> hooks{std::exchange(exit_hooks, nullptr)}) {
    for (const std::shared_ptr<ThreadExitHook>& hook : *hooks) {
      const std::lock_guard lock(hook->mutex);
      try {
        if (hook->release) hook->release(thread_number - 1);
      } catch (const std::bad_alloc&) {
        continue;  // What the thread recorded is lost, but the program goes on.
      }
    }
  }
  thread_number = 0;
  static_cast<std::atomic<bool>*>(index_flag)->store(false);
}

void WatchThreadExits() {
  has_exit_key = pthread_key_create(&exit_key, ReleaseThread) == 0;
  // In a forked child, threads that no longer exist may hold the hooks' mutexes.
  pthread_atfork(nullptr, nullptr, [] { exit_hooks = nullptr; });
}

}  // namespace

uint32_t ClaimThreadIndex() {
  pthread_once(&key_once, WatchThreadExits);
  for (uint32_t index = 0; index < kMaxThreads; ++index) {
    if (taken[index].load() || taken[index].exchange(true)) continue;
    if (has_exit_key) pthread_setspecific(exit_key, &taken[index]);
    thread_number = index + 1;
    return index;
  }
  throw std::length_error("too many threads");
}

void RunAtThreadExit(std::shared_ptr<ThreadExitHook> hook) {
  if (exit_hooks == nullptr) exit_hooks = new ExitHooks;
  exit_hooks->push_back(std::move(hook));
}

void* AllocateZeroed(size_t bytes) {
  if (bytes < kSmallestMappedBlock) {
    return std::memset(operator new(bytes, std::align_val_t{kCacheLineBytes}), 0, bytes);
  }
  void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc();
  madvise(block, bytes, MADV_NOHUGEPAGE);  // A huge page would commit 2 MiB at once.
  return block;
}

void FreeZeroed(void* block, size_t bytes) {
  if (bytes < kSmallestMappedBlock) {
    operator delete(block, std::align_val_t{kCacheLineBytes});
  } else {
    munmap(block, bytes);
  }
}

}  // namespace internal

uint64_t internal::NewThreadSerial() {
  static constinit std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace cuvet
