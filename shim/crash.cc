#include "shim/crash.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/host_memory.h"
#include "core/report/output.h"
#include "core/stack/raw_memory.h"
#include "shim/loader/loader.h"
#include "shim/process.h"
#include "shim/static_runtime/cupti_callbacks.h"
#include "shim/stopped_threads.h"
#include "shim/thread_scope.h"

namespace cuvet {
namespace {

// Enough to reach from the driver's frames into the runtime's.
constexpr size_t kStackWordsSearched = 512;

// Enough to reach from raise to the start of a program's signal handler.
constexpr size_t kHandlerBytesSearched = 8 << 10;

constinit Address driver_begin = 0;
constinit Address driver_end = 0;
constinit std::atomic<bool> catches_crashes = false;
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

// The registers at the page fault behind a signal that the program's handler has raised again. Null
// if the thread is not dealing with a fault. `own` is the context of that second signal, in which
// Linux gives the thread's last trap, however old.
const mcontext_t* FaultBehind(const ucontext_t& own) {
  constexpr greg_t kPageFault = 14;
  constexpr uint16_t kSystemCallInstruction = 0x050f;
  const greg_t* registers = own.uc_mcontext.gregs;
  if (registers[REG_TRAPNO] != kPageFault) return nullptr;
  // A signal that was blocked during the handler arrives back at the faulting instruction.
  const Address before_pc = registers[REG_RIP] - sizeof(kSystemCallInstruction);
  if (!IsReadable(before_pc) || Peek<uint16_t>(before_pc) != kSystemCallInstruction)
    return &own.uc_mcontext;
  // Otherwise the handler is still on the stack. Like cuvet's, its return address is followed by
  // its context. Unwinding would find it too, but takes the loader's lock and more stack.
  const Address return_address = Peek(reinterpret_cast<Address>(&own) - sizeof(Address));
  const Address sp = registers[REG_RSP];
  for (Address at = sp; at < sp + kHandlerBytesSearched; at += sizeof(Address)) {
    const auto& outer = reinterpret_cast<const ucontext_t*>(at + sizeof(Address))->uc_mcontext;
    if (!IsReadable(reinterpret_cast<Address>(&outer.gregs[REG_CR2]))) break;
    if (Peek(at) == return_address && outer.gregs[REG_CR2] == registers[REG_CR2]) return &outer;
  }
  return nullptr;
}

void Explain(Address address, bool is_mapped, const mcontext_t& machine) {
  const greg_t* registers = machine.gregs;
  const auto pc = static_cast<Address>(registers[REG_RIP]);
  const auto sp = static_cast<Address>(registers[REG_RSP]);
  // Only a runtime that reports to CUPTI takes a handle to the driver before cuvet has checked it.
  const bool is_in_driver = IsCuptiRunning() && pc >= driver_begin && pc < driver_end;
  Layer* layer = internal::layer.load();
  // The host has device memory's addresses mapped, but without any access.
  if (layer == nullptr || thread_scope.is_busy || !(is_in_driver || is_mapped)) return;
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
    layer->OnCrash({address, IsWrite(machine), words}, call);
  });
}

// A handler of the program's, such as Python's faulthandler, ends the process by restoring the
// default and raising its signal again.
void ExplainRaised(const ucontext_t& own) {
  const mcontext_t* fault = FaultBehind(own);
  if (fault == nullptr) return;
  const auto address = static_cast<Address>(fault->gregs[REG_CR2]);
  Explain(address, msync(reinterpret_cast<void*>(PageFloor(address)), 1, MS_ASYNC) == 0, *fault);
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
    if (is_fault) {
      Explain(reinterpret_cast<Address>(info->si_addr), info->si_code == SEGV_ACCERR, machine);
    } else if (signal == SIGSEGV && info->si_pid == getpid()) {
      ExplainRaised(*static_cast<ucontext_t*>(context));
    }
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

// Whether a handler that runs on the thread's alternate stack has left room for cuvet's, whose
// signal frame is as large as its own.
bool HasRoomForHandler() {
  stack_t stack = {};
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_ONSTACK) == 0) return true;
  const size_t left = reinterpret_cast<Address>(&stack) - reinterpret_cast<Address>(stack.ss_sp);
  return left >= stack.ss_size - left + kPageBytes;
}

// Call whenever the signal's action may have become the default.
void InstallOverDefault(int signal) {
  if (catches_crashes && (signal == SIGSEGV || signal == SIGABRT) && HandlerOf(signal) == 0 &&
      HasRoomForHandler())
    Install(signal, nullptr);
}

}  // namespace

void CatchCrashes(const LoadedObject& driver) {
  driver_begin = driver.begin;
  driver_end = driver.end;
  FindAllocators();
  catches_crashes = true;
  InstallOverDefault(SIGSEGV);
  InstallOverDefault(SIGABRT);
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
// one. So these two show cuvet's handler as the default, and put it back with that.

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
  if (action != nullptr) cuvet::InstallOverDefault(signal);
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
  cuvet::InstallOverDefault(signal);
  return reinterpret_cast<void*>(old) == reinterpret_cast<void*>(cuvet::OnFatalSignal) ? SIG_DFL
                                                                                       : old;
}
