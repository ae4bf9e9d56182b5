#include "shim/crash.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <thread>
#include <vector>

#include "absl/time/time.h"
#include "core/base/host_memory.h"
#include "core/report/output.h"
#include "shim/loader/loader.h"
#include "shim/process.h"
#include "shim/static_runtime/cupti_tap.h"
#include "shim/thread_scope.h"

namespace cuvet {
namespace {

// Reading a large program's symbols takes seconds.
constexpr std::chrono::seconds kPatience(30);
// For the first call of malloc, which never returns if the crash was inside it.
constexpr std::chrono::seconds kPatienceWithMalloc(1);
// How often a stopped thread looks whether the explanation is stuck, and how long it then runs.
constexpr std::chrono::milliseconds kStuckAfter(20);
constexpr std::chrono::microseconds kTimeToUnlock(50);
// Enough to reach from the driver's frames into the runtime's.
constexpr size_t kStackWordsSearched = 512;

constinit Address driver_begin = 0;
constinit Address driver_end = 0;
// The libraries whose locks an explanation takes: the allocators, the unwinder and the loader.
constexpr std::string_view kLockingFunctions[] = {"malloc", "_Unwind_Find_FDE", "__tls_get_addr"};
constinit std::pair<Address, Address> locking_code[12] = {};
constinit std::atomic<long> crashing_thread = 0;
constinit std::atomic<clockid_t> crashing_threads_clock = 0;  // Of its CPU time.

// The function that the program would call without cuvet.
template <typename Function>
Function* NextOf(std::atomic<Function*>& next, const char* name) {
  if (next.load() == nullptr) next = reinterpret_cast<Function*>(RealDlsym(RTLD_NEXT, name));
  return next.load();
}

constinit std::atomic<int (*)(int, const struct sigaction*, struct sigaction*)> next_sigaction =
    nullptr;
constinit std::atomic<sighandler_t (*)(int, sighandler_t)> next_signal = nullptr;

// Both may be called in a signal handler, where no look-up is safe.
[[gnu::constructor]] void FindSignalFunctions() {
  NextOf(next_sigaction, "sigaction");
  NextOf(next_signal, "signal");
}

// Once cuvet's handler of SIGSEGV must stay in place, the program's is kept here.
constinit std::atomic<bool> is_standing_in = false;
constinit struct sigaction programs_action = {};
constinit std::atomic<pid_t> standing_in_for = 0;

// Not in a child of vfork, which shares programs_action with its parent.
bool KeepsActionOf(int signal) {
  return signal == SIGSEGV && is_standing_in && standing_in_for == getpid();
}

// Asks Linux itself, since a sanitizer hides its own handlers from sigaction. Zero is the default.
Address HandlerOf(int signal) {
  Address action[4] = {1};  // Starts with the handler.
  syscall(SYS_rt_sigaction, signal, nullptr, action, sizeof(Address));
  return action[0];
}

// The page fault's error code has a bit for a write. Some sandboxes leave the code all zero.
std::optional<bool> IsWrite(const mcontext_t& machine) {
  constexpr greg_t kWrite = 2;
  const greg_t error = machine.gregs[REG_ERR];
  return error != 0 ? std::optional((error & kWrite) != 0) : std::nullopt;
}

Call FaultingCall(const mcontext_t& machine) {
  const auto value = [&](int index) { return static_cast<Address>(machine.gregs[index]); };
  // Unwinding takes a pc for a return address, which lies after its instruction.
  return {.api = "host code", .origin = {value(REG_RIP) + 1, value(REG_RSP), value(REG_RBP)}};
}

// Returns whether the fault was on memory that a check had protected, so that it can be tried
// again.
bool AdmitAccess(const siginfo_t& info, const mcontext_t& machine) {
  Layer* layer = internal::layer.load();
  if (layer == nullptr || info.si_code != SEGV_ACCERR) return false;
  const HostAccess access{.address = reinterpret_cast<Address>(info.si_addr),
                          .writes = IsWrite(machine),
                          .is_programs = !thread_scope.is_busy};
  Call call = FaultingCall(machine);
  bool is_admitted = false;
  RunInternal([&] { WithLargeStack([&] { is_admitted = layer->OnHostAccess(access, call); }); });
  return is_admitted;
}

// Calls the program's handler as Linux would have. Returns false if it has none.
bool PassOn(siginfo_t* info, void* context) {
  struct sigaction action = programs_action;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
    return action.sa_handler == SIG_IGN && info->si_code <= 0;
  if ((action.sa_flags & SA_RESETHAND) != 0) programs_action = {};
  if ((action.sa_flags & SA_NODEFER) == 0) sigaddset(&action.sa_mask, SIGSEGV);
  pthread_sigmask(SIG_BLOCK, &action.sa_mask, nullptr);
  (action.sa_flags & SA_SIGINFO) != 0 ? action.sa_sigaction(SIGSEGV, info, context)
                                      : action.sa_handler(SIGSEGV);
  return true;
}

// What a timer's SIGSEGV means.
enum class Alarm : int { kGiveUp, kStopAgain };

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

bool IsAlarm(const siginfo_t& info, Alarm alarm) {
  return info.si_code == SI_TIMER && info.si_value.sival_int == static_cast<int>(alarm);
}

// The process should be dead already, so its other threads must not go on, least of all to exit
// with success. They wait in StayStopped.
void StopOtherThreads() {
  const int timer = SetAlarm(Alarm::kGiveUp, kPatienceWithMalloc);
  std::vector<long> threads;
  std::error_code error;
  for (std::filesystem::directory_iterator task("/proc/self/task", error), end; task != end;
       task.increment(error)) {
    threads.push_back(std::atol(task->path().filename().c_str()));
  }
  syscall(SYS_timer_delete, timer);
  SetAlarm(Alarm::kGiveUp, kPatience);
  if (clockid_t clock = 0; pthread_getcpuclockid(pthread_self(), &clock) == 0)
    crashing_threads_clock = clock;
  for (const long thread : threads) {
    if (thread != crashing_thread) syscall(SYS_tgkill, getpid(), thread, SIGSEGV);
  }
}

// Whether a thread that was stopped here may hold a lock that cuvet needs, such as malloc's. One
// that was asleep in a call of the program's holds none, and would wake early.
bool MayHoldLock(const mcontext_t& machine) {
  const auto pc = static_cast<Address>(machine.gregs[REG_RIP]);
  const auto has_pc = [&](const auto& code) { return pc >= code.first && pc < code.second; };
  return thread_scope.is_busy ||
         (machine.gregs[REG_RAX] != -EINTR && std::ranges::any_of(locking_code, has_pc));
}

// Waits for the crashing thread to end the process. If its explanation gets stuck and this thread
// may be why, returns true, to let this one run for a moment.
bool StayStopped(const siginfo_t& info, const mcontext_t& machine) {
  if (IsAlarm(info, Alarm::kStopAgain)) syscall(SYS_timer_delete, info.si_timerid);
  const bool may_run = info.si_signo == SIGSEGV && info.si_code <= 0 &&
                       crashing_threads_clock != 0 && MayHoldLock(machine);
  timespec before = {};
  for (auto waited = 0 * kStuckAfter; waited < kPatience; waited += kStuckAfter) {
    std::this_thread::sleep_for(kStuckAfter);
    timespec now = {};
    if (!may_run || syscall(SYS_clock_gettime, crashing_threads_clock.load(), &now) != 0) continue;
    if (now.tv_sec == before.tv_sec && now.tv_nsec == before.tv_nsec) return true;
    before = now;
  }
  return false;
}

void Explain(const siginfo_t& info, const mcontext_t& machine) {
  const greg_t* registers = machine.gregs;
  const auto pc = static_cast<Address>(registers[REG_RIP]);
  const auto sp = static_cast<Address>(registers[REG_RSP]);
  // Only a runtime that reports to CUPTI takes a handle to the driver before cuvet has checked it.
  const bool is_in_driver = IsTapRunning() && pc >= driver_begin && pc < driver_end;
  Layer* layer = internal::layer.load();
  // The host has device memory's addresses mapped, but without any access.
  if (layer == nullptr || thread_scope.is_busy || !(is_in_driver || info.si_code == SEGV_ACCERR))
    return;
  RunInternal([&] {
    WithLargeStack([&] {
      StopOtherThreads();
      std::vector<Address> words(registers, registers + (is_in_driver ? REG_RSP : 0));
      for (const auto* word = reinterpret_cast<const Address*>(sp);
           is_in_driver && words.size() < kStackWordsSearched &&
           IsReadable(reinterpret_cast<Address>(word));
           ++word) {
        words.push_back(*word);
      }
      Call call = FaultingCall(machine);
      layer->OnCrash({reinterpret_cast<Address>(info.si_addr), IsWrite(machine), words}, call);
    });
  });
}

void OnFatalSignal(int signal, siginfo_t* info, void* context) {
  const mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
  if (signal == SIGSEGV && is_standing_in &&
      (AdmitAccess(*info, machine) || PassOn(info, context))) {
    return;
  }
  const int saved_errno = errno;
  const bool is_fault = signal == SIGSEGV && info->si_code > 0;
  const long self = syscall(SYS_gettid);
  if (long first = 0; crashing_thread.compare_exchange_strong(first, self)) {
    if (is_fault) Explain(*info, machine);
    WriteLastWords();
  } else if (first != self && StayStopped(*info, machine)) {
    errno = saved_errno;
    SetAlarm(Alarm::kStopAgain, kTimeToUnlock);
    return;
  }
  const struct sigaction by_default = {};
  NextOf(next_sigaction, "sigaction")(signal, &by_default, nullptr);
  // After a fault, the instruction runs again, so that a core dump shows it.
  if (!is_fault) raise(signal);
  errno = saved_errno;
}

void Install(int signal, struct sigaction* old) {
  struct sigaction action = {};
  action.sa_sigaction = OnFatalSignal;
  action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
  NextOf(next_sigaction, "sigaction")(signal, &action, old);
}

}  // namespace

void CatchCrashes(const LoadedObject& driver) {
  driver_begin = driver.begin;
  driver_end = driver.end;
  auto* next = std::begin(locking_code);
  for (const std::string_view name : kLockingFunctions) {
    for (const Address function : FindAllDefinitions(name, "")) {
      const std::optional<LoadedObject> object = ObjectAt(function);
      if (object && next != std::end(locking_code)) *next++ = {object->begin, object->end};
    }
  }
  for (const int signal : {SIGSEGV, SIGABRT}) {
    if (HandlerOf(signal) == 0) Install(signal, nullptr);
  }
}

void CatchProtectedAccesses() {
  // Each time, since a handler may have been installed by other ways than sigaction and signal.
  if (HandlerOf(SIGSEGV) != reinterpret_cast<Address>(&OnFatalSignal)) {
    struct sigaction old = {};
    Install(SIGSEGV, &old);
    if (old.sa_sigaction != OnFatalSignal) programs_action = old;
  }
  standing_in_for = getpid();
  is_standing_in = true;
}

}  // namespace cuvet

// Libraries such as Open MPI and UCX install a handler only over the default, or chain to the old
// one. So these two show cuvet's handler as the default.

extern "C" [[gnu::visibility("default")]] int sigaction(int signal, const struct sigaction* action,
                                                        struct sigaction* old) noexcept {
  if (cuvet::KeepsActionOf(signal)) {
    const struct sigaction former = cuvet::programs_action;
    if (action != nullptr) cuvet::programs_action = *action;
    if (old != nullptr) *old = former;
    return 0;
  }
  const int result = cuvet::NextOf(cuvet::next_sigaction, "sigaction")(signal, action, old);
  if (result == 0 && old != nullptr && old->sa_sigaction == cuvet::OnFatalSignal) {
    *old = {};
    if (signal == SIGSEGV) *old = cuvet::programs_action;
  }
  return result;
}

extern "C" [[gnu::visibility("default")]] sighandler_t signal(int signal,
                                                              sighandler_t handler) noexcept {
  if (cuvet::KeepsActionOf(signal)) {
    struct sigaction action = {};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    return std::exchange(cuvet::programs_action, action).sa_handler;
  }
  const sighandler_t old = cuvet::NextOf(cuvet::next_signal, "signal")(signal, handler);
  return reinterpret_cast<void*>(old) == reinterpret_cast<void*>(cuvet::OnFatalSignal) ? SIG_DFL
                                                                                       : old;
}
