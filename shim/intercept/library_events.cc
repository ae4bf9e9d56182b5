// The two exports through which cuvet learns that a library is loaded or unloaded. They run in
// every process, possibly before any constructor.
#include <dlfcn.h>

#include "shim/frameworks/frameworks.h"
#include "shim/loader/loader.h"
#include "shim/loader/unknown_versions.h"
#include "shim/static_runtime/static_runtime.h"
#include "shim/system_calls.h"

// Every library's _init calls __gmon_start__, if it is defined, before the library's constructors.
// The symbol is meant for gprof; a program built for gprof defines its own.
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  const auto library = reinterpret_cast<cuvet::Address>(__builtin_return_address(0));
  cuvet::LookForUnknownImports(library);
  cuvet::RedirectNewLibrary(library, [](const cuvet::LoadedObject& object) {
    cuvet::HookAllocatorIn(object);
    cuvet::WatchSystemCallsOf(object);
  });
}

extern "C" [[gnu::visibility("default")]] int dlclose(void* handle) noexcept {
  using Dlclose = int(void*);
  static constinit std::atomic<Dlclose*> next = nullptr;
  if (next.load() == nullptr) {
    next = reinterpret_cast<Dlclose*>(cuvet::RealDlsym(RTLD_NEXT, "dlclose"));
  }
  return cuvet::CloseLibrary(next.load(), handle);
}
