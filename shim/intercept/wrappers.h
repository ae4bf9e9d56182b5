#ifndef CUVET_SHIM_INTERCEPT_WRAPPERS_H_
#define CUVET_SHIM_INTERCEPT_WRAPPERS_H_

#include "shim/loader/loader.h"

namespace cuvet {

// The two wrappers of a function. Both call Hook::Run(entry, target, origin, args...).
template <typename Hook, typename Result, typename... Args>
struct Wrappers {
  // Exported forwards to the next interposer, and LookedUp to the function that the look-up found.
  // With a single wrapper, an interposer that looks up the real function would call itself.
  template <EntryPoint& kEntry>
  static Result Exported(Args... args) {
    const Frame origin = CallerFrame();
    return Hook::Run(kEntry, ExportTarget(kEntry, origin.pc), origin, args...);
  }

  template <EntryPoint& kEntry>
  static Result LookedUp(Args... args) {
    return Hook::Run(kEntry, kEntry.looked_up.load(std::memory_order_relaxed), CallerFrame(),
                     args...);
  }

  template <EntryPoint& kEntry>
  static void* Wrapper() {
    return reinterpret_cast<void*>(&LookedUp<kEntry>);
  }

 private:
  friend Hook;
  Wrappers() = default;
};

}  // namespace cuvet

#endif  // CUVET_SHIM_INTERCEPT_WRAPPERS_H_
