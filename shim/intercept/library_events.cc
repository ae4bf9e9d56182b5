// The two exports through which cuvet learns that a library is loaded or unloaded. They run in
// every process, possibly before any constructor.
#include <dlfcn.h>

#include <algorithm>
#include <vector>

#include "core/base/exported_symbols.h"
#include "core/base/no_cancellation.h"
#include "shim/frameworks/compilers.h"
#include "shim/frameworks/frameworks.h"
#include "shim/intercept/weak_imports.h"
#include "shim/loader/loader.h"
#include "shim/loader/unknown_versions.h"
#include "shim/process.h"
#include "shim/static_runtime/static_runtime.h"
#include "shim/system_calls.h"

namespace cuvet {
namespace {

// Whether cuvet's constructor has run. Until then, a library that replaces malloc may not be ready
// for cuvet to allocate.
constinit std::atomic<bool> has_started = false;

// The libraries whose runtimes were patched before then.
constinit std::vector<Address> patched_early;

// A library's own constructors may start threads that run its runtime, so that is patched before
// them. They allocate too, so malloc is ready.
void PatchEarly(Address library) {
  const std::optional<LoadedObject> object =
      ImportsLikeRuntime(library) ? ObjectAt(library) : std::nullopt;
  if (!object) return;
  RedirectRuntimeIn(*object, /*may_be_running=*/false);
  patched_early.push_back(object->begin);
}

void NoteImport(std::string_view name, bool /*is_weak*/) {
  if (IsInterposed(name)) NoteGlobalDefinition(name);
}

void HookFrameworkIn(const LoadedObject& object) {
  HookAllocatorIn(object);
  HookCompilerIn(object);
  WatchSystemCallsOf(object);
}

// The libraries' constructors have run by now, and may have started threads; the main executable's
// code has not run.
[[gnu::constructor]] void AttachAtStart() {
  RunInternal([] {
    for (const LoadedObject& object : LoadedObjects()) {
      ForEachImport(object.begin, NoteImport);
      if (std::ranges::count(patched_early, object.begin) == 0)
        RedirectRuntimeIn(object, /*may_be_running=*/!object.path.empty());
      HookFrameworkIn(object);
    }
    const Options options = OptionsFromEnvironment();
    if (options.stream_order && options.patch) WatchSystemCalls();
    if (options.bounds && options.patch) SeparateKernelCaches();
  });
  has_started = true;
}

void OnLoaded(Address library) {
  const NoCancellation no_cancellation;
  RunInternal([&] {
    bool has_weak_imports = false;
    ForEachImport(library, [&](std::string_view name, bool is_weak) {
      if (IsUnknownVersion(name)) NoteUnknownVersion(name);
      has_weak_imports |= is_weak && IsInterposed(name);
      if (has_started) NoteImport(name, is_weak);
    });
    if (has_weak_imports) ClearAbsentWeakImports(library);
    if (!has_started) return PatchEarly(library);
    const std::optional<LoadedObject> object = ObjectAt(library);
    if (!object || object->path.empty()) return;
    RedirectRuntimeIn(*object, /*may_be_running=*/false);
    HookFrameworkIn(*object);
  });
}

}  // namespace
}  // namespace cuvet

// Every library's _init calls __gmon_start__, if it is defined, before the library's constructors.
// The symbol is meant for gprof; a program built for gprof defines its own.
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  cuvet::OnLoaded(reinterpret_cast<cuvet::Address>(__builtin_return_address(0)));
}

extern "C" [[gnu::visibility("default")]] int dlclose(void* handle) noexcept {
  static constinit std::atomic<int (*)(void*)> next = nullptr;
  return cuvet::CloseLibrary(cuvet::NextOf(next, "dlclose"), handle);
}
