// _exit runs no exit handlers, and Python's worker processes all end by it. One that has failed
// still shows its held notes and its verdict, as after an abort.

#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "core/report/output.h"
#include "shim/loader/loader.h"

namespace cuvet {
namespace {

using Exit = void(int);

// The two are the same in glibc, but a sanitizer intercepts only the first.
constinit std::atomic<Exit*> next_posix_exit = nullptr;
constinit std::atomic<Exit*> next_c_exit = nullptr;

// They may be called in a signal handler or after vfork, where no look-up is safe.
[[gnu::constructor]] void FindExitFunctions() {
  NextOf(next_posix_exit, "_exit");
  NextOf(next_c_exit, "_Exit");
}

[[noreturn]] void ExitThrough(Exit* next, int status) {
  if ((status & 0xff) != 0) WriteLastWords();
  next(status);
  __builtin_unreachable();
}

}  // namespace
}  // namespace cuvet

extern "C" [[gnu::visibility("default")]] void _exit(int status) {
  cuvet::ExitThrough(cuvet::NextOf(cuvet::next_posix_exit, "_exit"), status);
}

extern "C" [[gnu::visibility("default")]] void _Exit(int status) noexcept {
  cuvet::ExitThrough(cuvet::NextOf(cuvet::next_c_exit, "_Exit"), status);
}
