// Learns when code objects die. A stack is known again by the addresses of its code objects, and
// Python soon gives a dead one's address to another, even with the same names at the same places.
// Comparing their contents instead would cost several cold cache lines for each frame.
#ifndef CUVET_CORE_STACK_PYTHON_CODE_WATCH_H_
#define CUVET_CORE_STACK_PYTHON_CODE_WATCH_H_

#include <atomic>
#include <cstdint>

#include "core/base/processor.h"

namespace cuvet {

class PythonCodeWatch {
 public:
  // Puts itself before the code type's destructor, which `slot` holds. That takes one store, and
  // so no GIL.
  static void Install(Address slot);

  // Someone else may have replaced the destructor since.
  static bool IsInstalled(Address slot) {
    return SlotAt(slot).load(std::memory_order_relaxed) == &Destroy;
  }

  // A clock that ticks at each death.
  static uint64_t Now() { return clock_.load(std::memory_order_acquire); }

  static bool MayHaveDiedSince(Address code, uint64_t time);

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
