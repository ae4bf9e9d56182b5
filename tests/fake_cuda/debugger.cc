// The library that the driver loads to write a dump. The fake's tells of the progress, and with
// FAKE_CUDA_LATE_EXCEPTION set, stays at work after the error has come.

#include <poll.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

const bool shows_progress = std::getenv("CUDA_COREDUMP_SHOW_PROGRESS") != nullptr;

class LateWork {
 public:
  ~LateWork() { Disturb(); }

  // The real one crashes if the process ends under it. A context's end is presumed to be as bad.
  void Disturb() const {
    if (is_under_way_) std::raise(SIGSEGV);
  }

  void Start() {
    is_under_way_ = true;
    std::thread thread([this] {
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
      is_under_way_ = false;
      poll(nullptr, 0, -1);
    });
    pthread_setname_np(thread.native_handle(), "cuda-EvtHandlr");
    thread.detach();
  }

 private:
  std::atomic<bool> is_under_way_ = false;
};

LateWork late_work;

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
  if (std::getenv("FAKE_CUDA_LATE_EXCEPTION") != nullptr) late_work.Start();
}

extern "C" [[gnu::visibility("default")]] void FakeTellOfContextsEnd() { late_work.Disturb(); }
