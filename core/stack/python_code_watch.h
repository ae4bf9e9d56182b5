// Records when Python code objects are destroyed. A stack is recognised by the addresses of its
// code objects, and Python soon reuses an address, even for code with the same names at the same
// places. Comparing contents instead would cost several cold cache lines for each frame.
#ifndef CUVET_CORE_STACK_PYTHON_CODE_WATCH_H_
#define CUVET_CORE_STACK_PYTHON_CODE_WATCH_H_

#include <atomic>
#include <cstdint>

#include "core/base/processor.h"

namespace cuvet {

class PythonCodeWatch {
 public:
  // Hooks the code type's destructor, which `slot` holds. That is one atomic store, so it needs no
  // GIL.
  static void Install(Address slot);

  // Whether the hook is still in place: another tool may have replaced the destructor since.
  static bool IsInstalled(Address slot) {
    return SlotAt(slot).load(std::memory_order_relaxed) == &Destroy;
  }

  // A logical clock that ticks each time a code object is destroyed.
  static uint64_t Now() { return clock_.load(std::memory_order_acquire); }

  static bool MayHaveBeenFreedSince(Address code, uint64_t time);

 private:
  using Destructor = void (*)(void* code);

  static std::atomic_ref<Destructor> SlotAt(Address slot) {
    return std::atomic_ref(*reinterpret_cast<Destructor*>(slot));
  }
  static void Destroy(void* code);

  static inline constinit std::atomic<uint64_t> clock_ = 0;
  static inline constinit std::atomic<Destructor> original_ = nullptr;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_PYTHON_CODE_WATCH_H_
