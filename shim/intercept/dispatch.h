// Passes an intercepted call to the Layer, before and after forwarding it to the real function.
#ifndef CUVET_SHIM_INTERCEPT_DISPATCH_H_
#define CUVET_SHIM_INTERCEPT_DISPATCH_H_

#include "absl/functional/function_ref.h"
#include "shim/loader/entry_point.h"
#include "shim/process.h"
#include "shim/static_runtime/cupti_callbacks.h"

namespace cuvet {

enum class Arguments : uint8_t { kAsGiven, kWithDefaultKind };

using Forward = absl::FunctionRef<Status(Arguments)>;

// Whether a call at this level comes from cuvet or from CUDA itself, not from the program.
inline bool IsInternal(Level level, ThreadScope& scope) {
  // If cuvet gives CUPTI up during a call, it never reports that call's end, so reset the scope.
  if (scope.is_from_cupti && !IsCuptiRunning()) [[unlikely]] {
    scope = {.is_busy = scope.is_busy, .is_forwarding = scope.is_forwarding};
  }
  return scope.is_busy || (level == Level::kRuntime && scope.runtime_call != nullptr);
}

template <typename Op>
[[gnu::noinline]] Answer BeforeRuntimeCall(const Op& operation, Call& call) {
  Answer answer;
  RunInternal([&] { answer = TheLayer().Before(operation, call); });
  return answer;
}

template <typename Op>
[[gnu::noinline]] void AfterRuntimeCall(const Op& operation, Call& call, Status status) {
  RunInternal([&] { TheLayer().After(operation, call, status); });
}

// Dispatches a runtime call. Most only give their name to the driver calls that they make; inlining
// lets the compiler skip translating their arguments unless they fail.
template <typename Translate, typename Real>
[[gnu::always_inline]] inline Status DispatchRuntime(const EntryPoint& entry, const Frame& origin,
                                                     Translate translate, Real forward) {
  ThreadScope& scope = thread_scope;
  if (IsInternal(Level::kRuntime, scope)) [[unlikely]] {
    return forward(Arguments::kAsGiven);
  }
  Call call = CallOf(entry, origin);
  const bool is_checked = Layer::ChecksRuntimeCall(translate());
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
  if (IsInternal(Level::kDriver, scope)) [[unlikely]] {
    return forward(Arguments::kAsGiven);
  }
  Call call = CallOf(entry, origin);
  call.level = Level::kDriver;  // Already so; lets the compiler fold tests of the level.
  call.outer = scope.runtime_call;
  if (call.outer != nullptr) [[likely]] {
    call.api = call.outer->api;
    // Start stack traces at the runtime wrapper's frame. A CUPTI callback's frame is gone by now.
    if (!scope.is_from_cupti) call.origin = call.outer->origin;
  }
  Answer answer;
  RunInternal([&] __attribute__((always_inline)) { answer = TheLayer().Before(operation, call); });
  if (answer) [[unlikely]] {
    return *answer;
  }
  scope.is_busy = scope.is_forwarding = true;
  const Status status = forward(Arguments::kAsGiven);
  scope.is_busy = scope.is_forwarding = false;
  RunInternal([&] __attribute__((always_inline)) {
    TheLayer().After(operation, call, status);
    if constexpr (kIsOneOf<Op, CreateContext, RetainContext>) {
      if (status == CUDA_SUCCESS) OnContextStarted();
    }
  });
  return status;
}

// Not inlined, so that all driver functions with the same Op share one copy of the code.
template <typename Op>
[[gnu::noinline]] Status Dispatch(const EntryPoint& entry, const Op& operation, const Frame& origin,
                                  Forward forward) {
  return DispatchDriver(entry, operation, origin, forward);
}

// Calls that the shim handles itself: cuGetProcAddress, cuInit, and a profiler starting CUPTI.

struct ProcAddressRequest {
  const char* name;
  void** result;
  int cuda_version;
};
struct InitRequest {};
struct ProfilerRequest {};
// A call that is forwarded at once, and reaches the Layer only if it fails. A question may be meant
// to fail, so it counts only if it shows a GPU fault's sticky error, or CUDA's use after a fork.
template <bool kIsQuestion>
struct FailureOnly {};
template <typename Op>
inline constexpr bool kIsFailureOnly = kIsOneOf<Op, FailureOnly<false>, FailureOnly<true>>;

Status Dispatch(const EntryPoint&, const ProcAddressRequest& request, const Frame&,
                Forward forward);
Status Dispatch(const EntryPoint& entry, const InitRequest&, const Frame& origin, Forward forward);
Status Dispatch(const EntryPoint&, const ProfilerRequest&, const Frame&, Forward forward);
// Passes a FailureOnly call that has failed to the Layer.
void DispatchFailure(const EntryPoint& entry, bool is_question, const Frame& origin, Status status);

// The status that an export returns when no loaded library has the real function.
Status RefuseAbsent(const EntryPoint& entry);

}  // namespace cuvet

#endif  // CUVET_SHIM_INTERCEPT_DISPATCH_H_
