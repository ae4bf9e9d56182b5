#include "core/stack/fork_gate.h"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <chrono>

namespace cuvet {
namespace {

constinit std::atomic<int> walking_threads = 0;
constinit std::atomic<int> forking_threads = 0;
// Above zero in a thread that is walking or forking, which must not wait for itself.
[[gnu::tls_model("initial-exec")]] constinit thread_local int gate_depth = 0;

// Gives up after a second, since another library's fork handler may hold what the other side needs.
bool AwaitZero(const std::atomic<int>& count) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (count != 0 && std::chrono::steady_clock::now() < deadline) sched_yield();
  return count == 0;
}

[[gnu::constructor]] void WatchForks() {
  pthread_atfork(
      [] {
        ++forking_threads;
        if (gate_depth++ == 0) AwaitZero(walking_threads);
      },
      [] {
        --gate_depth;
        --forking_threads;
      },
      [] {
        walking_threads = --gate_depth != 0 ? 1 : 0;
        forking_threads = 0;
      });
}

}  // namespace

NoFork::NoFork() {
  if (gate_depth++ != 0) return;
  for (bool is_patient = true; ++walking_threads, forking_threads != 0 && is_patient;) {
    --walking_threads;
    is_patient = AwaitZero(forking_threads);
  }
}

NoFork::~NoFork() {
  if (--gate_depth == 0) --walking_threads;
}

}  // namespace cuvet
