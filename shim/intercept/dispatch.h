// The path of an intercepted call, once its arguments are translated.
#ifndef CUVET_SHIM_INTERCEPT_DISPATCH_H_
#define CUVET_SHIM_INTERCEPT_DISPATCH_H_

#include "absl/functional/function_ref.h"
#include "shim/loader/entry_point.h"
#include "shim/process.h"
#include "shim/static_runtime/cupti_tap.h"

namespace cuvet {

enum class Arguments : uint8_t { kAsGiven, kWithDefaultKind };

using Forward = absl::FunctionRef<Status(Arguments)>;

// Tells the tap of a driver call that has succeeded.
inline void InformTap(const Operation&) {}
inline void InformTap(const Wait&) { OnWait(); }
inline void InformTap(const CreateHandle& create) {
  if (create.kind == HandleKind::kStream) OnStreamCreated();
}
inline void InformTap(const DestroyHandle& destroy) {
  if (destroy.kind == HandleKind::kStream) OnStreamDestroyed();
}

// Whether a call at this level comes from cuvet or from CUDA itself, not from the program.
inline bool IsInternal(Level level, ThreadScope& scope) {
  // A tap that stops during a call never reports that call's end.
  if (scope.is_tapped && !IsTapRunning()) scope = {.is_busy = scope.is_busy};
  return scope.is_busy || (level == Level::kRuntime && scope.runtime_call != nullptr);
}

template <typename Op>
[[gnu::noinline]] Answer BeforeRuntimeCall(const Op& operation, Call& call) {
  Answer answer;
  Guarded([&] { answer = TheLayer().Before(operation, call); });
  return answer;
}

template <typename Op>
[[gnu::noinline]] void AfterRuntimeCall(const Op& operation, Call& call, Status status) {
  Guarded([&] { TheLayer().After(operation, call, status); });
}

// Most runtime calls only lend their name to the driver calls that they make. Inlined, this leaves
// those untranslated unless they fail.
template <typename Translate, typename Real>
[[gnu::always_inline]] inline Status DispatchRuntime(const EntryPoint& entry, const Frame& origin,
                                                     Translate translate, Real forward) {
  ThreadScope& scope = thread_scope;
  if (IsInternal(Level::kRuntime, scope)) return forward(Arguments::kAsGiven);
  Call call = CallOf(entry, origin);
  const bool is_checked = Layer::ChecksAtRuntime(translate());
  const auto run = [&](Arguments arguments) __attribute__((always_inline)) {
    scope.runtime_call = &call;
    const Status status = forward(arguments);
    scope.runtime_call = nullptr;
    if (status != CUDA_SUCCESS || (is_checked && call.reported != Call::Reported::kNothing))
        [[unlikely]] {
      AfterRuntimeCall(translate(), call, status);
    }
    return status;
  };
  if (is_checked) [[unlikely]] {
    if (const Answer answer = BeforeRuntimeCall(translate(), call)) return *answer;
    if (std::is_same_v<decltype(translate()), Copy> &&
        call.default_kind == Call::DefaultKind::kAsked) {
      call.default_kind = Call::DefaultKind::kBeingTried;
      if (run(Arguments::kWithDefaultKind) == CUDA_SUCCESS) return CUDA_SUCCESS;
      call.default_kind = Call::DefaultKind::kNotAsked;
    }
  }
  return run(Arguments::kAsGiven);
}

template <typename Op, typename Real>
[[gnu::always_inline]] inline Status DispatchDriver(const EntryPoint& entry, const Op& operation,
                                                    const Frame& origin, Real forward) {
  ThreadScope& scope = thread_scope;
  if (IsInternal(Level::kDriver, scope)) return forward(Arguments::kAsGiven);
  Call call = CallOf(entry, origin);
  call.level = Level::kDriver;  // So that the compiler knows.
  call.outer = scope.runtime_call;
  if (call.outer != nullptr) {
    call.api = call.outer->api;
    // A callback's frame is gone by now; a wrapper's spares unwinding through the runtime.
    if (!scope.is_tapped) call.origin = call.outer->origin;
  }
  Answer answer;
  Guarded([&] __attribute__((always_inline)) { answer = TheLayer().Before(operation, call); });
  if (answer) return *answer;
  scope.is_busy = true;
  const Status status = forward(Arguments::kAsGiven);
  scope.is_busy = false;
  Guarded([&] __attribute__((always_inline)) {
    TheLayer().After(operation, call, status);
    if (status != CUDA_SUCCESS) return;
    InformTap(operation);
    if constexpr (std::is_same_v<Op, CreateContext> || std::is_same_v<Op, RetainContext>) {
      OnContextStarted();
    }
  });
  return status;
}

// One copy for all the driver's calls of a kind.
template <typename Op>
[[gnu::noinline, gnu::hot]] Status Dispatch(const EntryPoint& entry, const Op& operation,
                                            const Frame& origin, Forward forward) {
  return DispatchDriver(entry, operation, origin, forward);
}

// The calls that concern the shim itself.

struct ProcAddressRequest {
  const char* name;
  void** result;
  int cuda_version;
};
struct InitRequest {};
struct ProfilerRequest {};
// Any other call that may be the first to return a fault's error.
struct UncheckedCall {};

Status Dispatch(const EntryPoint&, const ProcAddressRequest& request, const Frame&,
                Forward forward);
Status Dispatch(const EntryPoint& entry, const InitRequest&, const Frame& origin, Forward forward);
Status Dispatch(const EntryPoint&, const ProfilerRequest&, const Frame&, Forward forward);
// For a bystander that has failed.
Status LookForFault(const EntryPoint& entry, const Frame& origin, Status status);

// For an export that was called although no library has the real function.
Status RefuseAbsent(const EntryPoint& entry);

}  // namespace cuvet

#endif  // CUVET_SHIM_INTERCEPT_DISPATCH_H_
