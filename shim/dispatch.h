// The path of an intercepted call, once its arguments are translated.
#ifndef CUVET_SHIM_DISPATCH_H_
#define CUVET_SHIM_DISPATCH_H_

#include <cerrno>
#include <exception>

#include "absl/functional/function_ref.h"
#include "shim/core_dumps.h"
#include "shim/cupti_tap.h"
#include "shim/entry_point.h"
#include "shim/process.h"

namespace cuvet {

enum class Arguments : uint8_t { kAsGiven, kWithDefaultKind };

using Forward = absl::FunctionRef<Status(Arguments)>;

// Says, once, that cuvet itself failed.
void ReportOwnFailure(const char* what);

// Runs cuvet's own work so that the program cannot tell.
template <typename Work>
[[gnu::always_inline]] inline void Guarded(Work work) {
  int& error = errno;
  const int saved_error = error;
  const bool was_busy = std::exchange(thread_scope.is_busy, true);
  try {
    work();
  } catch (const std::exception& failure) {
    ReportOwnFailure(failure.what());
  }
  thread_scope.is_busy = was_busy;
  error = saved_error;
}

inline Call CallOf(const EntryPoint& entry, Frame origin) {
  return {.api = entry.name,
          .origin = origin,
          .level = entry.library == Library::kDriver ? Level::kDriver : Level::kRuntime,
          .per_thread_default_stream = entry.per_thread_default_stream};
}

// Tells the tap of a driver call that has succeeded.
inline void InformTap(const Operation&) {}
inline void InformTap(const Wait&) { OnWait(); }
inline void InformTap(const CreateHandle& create) {
  if (create.kind == HandleKind::kStream) OnStreamCreated();
}
inline void InformTap(const DestroyHandle& destroy) {
  if (destroy.kind == HandleKind::kStream) OnStreamDestroyed();
}

// Tries a runtime copy as its repair asks. If that fails, the call is still to be made as given.
bool SucceedsWithDefaultKind(Call& call, Forward forward);

template <typename Op>
[[gnu::noinline, gnu::hot]] Status Dispatch(const EntryPoint& entry, const Op& operation,
                                            const Frame& origin, Forward forward) {
  ThreadScope& scope = thread_scope;
  // A tap that stops during a call never reports that call's end.
  if (scope.is_tapped && !IsTapRunning()) scope = {.is_busy = scope.is_busy};
  Call call = CallOf(entry, origin);
  if (scope.is_busy || (call.level == Level::kRuntime && scope.runtime_call != nullptr)) {
    return forward(Arguments::kAsGiven);
  }
  call.outer = scope.runtime_call;
  if (call.outer != nullptr) {
    call.api = call.outer->api;
    // A callback's frame is gone by now; a wrapper's spares unwinding through the runtime.
    if (!scope.is_tapped) call.origin = call.outer->origin;
  }

  const bool is_runtime = call.level == Level::kRuntime;
  if (!is_runtime || Layer::ChecksAtRuntime(operation)) {
    Layer::Answer answer;
    Guarded([&] __attribute__((always_inline)) { answer = TheLayer().Before(operation, call); });
    if (answer) return *answer;
  }
  if constexpr (std::is_same_v<Op, CreateContext>) Guarded(OnContextWanted);
  Status status = 0;
  if (is_runtime) {
    constexpr bool kIsCopy = std::is_same_v<Op, Copy>;
    if (kIsCopy && call.wants_default_kind && SucceedsWithDefaultKind(call, forward)) {
      return CUDA_SUCCESS;
    }
    scope.runtime_call = &call;
    status = forward(Arguments::kAsGiven);
    scope.runtime_call = nullptr;
    if (status == CUDA_SUCCESS && !(kIsCopy && call.has_withheld_finding)) return status;
  } else {
    scope.is_busy = true;
    status = forward(Arguments::kAsGiven);
    scope.is_busy = false;
  }
  Guarded([&] {
    status = TheLayer().After(operation, call, status);
    if (status == CUDA_SUCCESS) InformTap(operation);
  });
  return status;
}

// The calls that concern the shim itself.

struct ProcAddressRequest {
  const char* name;
  void** result;
  int cuda_version;
};
struct InitRequest {};
struct ProfilerRequest {};
struct DumpSettingRequest {
  CUcoredumpSettings setting;
  const void* value;
};
// Any other call that may be the first to return a fault's error.
struct Bystander {};

Status Dispatch(const EntryPoint&, const ProcAddressRequest& request, const Frame&,
                Forward forward);
Status Dispatch(const EntryPoint& entry, const InitRequest&, const Frame& origin, Forward forward);
Status Dispatch(const EntryPoint&, const ProfilerRequest&, const Frame&, Forward forward);
Status Dispatch(const EntryPoint&, const DumpSettingRequest& request, const Frame&,
                Forward forward);
Status Dispatch(const EntryPoint& entry, const Bystander&, const Frame& origin, Forward forward);

// For an export that was called although no library has the real function.
Status RefuseAbsent(const EntryPoint& entry);

}  // namespace cuvet

#endif  // CUVET_SHIM_DISPATCH_H_
