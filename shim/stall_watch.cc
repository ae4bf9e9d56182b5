#include "shim/stall_watch.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <future>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/fault/watchdog.h"
#include "core/report/output.h"
#include "shim/event_threads.h"
#include "shim/process.h"

namespace cuvet {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kStallLookInterval(250);
constexpr int kLooksToBeSure = 20;
// A fault may follow at once, so the first looks, which tell the threads apart, come quickly.
constexpr uint64_t kFirstLooks = 20;
constexpr std::chrono::milliseconds kFirstLookInterval(2);
// The spinning thread holds locks that the explanation may need.
constexpr std::chrono::seconds kLongestExplanation(20);

constexpr std::string_view kStallAdvice =
    "a profiler and GPU core dumps are both on, so the driver cannot deliver the fault and cuvet "
    "ends the process; with attribution=0 the program gets its error";

struct EventThread {
  uint64_t looks_in_poll = 0;
  uint64_t looks_elsewhere = 0;
  std::string sleeps;
  uint64_t user_time = 0;
  int spinning_looks = 0;
};

// Counts the looks at which it had run, since it last slept.
void LookAt(const fs::path& folder, EventThread& thread) {
  if (const std::optional<int> call = SystemCallOf(folder)) {
    ++(call == SYS_poll || call == SYS_ppoll ? thread.looks_in_poll : thread.looks_elsewhere);
  }

  const std::string status = ReadThreadFile(folder / "status");
  std::string sleeps = status.substr(std::min(status.find("\nvoluntary_ctxt"), status.size()));
  sleeps.resize(std::min(sleeps.find('\n', 1), sleeps.size()));
  constexpr size_t kUserTimeField = 13;
  const std::vector<std::string> fields = absl::StrSplit(ReadThreadFile(folder / "stat"), ' ');
  uint64_t user_time = 0;
  if (fields.size() <= kUserTimeField || !absl::SimpleAtoi(fields[kUserTimeField], &user_time)) {
    return;
  }
  if (std::exchange(thread.user_time, user_time) != user_time) ++thread.spinning_looks;
  if (std::exchange(thread.sleeps, sleeps) != sleeps) thread.spinning_looks = 0;
}

void AwaitStall() {
  absl::flat_hash_map<std::string, EventThread> threads;
  for (uint64_t looks = 0;; ++looks) {
    absl::flat_hash_map<std::string, EventThread> alive;
    for (const fs::path& folder : EventThreadFolders()) {
      EventThread& thread = alive[folder.string()] = threads[folder.string()];
      LookAt(folder, thread);
      if (looks < kFirstLooks) thread.spinning_looks = 0;
      if (thread.spinning_looks >= kLooksToBeSure && thread.looks_in_poll > thread.looks_elsewhere)
        return;
    }
    threads = std::move(alive);
    std::this_thread::sleep_for(looks < kFirstLooks ? kFirstLookInterval : kStallLookInterval);
  }
}

}  // namespace

void WatchForStall() {
  static constinit std::atomic<pid_t> watched = 0;
  if (watched.exchange(getpid()) == getpid()) return;
  Layer& layer = TheLayer();
  layer.faults().StopDoubting();
  layer.reporter().MarkUnavailable(
      "which kernel faulted, by a GPU core dump, since a profiler uses CUPTI");
  StartQuietThread([&layer] {
    AwaitStall();
    const auto explained = std::async(std::launch::async, [&] {
      thread_scope.is_busy = true;
      layer.faults().ReportUndelivered(kStallAdvice);
    });
    if (explained.wait_for(kLongestExplanation) == std::future_status::timeout) {
      WriteToStderr([](const Painter&) {
        return absl::StrCat("cuvet: a kernel has faulted; ", kStallAdvice, "\n");
      });
    }
    std::abort();
  }).detach();
}

}  // namespace cuvet
