#include "shim/ending/signal_actions.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <span>
#include <utility>

#include "core/base/host_memory.h"
#include "shim/ending/crash.h"
#include "shim/loader/loader.h"

// glibc's own, which no sanitizer intercepts. Those hide their handlers, or wrap the one that is
// set.
extern "C" int __sigaction(int signal, const struct sigaction* action, struct sigaction* old);

namespace cuvet {
namespace {

// Linux passes all three arguments to any handler, with or without SA_SIGINFO.
using Handler = void(int, siginfo_t*, void*);
using SetHandler = sighandler_t(int, sighandler_t);

constexpr std::array kCrashSignals = {SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL};

constinit std::atomic<bool> takes_defaults = false;

constinit std::atomic<int (*)(int, const struct sigaction*, struct sigaction*)> next_sigaction =
    nullptr;
constinit std::atomic<SetHandler*> next_signal = nullptr;
constinit std::atomic<SetHandler*> next_sysv_signal = nullptr;

// They may be called in a signal handler, where no look-up is safe.
[[gnu::constructor]] void FindSignalFunctions() {
  NextOf(next_sigaction, "sigaction");
  NextOf(next_signal, "signal");
  NextOf(next_sysv_signal, "__sysv_signal");
}

// Once cuvet's handler of SIGSEGV must stay in place, the program's is kept here.
constinit struct sigaction programs_action = {};
constinit std::atomic<pid_t> standing_in_for = 0;  // Zero until then.

// What SeizeCrashSignals has replaced.
constinit struct sigaction seized_actions[NSIG] = {};
constinit std::optional<sigset_t> seized_mask;

// Where this thread was at the faults whose handlers may still be running, outermost first. One
// that reports a crash may probe memory, and so fault again.
struct HandledFaults {
  size_t count = 0;
  struct Place {
    greg_t pc, sp;
    bool operator==(const Place&) const = default;
  } places[8] = {};

  static Place PlaceOf(const mcontext_t& machine) {
    return {machine.gregs[REG_RIP], machine.gregs[REG_RSP]};
  }

  void Add(Place place) {
    while (count == std::size(places) || (count != 0 && places[count - 1].sp <= place.sp)) --count;
    places[count++] = place;
  }
};
[[gnu::tls_model("initial-exec")]] constinit thread_local HandledFaults handled_faults;

bool IsTaken(int signal) {
  return takes_defaults && std::ranges::count(kCrashSignals, signal) != 0;
}

[[gnu::constructor]] void WatchForks() {
  pthread_atfork(nullptr, nullptr, [] {
    if (standing_in_for != 0) standing_in_for = getpid();
  });
}

// Not in a child of vfork, which shares programs_action with its parent.
bool KeepsActionOf(int signal) {
  return signal == SIGSEGV && standing_in_for != 0 && standing_in_for == getpid();
}

// Null is the default.
Handler* HandlerOf(int signal) {
  struct sigaction action = {};
  __sigaction(signal, nullptr, &action);
  return action.sa_sigaction;
}

// Without SA_ONSTACK unless the program needs it, as an alternate stack may be too small.
void Install(int signal, Handler* handler, struct sigaction* old = nullptr, int more_flags = 0) {
  struct sigaction action = {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_NODEFER | more_flags;
  __sigaction(signal, &action, old);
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

// The next signal's frame is at most as large as all that the handler has used.
bool IsCramped() {
  const std::optional<StackUse> use = UseOfAlternateStack();
  return use && use->left < use->used + kPageBytes;
}

void TakeIfDefault(int signal) {
  if (HandlerOf(signal) == nullptr) Install(signal, OnFatalSignal);
}

void RunHandler(int signal, siginfo_t* info, void* context, Handler* handler) {
  // A handler that chains to this one may pass the signal alone.
  const mcontext_t* machine = &static_cast<ucontext_t*>(context)->uc_mcontext;
  if (signal == SIGSEGV && IsReadable(reinterpret_cast<Address>(&machine->gregs[REG_RIP])))
    handled_faults.Add(HandledFaults::PlaceOf(*machine));
  if (StepAsideIfCramped()) {
    handler(signal, info, context);
    std::ranges::for_each(kCrashSignals, TakeIfDefault);
    return;
  }
  // With SA_RESETHAND, Linux has just restored the default, without a call that cuvet would see.
  if (IsTaken(signal)) TakeIfDefault(signal);
  handler(signal, info, context);
}

// Each of the program's handlers gets a wrapper of its own, for good, since code that bypasses
// cuvet's sigaction may keep a wrapper and chain to it.
constexpr size_t kMostHandlers = 32;
constinit std::atomic<Handler*> wrapped_handlers[kMostHandlers] = {};
constexpr auto kWrappers = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
  return std::array<Handler*, kMostHandlers>{[](int signal, siginfo_t* info, void* context) {
    RunHandler(signal, info, context, wrapped_handlers[kIndex]);
  }...};
}(std::make_index_sequence<kMostHandlers>());

void Wrap(int signal, struct sigaction& action) {
  if (!IsTaken(signal) || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ||
      action.sa_handler == SIG_ERR || action.sa_sigaction == OnFatalSignal ||
      std::ranges::count(kWrappers, action.sa_sigaction) != 0) {
    return;
  }
  for (size_t index = 0; index < kMostHandlers; ++index) {
    Handler* known = nullptr;
    if (wrapped_handlers[index].compare_exchange_strong(known, action.sa_sigaction) ||
        known == action.sa_sigaction) {
      action.sa_sigaction = kWrappers[index];
      return;
    }
  }
}

// Turns an action that may be cuvet's into the one that the program has set.
void Unwrap(int signal, struct sigaction& action) {
  if (const auto wrapper = std::ranges::find(kWrappers, action.sa_sigaction);
      wrapper != kWrappers.end())
    action.sa_sigaction = wrapped_handlers[wrapper - kWrappers.begin()];
  if (action.sa_sigaction == OnSignalWhileEnding) {
    action = seized_actions[signal];
    return Unwrap(signal, action);
  }
  if (action.sa_sigaction != OnFatalSignal) return;
  action = {};
  if (signal == SIGSEGV) action = programs_action;
}

// Call when the program may have restored the default.
void AfterChange(int signal) {
  if (IsTaken(signal) && !IsCramped()) TakeIfDefault(signal);
}

// `flags` are those that the function gives a handler.
sighandler_t SetThrough(SetHandler* next, int flags, int signal, sighandler_t handler) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = flags;
  if (KeepsActionOf(signal)) return std::exchange(programs_action, action).sa_handler;
  Wrap(signal, action);
  action.sa_handler = next(signal, action.sa_handler);
  Unwrap(signal, action);
  AfterChange(signal);
  return action.sa_handler;
}

}  // namespace

void TakeDefaultActions() {
  takes_defaults = true;
  for (const int signal : kCrashSignals) {
    struct sigaction action = {};
    __sigaction(signal, nullptr, &action);
    Handler* programs = action.sa_sigaction;
    Wrap(signal, action);
    if (action.sa_sigaction != programs) __sigaction(signal, &action, nullptr);
    TakeIfDefault(signal);
  }
}

bool WasFaultHandled(const mcontext_t* machine) {
  const std::span places(handled_faults.places, handled_faults.count);
  return machine != nullptr ? std::ranges::count(places, HandledFaults::PlaceOf(*machine)) != 0
                            : !places.empty();
}

void CatchProtectedAccesses() {
  // Each time, since a handler may have been installed by other ways than cuvet's functions.
  if (standing_in_for == 0 || HandlerOf(SIGSEGV) != OnFatalSignal) {
    struct sigaction old = {};
    Install(SIGSEGV, OnFatalSignal, &old, SA_ONSTACK);
    Unwrap(SIGSEGV, old);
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
  RunHandler(SIGSEGV, info, context, action.sa_sigaction);
  return true;
}

void SeizeCrashSignals() {
  if (seized_mask) return;
  sigset_t all;
  sigemptyset(&all);
  for (const int signal : kCrashSignals) {
    // The program may be recovering from overflows of its threads' stacks.
    __sigaction(signal, nullptr, &seized_actions[signal]);
    Install(signal, OnSignalWhileEnding, nullptr, seized_actions[signal].sa_flags & SA_ONSTACK);
    sigaddset(&all, signal);
  }
  pthread_sigmask(SIG_UNBLOCK, &all, &seized_mask.emplace());
}

void ReleaseCrashSignals() {
  if (!seized_mask) return;
  for (const int signal : kCrashSignals) __sigaction(signal, &seized_actions[signal], nullptr);
  pthread_sigmask(SIG_SETMASK, &*seized_mask, nullptr);
  seized_mask.reset();
}

void LeaveToLinux(int signal) {
  static constexpr struct sigaction kDefault = {};
  __sigaction(signal, &kDefault, nullptr);
}

bool StepAsideIfCramped() {
  if (!takes_defaults || !IsCramped()) return false;
  for (const int signal : kCrashSignals) {
    if (HandlerOf(signal) == OnFatalSignal && !KeepsActionOf(signal)) LeaveToLinux(signal);
  }
  return true;
}

bool HasAlternateStackUnder(size_t bytes) {
  const std::optional<StackUse> use = UseOfAlternateStack();
  return use && use->left < bytes;
}

}  // namespace cuvet

// Libraries such as Open MPI and UCX install a handler only over the default, or chain to the old
// one. So these show cuvet's handler as the default, and put it back with that.
extern "C" {

[[gnu::visibility("default")]] int sigaction(int signal, const struct sigaction* action,
                                             struct sigaction* old) noexcept {
  struct sigaction wanted = {};
  if (action != nullptr) wanted = *action;
  if (cuvet::KeepsActionOf(signal)) {
    if (old != nullptr) *old = cuvet::programs_action;
    if (action != nullptr) cuvet::programs_action = wanted;
    return 0;
  }
  cuvet::Wrap(signal, wanted);
  const int result = cuvet::NextOf(cuvet::next_sigaction, "sigaction")(
      signal, action != nullptr ? &wanted : nullptr, old);
  if (result == 0 && old != nullptr) cuvet::Unwrap(signal, *old);
  if (action != nullptr) cuvet::AfterChange(signal);
  return result;
}

[[gnu::visibility("default")]] sighandler_t signal(int signal, sighandler_t handler) noexcept {
  return cuvet::SetThrough(cuvet::NextOf(cuvet::next_signal, "signal"), SA_RESTART, signal,
                           handler);
}

// What `signal` stands for in strict ISO C.
[[gnu::visibility("default")]] sighandler_t __sysv_signal(int signal,
                                                          sighandler_t handler) noexcept {
  return cuvet::SetThrough(cuvet::NextOf(cuvet::next_sysv_signal, "__sysv_signal"),
                           static_cast<int>(SA_RESETHAND | SA_NODEFER), signal, handler);
}

}  // extern "C"
