#include "shim/crash.h"

#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/host_memory.h"
#include "core/report/output.h"
#include "shim/loader/loader.h"
#include "shim/process.h"
#include "shim/static_runtime/cupti_tap.h"
#include "shim/stopped_threads.h"
#include "shim/thread_scope.h"

namespace cuvet {
namespace {

// Enough to reach from the driver's frames into the runtime's.
constexpr size_t kStackWordsSearched = 512;

constinit Address driver_begin = 0;
constinit Address driver_end = 0;
constinit std::atomic<long> crashing_thread = 0;

constinit std::atomic<int (*)(int, const struct sigaction*, struct sigaction*)> next_sigaction =
    nullptr;
constinit std::atomic<sighandler_t (*)(int, sighandler_t)> next_signal = nullptr;

// Both may be called in a signal handler, where no look-up is safe.
[[gnu::constructor]] void FindSignalFunctions() {
  NextOf(next_sigaction, "sigaction");
  NextOf(next_signal, "signal");
}

// Once cuvet's handler of SIGSEGV must stay in place, the program's is kept here.
constinit struct sigaction programs_action = {};
constinit std::atomic<pid_t> standing_in_for = 0;  // Zero until then.

// Not in a child of vfork, which shares programs_action with its parent.
bool KeepsActionOf(int signal) {
  return signal == SIGSEGV && standing_in_for != 0 && standing_in_for == getpid();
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

// Runs cuvet's code in the handler. Once that has left the thread's alternate stack, Linux would
// put another signal's frame on top of the handler's own.
void RunInHandler(absl::FunctionRef<void()> work) {
  RunInternal([&] {
    WithLargeStack([&] {
      const stack_t none = {.ss_flags = SS_DISABLE};
      stack_t alternate = {};
      const bool has_left = sigaltstack(&none, &alternate) == 0;
      work();
      if (has_left) sigaltstack(&alternate, nullptr);
    });
  });
}

// Returns whether the fault was on memory that a check had protected, and so can be retried.
bool AdmitAccess(const siginfo_t& info, const mcontext_t& machine) {
  Layer* layer = internal::layer.load();
  if (layer == nullptr || info.si_code != SEGV_ACCERR) return false;
  const HostAccess access{.address = reinterpret_cast<Address>(info.si_addr),
                          .writes = IsWrite(machine),
                          .is_programs = !thread_scope.is_busy};
  Call call = FaultingCall(machine);
  bool is_admitted = false;
  RunInHandler([&] { is_admitted = layer->OnHostAccess(access, call); });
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
  RunInHandler([&] {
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
}

void OnFatalSignal(int signal, siginfo_t* info, void* context) {
  const mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
  if (signal == SIGSEGV && standing_in_for != 0 &&
      (AdmitAccess(*info, machine) || PassOn(info, context))) {
    return;
  }
  const int saved_errno = errno;
  const bool is_fault = signal == SIGSEGV && info->si_code > 0;
  const long self = syscall(SYS_gettid);
  if (long first = 0; crashing_thread.compare_exchange_strong(first, self)) {
    if (is_fault) Explain(*info, machine);
    WriteLastWords();
  } else if (first == self ? MayGoOnExplaining(*info) : StayStopped(*info, machine)) {
    errno = saved_errno;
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
  FindAllocators();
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
