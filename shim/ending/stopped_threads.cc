#include "shim/ending/stopped_threads.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "core/base/exported_symbols.h"
#include "core/base/loaded_objects.h"
#include "shim/ending/signal_actions.h"
#include "shim/thread_ids.h"
#include "shim/thread_scope.h"

namespace cuvet {
namespace {

// How long an explanation may make no progress, as when it waits for a slow disk.
constexpr std::chrono::seconds kPatience(30);
// For what comes before it. malloc never returns if the crash was inside it, and another thread
// may hold the driver's lock while it waits for a GPU that hangs.
constexpr std::chrono::seconds kDeadline(1);
// For a signal to reach a thread that is running.
constexpr std::chrono::milliseconds kTimeToDeliver(2);
// How often a stopped thread looks whether the explanation is stuck, and how long it then runs.
constexpr std::chrono::milliseconds kStuckAfter(20);
constexpr std::chrono::microseconds kTimeToUnlock(50);

// The code of libc, and of any other library that defines malloc.
constinit std::pair<Address, Address> allocators[4] = {};
constinit std::atomic<long> ending_thread = 0;
constinit int deadline_timer = -1;
constinit std::atomic<clockid_t> ending_threads_clock = 0;  // Of its CPU time.

// What a timer's SIGSEGV means.
enum class Alarm : int { kGiveUpIfStuck, kGiveUp, kStopAgain };

bool Rings(Alarm alarm, const siginfo_t& info) {
  return info.si_code == SI_TIMER && info.si_value.sival_int == static_cast<int>(alarm);
}

// Sends this thread SIGSEGV after `delay`. Returns the timer.
int SetAlarm(Alarm alarm, std::chrono::nanoseconds delay) {
  sigevent event = {.sigev_value = {static_cast<int>(alarm)},
                    .sigev_signo = SIGSEGV,
                    .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = static_cast<pid_t>(syscall(SYS_gettid));
  const itimerspec once = {.it_value = absl::ToTimespec(absl::FromChrono(delay))};
  int timer = -1;
  syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer);
  syscall(SYS_timer_settime, timer, 0, &once, nullptr);
  return timer;
}

// Whether a thread that was stopped here may hold a lock that cuvet needs, such as malloc's. One
// that was asleep in a call of the program's holds none, and would wake early.
bool MayHoldLock(const mcontext_t& machine) {
  const auto pc = static_cast<Address>(machine.gregs[REG_RIP]);
  const auto has_pc = [&](const auto& code) { return pc >= code.first && pc < code.second; };
  return thread_scope.is_busy ||
         (machine.gregs[REG_RAX] != -EINTR && std::ranges::any_of(allocators, has_pc));
}

// Whether the program would be handed a SIGSEGV for this thread, by sigwait or a signalfd.
bool MayCollectSignal(long thread) {
  const std::string folder = absl::StrCat("/proc/self/task/", thread);
  if (long call = -1; std::ifstream(folder + "/syscall") >> call && call == SYS_rt_sigtimedwait)
    return true;
  std::ifstream status(folder + "/status");
  for (std::string word; status >> word && word != "SigBlk:";) {
  }
  uint64_t blocked = 0;
  status >> std::hex >> blocked;
  return (blocked >> (SIGSEGV - 1) & 1) != 0;
}

// A child that is forked meanwhile is not ending.
[[gnu::constructor]] void ForgetEndAtFork() {
  pthread_atfork(nullptr, nullptr, [] {
    if (!IsEnding()) return;
    deadline_timer = -1;
    ending_threads_clock = 0;
    sigset_t own;
    pthread_sigmask(SIG_SETMASK, nullptr, &own);
    ResignAsEndingThread();
    pthread_sigmask(SIG_SETMASK, &own, nullptr);
  });
}

}  // namespace

bool BecomeEndingThread() {
  long none = 0;
  return ending_thread.compare_exchange_strong(none, syscall(SYS_gettid));
}

bool IsEnding() { return ending_thread != 0; }

bool IsEndingThread() { return ending_thread == syscall(SYS_gettid); }

void ResignAsEndingThread() {
  ReleaseCrashSignals();
  ending_thread = 0;
}

void FindAllocators() {
  auto* next = std::begin(allocators);
  for (const Address function : FindAllDefinitions("malloc", "")) {
    const std::optional<LoadedObject> object = ObjectAt(function);
    if (object && next != std::end(allocators)) *next++ = {object->begin, object->end};
  }
}

bool StartDeadline() {
  if (deadline_timer >= 0) return true;
  SeizeCrashSignals();
  deadline_timer = SetAlarm(Alarm::kGiveUp, kDeadline);
  return deadline_timer >= 0;
}

void CancelDeadline() {
  // Stopped threads wait for as long as it takes, so it must stay.
  if (deadline_timer >= 0 && ending_threads_clock == 0)
    syscall(SYS_timer_delete, std::exchange(deadline_timer, -1));
}

void ExtendDeadline() {
  if (ending_threads_clock != 0) return;
  // Enough to bypass the thread's cache, and so to wait for malloc's lock.
  constexpr size_t kProbeBytes = 64 << 10;
  void* volatile probe = std::malloc(kProbeBytes);
  std::free(probe);
  CancelDeadline();
  deadline_timer = SetAlarm(Alarm::kGiveUpIfStuck, kPatience);
}

void StopOtherThreads() {
  if (ending_threads_clock != 0) return;
  std::vector<long> threads = ThreadIds();
  std::erase(threads, ending_thread.load());
  std::erase_if(threads, MayCollectSignal);
  if (clockid_t clock = 0;
      deadline_timer >= 0 && pthread_getcpuclockid(pthread_self(), &clock) == 0)
    ending_threads_clock = clock;
  // Under the loader's lock, so that none is stopped while it holds that.
  VisitObjects([&](const dl_phdr_info&) {
    for (const long thread : threads) syscall(SYS_tgkill, getpid(), thread, SIGSEGV);
    std::this_thread::sleep_for(kTimeToDeliver);
    return true;
  });
}

void AwaitEnd() {
  if (IsEnding() && !IsEndingThread()) StayStopped({}, {});
}

// Reading symbols keeps touching new pages, which neither a deadlock nor an endless loop does.
bool MayGoOnExplaining(const siginfo_t& info) {
  static constinit long pages_touched = 0;
  rusage usage = {};
  if (!Rings(Alarm::kGiveUpIfStuck, info) || getrusage(RUSAGE_THREAD, &usage) != 0) return false;
  const long pages = usage.ru_minflt + usage.ru_majflt;
  if (std::exchange(pages_touched, pages) == pages) return false;
  syscall(SYS_timer_delete, info.si_timerid);
  deadline_timer = SetAlarm(Alarm::kGiveUpIfStuck, kPatience);
  return true;
}

bool StayStopped(const siginfo_t& info, const mcontext_t& machine) {
  if (Rings(Alarm::kStopAgain, info)) syscall(SYS_timer_delete, info.si_timerid);
  const bool may_run = info.si_signo == SIGSEGV && info.si_code <= 0 && ending_threads_clock != 0 &&
                       MayHoldLock(machine);
  timespec before = {};
  // Once the ending thread has set its alarm, that decides when to give up.
  for (auto waited = 0 * kStuckAfter; waited < kPatience || ending_threads_clock != 0;
       waited += kStuckAfter) {
    std::this_thread::sleep_for(kStuckAfter);
    if (!IsEnding()) return true;
    timespec now = {};
    if (!may_run || syscall(SYS_clock_gettime, ending_threads_clock.load(), &now) != 0) continue;
    if (now.tv_sec == before.tv_sec && now.tv_nsec == before.tv_nsec) {
      SetAlarm(Alarm::kStopAgain, kTimeToUnlock);
      return true;
    }
    before = now;
  }
  return false;
}

}  // namespace cuvet
