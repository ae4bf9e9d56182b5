#ifndef CUVET_SHIM_DRIVER_DRIVER_FUNCTIONS_H_
#define CUVET_SHIM_DRIVER_DRIVER_FUNCTIONS_H_

#include <dlfcn.h>

#include <atomic>
#include <optional>

#include "shim/loader/cuda_api.h"
#include "shim/loader/loader.h"

// Declares a function pointer in a table that starts with `void* driver`. Null if libcuda lacks it.
#define CUVET_DRIVER_FUNCTION(name) CUVET_DRIVER_FUNCTION_AS(name, name)
// The same for a function that cuda.h does not declare, using the signature of `twin`.
#define CUVET_DRIVER_FUNCTION_AS(name, twin) \
  decltype(&::twin) name = reinterpret_cast<decltype(name)>(RealDlsym(driver, #name))

namespace cuvet {

// Holds a table of libcuda's real functions, which bypass cuvet's hooks. All are looked up at once,
// so that later calls never wait for the dynamic loader's lock.
template <typename Table>
class DriverFunctions {
 public:
  // Null while libcuda is not loaded.
  [[gnu::always_inline]] Table* Get() {
    Table* known = table_.load(std::memory_order_acquire);
    return known != nullptr ? known : LookUp();
  }

  template <typename Function, typename... Args>
  CUresult Call(Function Table::* member, Args... args) {
    const Table* table = Get();
    return table != nullptr && table->*member != nullptr ? (table->*member)(args...)
                                                         : CUDA_ERROR_NOT_SUPPORTED;
  }

  bool Succeeds(auto member, auto... args) { return Call(member, args...) == CUDA_SUCCESS; }

  // Calls a driver function that returns its result through its first argument.
  template <typename Answer>
  std::optional<Answer> Ask(auto member, auto... args) {
    Answer answer = {};
    return Succeeds(member, &answer, args...) ? std::optional(answer) : std::nullopt;
  }

 private:
  [[gnu::noinline]] Table* LookUp() {
    if (void* driver = DriverHandle()) {
      auto* found = new Table{driver};
      if (Table* none = nullptr; !table_.compare_exchange_strong(none, found)) delete found;
    }
    dlerror();
    return table_.load();
  }

  std::atomic<Table*> table_ = nullptr;
};

}  // namespace cuvet

#endif  // CUVET_SHIM_DRIVER_DRIVER_FUNCTIONS_H_
