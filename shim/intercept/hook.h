// Hook generates the wrappers of one CUDA function from its signature and its translator.
#ifndef CUVET_SHIM_INTERCEPT_HOOK_H_
#define CUVET_SHIM_INTERCEPT_HOOK_H_

#include <tuple>
#include <type_traits>

#include "shim/intercept/default_kind.h"
#include "shim/intercept/dispatch.h"
#include "shim/intercept/wrappers.h"
#include "shim/loader/loader.h"
#include "shim/static_runtime/patch/redirect.h"

namespace cuvet {

template <typename Signature, auto kTranslate>
struct Hook;

template <typename Result, typename... Args, auto kTranslate>
struct Hook<Result(Args...), kTranslate>
    : Wrappers<Hook<Result(Args...), kTranslate>, Result, Args...> {
  using Op = decltype(kTranslate(std::declval<Args>()...));

  // The hooks for a static runtime. Prefetches and frees need none: they always reach the driver.
  template <Library kLibrary>
  static constexpr EntryPoint::StaticHooks StaticHooksFor() {
    if constexpr (kLibrary == Library::kRuntime &&
                  (kIsLaunch<Op> || kIsOneOf<Op, Operation, Copy, Fill, Allocate, PointerQuery,
                                             CreateHandle, SetNode>)) {
      return {RedirectedHook, OnCuptiCallback, std::is_same_v<Op, Operation>, kIsLaunch<Op>};
    } else {
      return {};
    }
  }

 private:
  friend Wrappers<Hook, Result, Args...>;

  // A framework evicts cuvet's code from the CPU caches between calls, so every page and cache line
  // counts. The code for launches is therefore kept together, in the hot section.
  [[gnu::always_inline]] static Result Run(const EntryPoint& entry, void* target,
                                           const Frame& origin, Args... args) {
    if constexpr (kIsLaunch<Op>) {
      return RunLaunch(entry, target, origin, args...);
    } else if constexpr (kIsFailureOnly<Op>) {
      return RunInline(entry, target, origin, args...);
    } else {
      return RunOther(entry, target, origin, args...);
    }
  }
  [[gnu::noinline, gnu::hot]] static Result RunLaunch(const EntryPoint& entry, void* target,
                                                      const Frame& origin, Args... args) {
    return RunInline(entry, target, origin, args...);
  }
  [[gnu::noinline]] static Result RunOther(const EntryPoint& entry, void* target,
                                           const Frame& origin, Args... args) {
    return RunInline(entry, target, origin, args...);
  }

  [[gnu::always_inline, gnu::flatten]] static Op Translate(Args... args) {
    return kTranslate(args...);
  }

  [[gnu::always_inline]] static Result RunInline(const EntryPoint& entry, void* target,
                                                 const Frame& origin, Args... args) {
    if (target == nullptr) return static_cast<Result>(RefuseAbsent(entry));
    const auto forward = [=]([[maybe_unused]] Arguments arguments)
                             __attribute__((always_inline)) -> Status {
      const auto real = reinterpret_cast<Result (*)(Args...)>(target);
      if constexpr ((kHoldsKind<Args> || ...)) {
        if (arguments == Arguments::kWithDefaultKind) return real(WithDefaultKind(args)...);
      }
      return real(args...);
    };
    Status status = 0;
    if constexpr (kIsFailureOnly<Op>) {
      status = forward(Arguments::kAsGiven);
      if (status != CUDA_SUCCESS)
        DispatchFailure(entry, std::is_same_v<Op, FailureOnly<true>>, origin, status);
    } else if constexpr (std::is_same_v<Result, cudaError_t>) {
      const auto translate = [=] __attribute__((always_inline)) { return Translate(args...); };
      status = DispatchRuntime(entry, origin, translate, forward);
    } else if constexpr (kIsLaunch<Op>) {
      status = DispatchDriver(entry, Translate(args...), origin, forward);
    } else {
      status = Dispatch(entry, Translate(args...), origin, forward);
    }
    return static_cast<Result>(status);
  }

  static Result Redirected(Args... args) {
    const RedirectedCall& call = *redirected_call;
    return Run(*static_cast<const EntryPoint*>(call.context), call.original, CallerFrame(),
               args...);
  }

  static void* RedirectedHook() { return reinterpret_cast<void*>(&Redirected); }

  // CUPTI passes the arguments as the members of a struct, in order.
  template <typename Member>
  static Member NextMember(const void* members, size_t& offset) {
    offset = (offset + alignof(Member) - 1) / alignof(Member) * alignof(Member);
    const auto* member =
        reinterpret_cast<const Member*>(static_cast<const char*>(members) + offset);
    offset += sizeof(Member[1]);
    return *member;
  }

  static void OnCuptiCallback(const void* parameters, Call& call, std::optional<Status> status) {
    size_t offset = 0;
    const Op operation =
        std::apply(kTranslate, std::tuple<Args...>{NextMember<Args>(parameters, offset)...});
    if (status) {
      AfterRuntimeCall(operation, call, *status);
    } else if (Layer::ChecksRuntimeCall(operation)) {
      BeforeRuntimeCall(operation, call);
    }
  }
};

}  // namespace cuvet

#endif  // CUVET_SHIM_INTERCEPT_HOOK_H_
