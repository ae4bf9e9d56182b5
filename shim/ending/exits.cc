// Hooks the ways in which a program ends itself. A program's handler of a crash often takes one,
// and Python's worker processes all end by _exit, which runs no exit handlers.

#include <unistd.h>

#include <atomic>
#include <new>

#include "core/base/thread_stack.h"
#include "shim/ending/crash.h"
#include "shim/ending/signal_actions.h"
#include "shim/loader/loader.h"
#include "shim/process.h"

// glibc also passes the exit status to such a handler.
extern "C" int __cxa_at_quick_exit(void (*handler)(void*, int status), void* library);

namespace cuvet {
namespace {

// The first two are the same in glibc, but a sanitizer intercepts only _exit.
constinit std::atomic<void*> next_posix_exit = nullptr;
constinit std::atomic<void*> next_c_exit = nullptr;
constinit std::atomic<void*> next_exit = nullptr;
constinit std::atomic<void*> next_abort = nullptr;

[[gnu::constructor]] void WatchExits() {
  // They may be called in a signal handler or after vfork, where no look-up is safe.
  NextOf(next_posix_exit, "_exit");
  NextOf(next_c_exit, "_Exit");
  NextOf(next_exit, "exit");
  NextOf(next_abort, "abort");
  __cxa_at_quick_exit([](void*, int status) { BeforeQuickExit(status & 0xff); }, nullptr);
}

// A signal handler may call exit on a stack that has room for the exit handlers, but not for the
// checks of their CUDA calls. Returns only if that is not so, or there is no memory for another.
void ExitOnLargeStackIfNeeded(int status) {
  constexpr size_t kBytesForChecks = 16 << 10;
  if (!HasAlternateStackUnder(kBytesForChecks) || !IsLayersProcess() || ActiveLayer() == nullptr)
    return;
  try {
    WithLargeStack([&] { reinterpret_cast<void (*)(int)>(NextOf(next_exit, "exit"))(status); });
  } catch (const std::bad_alloc&) {
    return;
  }
}

}  // namespace

// Each returns the function to jump to, so that no frame of cuvet's shows in a stack or a core
// dump.
extern "C" {

[[gnu::used]] void* CuvetRoutePosixExit(int status) {
  BeforeImmediateExit(status & 0xff);
  return NextOf(next_posix_exit, "_exit");
}

[[gnu::used]] void* CuvetRouteCExit(int status) {
  BeforeImmediateExit(status & 0xff);
  return NextOf(next_c_exit, "_Exit");
}

[[gnu::used]] void* CuvetRouteExit(int status) {
  BeforeExitHandlers(status & 0xff);
  ExitOnLargeStackIfNeeded(status);
  return NextOf(next_exit, "exit");
}

[[gnu::used]] void* CuvetRouteAbort() {
  StepAsideIfCramped();
  return NextOf(next_abort, "abort");
}

}  // extern "C"
}  // namespace cuvet

CUVET_DEFINE_ROUTED_JUMP("_exit", "CuvetRoutePosixExit");
CUVET_DEFINE_ROUTED_JUMP("_Exit", "CuvetRouteCExit");
CUVET_DEFINE_ROUTED_JUMP("exit", "CuvetRouteExit");
CUVET_DEFINE_ROUTED_JUMP("abort", "CuvetRouteAbort");
