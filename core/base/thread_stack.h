#ifndef CUVET_CORE_BASE_THREAD_STACK_H_
#define CUVET_CORE_BASE_THREAD_STACK_H_

#include "absl/functional/function_ref.h"
#include "core/base/processor.h"

namespace cuvet {

struct StackBounds {
  Address begin = 0;
  Address end = 0;

  bool Contains(Address address) const { return address >= begin && address < end; }
};

StackBounds AskForThisThreadsStack();

inline const StackBounds& ThisThreadsStack() {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local StackBounds bounds;
  if (bounds.end == 0) [[unlikely]] {
    bounds = AskForThisThreadsStack();
  }
  return bounds;
}

// Runs `work` on this thread, and on a temporary stack if the thread's own has little room left.
// Explaining a mistake takes more than a small thread or a coroutine has. The thread cannot be
// cancelled meanwhile.
void WithLargeStack(absl::FunctionRef<void()> work);

bool IsOnTemporaryStack();

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_THREAD_STACK_H_
