// The library that the driver loads to write a dump. The fake's only tells of the progress.

#include <cstdio>
#include <cstdlib>

namespace {

const bool shows_progress = std::getenv("CUDA_COREDUMP_SHOW_PROGRESS") != nullptr;

}  // namespace

// `kernel` is null if the dump fails before it comes to a faulting warp.
extern "C" [[gnu::visibility("default")]] void FakeTellOfDump(const char* kernel, int exception) {
  constexpr char kStart[] = "[12:00:00.000000] coredump:";
  std::fprintf(stderr, "%s Starting GPU coredump generation\n", kStart);
  if (shows_progress && kernel != nullptr) {
    std::fprintf(stderr, "%s Detected an exception of type CUDBG_EXCEPTION (%d)\n", kStart,
                 exception);
    std::fprintf(stderr, "%s   #0\t0x7f02f77b0a70\t%s\n", kStart, kernel);
  }
}
