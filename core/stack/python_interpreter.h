// Finds the process's CPython. Nothing here takes the GIL or waits for a dlopen.
#ifndef CUVET_CORE_STACK_PYTHON_INTERPRETER_H_
#define CUVET_CORE_STACK_PYTHON_INTERPRETER_H_

#include <atomic>
#include <string>

#include "core/base/processor.h"
#include "core/stack/python_layout.h"

namespace cuvet {

// The addresses and layout needed to read an interpreter's frames. A launch reads one cache line.
struct alignas(kCacheLineBytes) PythonInterpreter {
  // Null if none has been found that cuvet can read.
  [[gnu::always_inline]] static const PythonInterpreter* Known() {
    const PythonInterpreter* known = known_.load(std::memory_order_acquire);
    if (known == nullptr) [[unlikely]] {
      return nullptr;
    }
    if (known->may_be_unloaded && !known->IsStillLoaded()) [[unlikely]] {
      return Find();
    }
    return known;
  }

  // Searches again if libraries were loaded or unloaded. Call it rarely: it briefly holds the
  // loader's lock on the list of libraries, which a child forked at that moment could never take.
  static const PythonInterpreter* Find();

  // Why an interpreter that was found cannot be read, or else empty.
  static std::string Problem();

  // Also false if the library was reloaded at the same address, which restores its destructor.
  bool IsStillLoaded() const;

  PythonLayout layout = {};
  bool may_be_unloaded = false;
  Address (*this_thread)() = nullptr;  // PyGILState_GetThisThreadState
  Address finalizing = 0;              // Holds the state of the thread that is ending Python.
  Address code_type = 0;
  Address code_destructor = 0;  // The address of code_type's tp_dealloc.
  Address seen_destructor = 0;  // What tp_dealloc held at the last search.

 private:
  static inline constinit std::atomic<const PythonInterpreter*> known_ = nullptr;
};

}  // namespace cuvet

#endif  // CUVET_CORE_STACK_PYTHON_INTERPRETER_H_
