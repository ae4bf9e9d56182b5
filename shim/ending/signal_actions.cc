#include "shim/ending/signal_actions.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "shim/ending/crash.h"
#include "shim/loader/loader.h"

namespace cuvet {
namespace {

using Handler = void(int, siginfo_t*, void*);

constexpr int kCrashSignals[] = {SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL};

// Zero until TakeDefaultActions.
constinit std::atomic<pid_t> taking_process = 0;

constinit std::atomic<int (*)(int, const struct sigaction*, struct sigaction*)> next_sigaction =
    nullptr;
constinit std::atomic<sighandler_t (*)(int, sighandler_t)> next_signal = nullptr;

// Both may be called in a signal handler, where no look-up is safe.
[[gnu::constructor]] void FindSignalFunctions() {
  NextOf(next_sigaction, "sigaction");
  NextOf(next_signal, "signal");
}

int RealSigaction(int signal, const struct sigaction* action, struct sigaction* old) {
  return NextOf(next_sigaction, "sigaction")(signal, action, old);
}

// Once cuvet's handler of SIGSEGV must stay in place, the program's is kept here.
constinit struct sigaction programs_action = {};
constinit std::atomic<pid_t> standing_in_for = 0;  // Zero until then.

// By signal, the program's handlers whose place RunOneShotHandler has.
constinit std::atomic<Handler*> one_shot_handlers[NSIG] = {};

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

void Install(int signal, struct sigaction* old) {
  struct sigaction action = {};
  action.sa_sigaction = OnFatalSignal;
  action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
  RealSigaction(signal, &action, old);
}

struct StackUse {
  size_t used = 0;
  size_t left = 0;
};

// Empty unless this thread is running on its alternate stack.
std::optional<StackUse> UseOfAlternateStack() {
  stack_t stack = {};
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_ONSTACK) == 0) return std::nullopt;
  const size_t left = reinterpret_cast<Address>(&stack) - reinterpret_cast<Address>(stack.ss_sp);
  return StackUse{stack.ss_size - left, left};
}

void TakeIfDefault(int signal) {
  if (HandlerOf(signal) != 0) return;
  MakeRoomForHandler();
  Install(signal, nullptr);
}

// With SA_RESETHAND, Linux has just restored the default, without a call that cuvet would see.
void RunOneShotHandler(int signal, siginfo_t* info, void* context) {
  TakeIfDefault(signal);
  one_shot_handlers[signal].load()(signal, info, context);
}

// Call whenever the signal's action may have changed.
void ReviewAction(int signal) {
  if (taking_process == 0 || std::ranges::count(kCrashSignals, signal) == 0) return;
  struct sigaction action = {};
  RealSigaction(signal, nullptr, &action);
  // A child of vfork would overwrite its parent's handlers.
  if ((action.sa_flags & SA_RESETHAND) == 0 || action.sa_handler == SIG_DFL ||
      action.sa_handler == SIG_IGN || action.sa_sigaction == RunOneShotHandler ||
      taking_process != getpid()) {
    return TakeIfDefault(signal);
  }
  one_shot_handlers[signal] = std::exchange(action.sa_sigaction, RunOneShotHandler);
  RealSigaction(signal, &action, nullptr);
}

// Turns an action that may be cuvet's into the one that the program has set.
void ShowAsPrograms(int signal, struct sigaction& action) {
  if (action.sa_sigaction == RunOneShotHandler) action.sa_sigaction = one_shot_handlers[signal];
  if (action.sa_sigaction != OnFatalSignal) return;
  action = {};
  if (signal == SIGSEGV) action = programs_action;
}

}  // namespace

void TakeDefaultActions() {
  taking_process = getpid();
  std::ranges::for_each(kCrashSignals, ReviewAction);
}

void CatchProtectedAccesses() {
  // Each time, since a handler may have been installed by other ways than sigaction and signal.
  if (HandlerOf(SIGSEGV) != reinterpret_cast<Address>(&OnFatalSignal)) {
    struct sigaction old = {};
    Install(SIGSEGV, &old);
    ShowAsPrograms(SIGSEGV, old);
    programs_action = old;
  }
  standing_in_for = getpid();
}

bool CatchesProtectedAccesses() { return standing_in_for != 0; }

bool CallProgramsHandler(siginfo_t* info, void* context) {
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

void SeizeSegmentationFaults() {
  Install(SIGSEGV, nullptr);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, SIGSEGV);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
}

void LeaveToLinux(int signal) {
  const struct sigaction by_default = {};
  RealSigaction(signal, &by_default, nullptr);
}

void MakeRoomForHandler() {
  // The next signal's frame is at most as large as all that the handler has used.
  const std::optional<StackUse> use = taking_process != 0 ? UseOfAlternateStack() : std::nullopt;
  if (!use || use->left >= use->used + 2 * kPageBytes) return;
  constexpr size_t kSpareBytes = 64 << 10;
  void* bytes =
      mmap(nullptr, kSpareBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (bytes == MAP_FAILED) return;
  // Linux refuses to replace the stack that a thread is on. It puts the old one back when the
  // program's handler returns.
  const stack_t spare = {.ss_sp = bytes, .ss_size = kSpareBytes};
  SystemCallOnStack(reinterpret_cast<Address>(bytes) + kSpareBytes, SYS_sigaltstack, &spare,
                    nullptr);
}

bool IsAlternateStackNearlyFull() {
  const std::optional<StackUse> use = UseOfAlternateStack();
  return use && use->left < kPageBytes;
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
    if (action != nullptr && action->sa_handler == SIG_DFL) cuvet::MakeRoomForHandler();
    return 0;
  }
  const int result = cuvet::RealSigaction(signal, action, old);
  if (result == 0 && old != nullptr) cuvet::ShowAsPrograms(signal, *old);
  if (action != nullptr) cuvet::ReviewAction(signal);
  return result;
}

extern "C" [[gnu::visibility("default")]] sighandler_t signal(int signal,
                                                              sighandler_t handler) noexcept {
  struct sigaction action = {};
  if (cuvet::KeepsActionOf(signal)) {
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    if (handler == SIG_DFL) cuvet::MakeRoomForHandler();
    return std::exchange(cuvet::programs_action, action).sa_handler;
  }
  action.sa_handler = cuvet::NextOf(cuvet::next_signal, "signal")(signal, handler);
  cuvet::ShowAsPrograms(signal, action);
  cuvet::ReviewAction(signal);
  return action.sa_handler;
}
