#include "shim/ending/crash.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <optional>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "core/base/host_memory.h"
#include "core/base/spin_lock.h"
#include "core/report/output.h"
#include "core/stack/unwinder.h"
#include "shim/ending/second_exit.h"
#include "shim/ending/signal_actions.h"
#include "shim/ending/stopped_threads.h"
#include "shim/process.h"
#include "shim/static_runtime/cupti_callbacks.h"
#include "shim/thread_scope.h"

namespace cuvet {
namespace {

// Enough to reach from the driver's frames into the runtime's.
constexpr size_t kStackWordsSearched = 512;

constinit Address driver_begin = 0;
constinit Address driver_end = 0;

bool IsInDriver(Address pc) { return pc >= driver_begin && pc < driver_end; }

// How the process is going to end: by that signal, or if it is zero, with that status.
struct End {
  int signal = 0;
  int status = 0;
};

constinit End coming_end;

// If the program exits after a crash, its exit handlers may end the process once more.
constinit std::atomic<bool> has_seen_crash = false;

[[gnu::tls_model("initial-exec")]] constinit thread_local bool has_exited_inside_driver = false;

// Returns false if the process was ending already.
bool BeginEnd(End end) {
  if (!BecomeEndingThread()) return false;
  coming_end = end;
  return true;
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

// Whether the address is mapped. The host has device memory's mapped, but without any access.
bool IsMapped(Address address) { return syscall(SYS_msync, PageFloor(address), 1, MS_ASYNC) == 0; }

// They must go on if exit handlers are still to come, which may join them.
enum class OtherThreads : uint8_t { kStop, kGoOn };

void BeforeFinding(OtherThreads others) {
  ExtendDeadline();
  if (others == OtherThreads::kStop) StopOtherThreads();
}

void Explain(Address address, const mcontext_t& machine, OtherThreads others) {
  const greg_t* registers = machine.gregs;
  const auto pc = static_cast<Address>(registers[REG_RIP]);
  const auto sp = static_cast<Address>(registers[REG_RSP]);
  // Only a runtime that reports to CUPTI takes a handle to the driver before cuvet has checked it.
  const bool is_in_driver = IsCuptiRunning() && IsInDriver(pc);
  Layer* layer = internal::layer.load();
  if (layer == nullptr || thread_scope.is_busy || !(is_in_driver || IsMapped(address)) ||
      has_seen_crash.exchange(true)) {
    return;
  }
  StartDeadline();
  RunInHandler([&] {
    BeforeFinding(others);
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

// For a process that the program's own handler of a fault may be ending. Python's faulthandler, for
// one, restores the default and raises the signal again. Others abort or exit. `interrupted` is
// what the thread's latest signal interrupted, or null.
void ExplainHandled(const mcontext_t* interrupted, OtherThreads others) {
  // ThreadSanitizer would report each of cuvet's allocations inside the program's handler.
  if (__tsan_acquire != nullptr) return;
  while (interrupted != nullptr && !WasFaultHandled(interrupted))
    interrupted = Unwinder::FindInterrupted(FaultingCall(*interrupted).origin);
  // A SIGSEGV that was sent has the address of the thread's last page fault, however old.
  constexpr greg_t kPageFault = 14;
  constexpr greg_t kResumeFlag = 1 << 16;
  if (interrupted != nullptr && interrupted->gregs[REG_TRAPNO] == kPageFault &&
      (interrupted->gregs[REG_EFL] & kResumeFlag) != 0) {
    Explain(static_cast<Address>(interrupted->gregs[REG_CR2]), *interrupted, others);
  }
}

// Whether the signal comes again if its handler returns.
bool IsFromInstruction(const siginfo_t& info) {
  constexpr int kBadMemoryFoundElsewhere = 5;  // BUS_MCEERR_AO, which glibc 2.17 does not define.
  return info.si_code > 0 && info.si_signo != SIGABRT &&
         !(info.si_signo == SIGBUS && info.si_code == kBadMemoryFoundElsewhere);
}

// Ends the process as it would have ended, when cuvet's own work on that is stuck or has crashed.
void GiveUp() {
  WriteLastWords();
  if (coming_end.signal == 0) syscall(SYS_exit_group, coming_end.status);
  LeaveToLinux(coming_end.signal);
  raise(coming_end.signal);
}

// Call last in a handler.
void DieOf(const siginfo_t& info) {
  LeaveToLinux(info.si_signo);
  // After a fault, the instruction runs again, so that a core dump shows it.
  if (!IsFromInstruction(info)) raise(info.si_signo);
}

// Makes this the ending thread, after any other that resigns. False if cuvet cannot work here: in a
// child of vfork, which shares its parent's Layer, or inside cuvet's or the driver's code.
bool BeginExit(int status) {
  if (!IsLayersProcess() || HasAlternateStackUnder(kPageBytes) || ActiveLayer() == nullptr)
    return false;
  AwaitEnd();
  return BeginEnd({.status = status});
}

// For the ending thread of an exit that skips the exit handlers, and so the last look for faults.
void LookBeforeExit(int status, OtherThreads others) {
  if (!StartDeadline()) return;
  // A handler may have interrupted malloc or the driver, so only its crash is looked into.
  if (const mcontext_t* interrupted = Unwinder::FindInterrupted(CallerFrame())) {
    if (status != 0) ExplainHandled(interrupted, others);
  } else {
    RunInternal([&] { TheLayer().OnImmediateExit(status, [&] { BeforeFinding(others); }); });
  }
  CancelDeadline();
}

}  // namespace

void CatchCrashes(const LoadedObject& driver) {
  driver_begin = driver.begin;
  driver_end = driver.end;
  FindAllocators();
  TakeDefaultActions();
}

void OnFatalSignal(int signal, siginfo_t* info, void* context) {
  const mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
  if (signal == SIGSEGV && CatchesProtectedAccesses() &&
      (AdmitAccess(*info, machine) || CallProgramsHandler(info, context))) {
    return;
  }
  const absl::Cleanup restore_errno = [saved = errno] { errno = saved; };
  if (!IsLayersProcess()) return DieOf(*info);
  if (!BeginEnd({.signal = signal})) return OnSignalWhileEnding(signal, info, context);
  if (signal == SIGSEGV && IsFromInstruction(*info)) {
    Explain(reinterpret_cast<Address>(info->si_addr), machine, OtherThreads::kStop);
  } else if (WasFaultHandled(nullptr) && StartDeadline()) {
    ExplainHandled(&machine, OtherThreads::kStop);
  }
  CancelDeadline();
  WriteLastWords();
  DieOf(*info);
}

void OnSignalWhileEnding(int signal, siginfo_t* info, void* context) {
  const mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
  if (signal == SIGSEGV && CatchesProtectedAccesses() && AdmitAccess(*info, machine)) return;
  const absl::Cleanup restore_errno = [saved = errno] { errno = saved; };
  if (IsEndingThread()) {
    if (signal == SIGSEGV && MayGoOnExplaining(*info)) return;
    if (signal != SIGABRT || TheLayer().options().on_error != OnError::kAbort) GiveUp();
  } else if (IsLayersProcess() && StayStopped(*info, machine)) {
    // If the ending thread has resigned, the signal comes again, and goes where it belongs.
    if (!IsEnding() && !IsFromInstruction(*info)) raise(signal);
    return;
  }
  DieOf(*info);
}

void BeforeImmediateExit(int status) {
  if (BeginExit(status)) LookBeforeExit(status, OtherThreads::kStop);
  if (status != 0) WriteLastWords();
}

void BeforeQuickExit(int status) {
  if (BeginExit(status)) {
    LookBeforeExit(status, OtherThreads::kGoOn);
    ResignAsEndingThread();
  }
  if (status != 0) WriteLastWords();
}

void BeforeExitHandlers(int status) {
  if (!IsLayersProcess()) return;
  const bool is_second = NoteExit(status);
  if (BeginExit(status)) {
    const mcontext_t* interrupted = Unwinder::FindInterrupted(CallerFrame());
    if (status != 0) ExplainHandled(interrupted, OtherThreads::kGoOn);
    // Not every call of the driver's has a wrapper that says so.
    if (interrupted != nullptr &&
        Unwinder::FindFrame(FaultingCall(*interrupted).origin, IsInDriver))
      has_exited_inside_driver = true;
    CancelDeadline();
    ResignAsEndingThread();
  }
  if (thread_scope.is_forwarding) {
    has_exited_inside_driver = true;
    thread_scope = {};  // That call never returns, and the exit handlers' are the program's.
  }
  if (is_second) LetFirstThreadExit();
}

bool HasExitedInsideDriver() { return has_exited_inside_driver; }

}  // namespace cuvet
