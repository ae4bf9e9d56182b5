// _exit runs no exit handlers, and Python's worker processes all end by it. One that has failed
// still shows its held notes and its verdict, as after an abort.

#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "core/report/output.h"
#include "shim/loader/loader.h"

namespace cuvet {
namespace {

constinit std::atomic<void (*)(int)> next_exit = nullptr;

// _exit may be called in a signal handler or after vfork, where no look-up is safe.
[[gnu::constructor]] void FindExit() { NextOf(next_exit, "_exit"); }

[[noreturn]] void ExitImmediately(int status) {
  if ((status & 0xff) != 0) WriteLastWords();
  NextOf(next_exit, "_exit")(status);
  __builtin_unreachable();
}

}  // namespace
}  // namespace cuvet

extern "C" [[gnu::visibility("default")]] void _exit(int status) { cuvet::ExitImmediately(status); }

extern "C" [[gnu::visibility("default")]] void _Exit(int status) noexcept {
  cuvet::ExitImmediately(status);
}
