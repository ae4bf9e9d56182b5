#include "shim/ending/stopped_threads.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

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

}  // namespace

void FindAllocators() {
  auto* next = std::begin(allocators);
  for (const Address function : FindAllDefinitions("malloc", "")) {
    const std::optional<LoadedObject> object = ObjectAt(function);
    if (object && next != std::end(allocators)) *next++ = {object->begin, object->end};
  }
}

bool StartDeadline() {
  if (deadline_timer >= 0) return true;
  SeizeSegmentationFaults();
  deadline_timer = SetAlarm(Alarm::kGiveUp, kDeadline);
  return deadline_timer >= 0;
}

void CancelDeadline() {
  if (deadline_timer >= 0) syscall(SYS_timer_delete, std::exchange(deadline_timer, -1));
}

void StopOtherThreads() {
  if (ending_threads_clock != 0) return;
  const std::vector<long> threads = ThreadIds();
  CancelDeadline();
  const bool has_alarm = SetAlarm(Alarm::kGiveUpIfStuck, kPatience) >= 0;
  if (clockid_t clock = 0; has_alarm && pthread_getcpuclockid(pthread_self(), &clock) == 0)
    ending_threads_clock = clock;
  // Under the loader's lock, so that none is stopped while it holds that.
  VisitObjects([&](const dl_phdr_info&) {
    for (const long thread : threads) {
      if (thread != syscall(SYS_gettid)) syscall(SYS_tgkill, getpid(), thread, SIGSEGV);
    }
    std::this_thread::sleep_for(kTimeToDeliver);
    return true;
  });
}

void AwaitEnd() { StayStopped({}, {}); }

// Reading symbols keeps touching new pages, which neither a deadlock nor an endless loop does.
bool MayGoOnExplaining(const siginfo_t& info) {
  static constinit long pages_touched = 0;
  rusage usage = {};
  if (!Rings(Alarm::kGiveUpIfStuck, info) || getrusage(RUSAGE_THREAD, &usage) != 0) return false;
  const long pages = usage.ru_minflt + usage.ru_majflt;
  if (std::exchange(pages_touched, pages) == pages) return false;
  syscall(SYS_timer_delete, info.si_timerid);
  SetAlarm(Alarm::kGiveUpIfStuck, kPatience);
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
