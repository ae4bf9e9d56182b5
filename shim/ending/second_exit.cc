#include "shim/ending/second_exit.h"

#include <gnu/libc-version.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

namespace cuvet {
namespace {

constinit std::atomic<bool> has_any_thread_exited = false;
// An exit handler may call exit again.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool has_this_thread_exited = false;
constinit std::atomic<int> own_handlers_running = 0;
constinit std::atomic<int> second_status = 0;

[[gnu::constructor]] void ForgetExitsAtFork() {
  pthread_atfork(nullptr, nullptr, [] {
    has_any_thread_exited = has_this_thread_exited;
    own_handlers_running = 0;
    second_status = 0;
  });
}

}  // namespace

bool NoteExit(int status) {
  if (std::exchange(has_this_thread_exited, true) || !has_any_thread_exited.exchange(true) ||
      strverscmp(gnu_get_libc_version(), "2.41") >= 0) {
    return false;
  }
  // Without cuvet's handler, the process might have been gone by now.
  if (status != 0 && own_handlers_running == 0) second_status = status;
  return true;
}

void LetFirstThreadExit() {
  constexpr std::chrono::milliseconds kStep(10);
  constexpr std::chrono::milliseconds kForProgramsHandlers(200);
  constexpr std::chrono::seconds kLongestWait(5);
  auto programs_time = 0 * kStep;
  for (auto waited = 0 * kStep; waited < kLongestWait && programs_time < kForProgramsHandlers;
       waited += kStep) {
    std::this_thread::sleep_for(kStep);
    if (own_handlers_running == 0) programs_time += kStep;
  }
}

void HoldSecondExitDuring(absl::FunctionRef<void()> work) {
  ++own_handlers_running;
  work();
  --own_handlers_running;
}

int StatusOfSecondExit() { return second_status; }

}  // namespace cuvet
