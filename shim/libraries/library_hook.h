#ifndef CUVET_SHIM_LIBRARIES_LIBRARY_HOOK_H_
#define CUVET_SHIM_LIBRARIES_LIBRARY_HOOK_H_

// LibraryHook is Hook for a function of cuBLAS, cuFFT or NCCL.

#include "absl/functional/function_ref.h"
#include "core/operations/library_call.h"
#include "shim/intercept/dispatch.h"
#include "shim/intercept/wrappers.h"
#include "shim/libraries/library_copy.h"
#include "shim/loader/loader.h"

namespace cuvet {

// A translator gets the library and the call's arguments, and fills in `out`.
struct Translation {
  const LibraryCopy& library;
  LibraryCall& out;
  // If the translator sets this, it runs again after the call has succeeded, with `is_after` set.
  bool wants_outcome = false;
  bool is_after = false;
};

// Checks the call and forwards it. The driver calls that it makes go under its name.
int DispatchLibrary(const EntryPoint& entry, const void* target, const Frame& origin,
                    absl::FunctionRef<void(Translation&)> translate,
                    absl::FunctionRef<int()> forward);

template <typename Signature, auto kTranslate>
struct LibraryHook;

template <typename Result, typename... Args, auto kTranslate>
struct LibraryHook<Result(Args...), kTranslate>
    : Wrappers<LibraryHook<Result(Args...), kTranslate>, Result, Args...> {
  using Op = LibraryCall;

  template <Library>
  static constexpr EntryPoint::StaticHooks StaticHooksFor() {
    return {};
  }

 private:
  friend Wrappers<LibraryHook, Result, Args...>;

  [[gnu::always_inline]] static Result Run(const EntryPoint& entry, void* target,
                                           const Frame& origin, Args... args) {
    return static_cast<Result>(DispatchLibrary(
        entry, target, origin, [&](Translation& translation) { kTranslate(translation, args...); },
        [&]() -> int { return reinterpret_cast<Result (*)(Args...)>(target)(args...); }));
  }
};

}  // namespace cuvet

#endif  // CUVET_SHIM_LIBRARIES_LIBRARY_HOOK_H_
