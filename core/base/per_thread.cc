#include "core/base/per_thread.h"

#include <pthread.h>

#include <stdexcept>

namespace cuvet {
namespace internal {
namespace {

constexpr size_t kMaxThreads = kThreadsPerChunk * kThreadChunks;

// No lock guards these, so a forked child cannot inherit one that is held.
constinit std::atomic<bool> taken[kMaxThreads] = {};
constinit std::atomic<size_t> index_limit = 0;
constinit pthread_once_t key_once = PTHREAD_ONCE_INIT;
constinit pthread_key_t exit_key = 0;
constinit bool has_exit_key = false;

// Unlike a thread_local's destructor, a key's runs again if a later destructor calls CUDA.
void ReleaseThreadIndex(void* flag) {
  thread_number = 0;
  static_cast<std::atomic<bool>*>(flag)->store(false);
}

}  // namespace

uint32_t ClaimThreadIndex() {
  pthread_once(&key_once,
               [] { has_exit_key = pthread_key_create(&exit_key, ReleaseThreadIndex) == 0; });
  for (uint32_t index = 0; index < kMaxThreads; ++index) {
    if (taken[index].load() || taken[index].exchange(true)) continue;
    size_t limit = index_limit.load();
    while (limit <= index && !index_limit.compare_exchange_weak(limit, index + 1)) {
    }
    if (has_exit_key) pthread_setspecific(exit_key, &taken[index]);
    thread_number = index + 1;
    return index;
  }
  throw std::length_error("too many threads");
}

size_t ThreadIndexLimit() { return index_limit.load(); }

}  // namespace internal

uint64_t ThreadSerial() {
  static constinit std::atomic<uint64_t> last = 0;
  [[gnu::tls_model("initial-exec")]] static constinit thread_local uint64_t serial = 0;
  if (serial == 0) serial = ++last;
  return serial;
}

}  // namespace cuvet
