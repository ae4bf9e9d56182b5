#ifndef CUVET_SHIM_THREAD_SCOPE_H_
#define CUVET_SHIM_THREAD_SCOPE_H_

#include <atomic>
#include <cerrno>
#include <exception>
#include <utility>

#include "core/operations/call.h"

namespace cuvet {

// Per-thread state: the runtime call in progress, and whether cuvet or the driver is running.
struct ThreadScope {
  Call* runtime_call = nullptr;
  bool is_from_cupti = false;  // Whether CUPTI, not a wrapper, reported runtime_call.
  bool is_busy = false;        // In cuvet or in the driver, whose own calls are not the program's.
  bool is_forwarding = false;  // Busy with the program's own call, without any of cuvet's locks.
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadScope thread_scope;

// Called when cuvet itself throws an exception. Null until the Layer is created.
inline constinit std::atomic<void (*)(const char* what)> on_own_failure = nullptr;

// errno, without a call of glibc each time.
[[gnu::always_inline]] inline int& Errno() {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local int* place = nullptr;
  if (place == nullptr) [[unlikely]] {
    place = &errno;
  }
  return *place;
}

// Runs cuvet's own work unseen: preserves errno, catches exceptions, and skips nested CUDA hooks.
template <typename Work>
[[gnu::always_inline]] inline void RunInternal(Work work) {
  int& error = Errno();
  const int saved_error = error;
  const bool was_busy = std::exchange(thread_scope.is_busy, true);
  try {
    work();
  } catch (const std::exception& failure) {
    if (const auto report = on_own_failure.load()) report(failure.what());
  }
  thread_scope.is_busy = was_busy;
  error = saved_error;
}

}  // namespace cuvet

#endif  // CUVET_SHIM_THREAD_SCOPE_H_
