// The two exports through which cuvet learns that a library is loaded or unloaded. They run in
// every process, possibly before any constructor.
#include <dlfcn.h>

#include <algorithm>
#include <vector>

#include "core/base/exported_symbols.h"
#include "core/base/no_cancellation.h"
#include "shim/frameworks/compilers.h"
#include "shim/frameworks/frameworks.h"
#include "shim/intercept/deep_binding.h"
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

// The program's own __gmon_start__, once libraries bind to cuvet's instead.
constinit std::atomic<void*> programs_gmon_start = nullptr;

// A program that is built for gprof has one, which would hide every load from cuvet. Returns
// whether it has hidden those so far.
bool TakeOverGmonStart(const LoadedObject& program) {
  constexpr std::string_view kName = "__gmon_start__";
  programs_gmon_start = reinterpret_cast<void*>(FindDefinitionIn(program, kName).address);
  if (programs_gmon_start == nullptr) return false;
  HideProgramsExport(kName);
  return true;
}

void DoNothing() {}

void HookFrameworkIn(const LoadedObject& object) {
  HookAllocatorIn(object);
  HookCompilerIn(object);
  WatchSystemCallsOf(object);
}

// The libraries' constructors have run by now, and may have started threads; the main executable's
// code has not run.
[[gnu::constructor]] void AttachAtStart() {
  RunInternal([] {
    const Options options = OptionsFromEnvironment();
    const std::vector<LoadedObject> objects = LoadedObjects();
    const bool were_loads_hidden = options.patch && TakeOverGmonStart(objects.front());
    for (const LoadedObject& object : objects) {
      ForEachImport(object.begin, [&](std::string_view name, bool /*is_weak*/) {
        if (were_loads_hidden && IsUnknownVersion(name)) NoteUnknownVersion(name);
        if (IsInterposed(name)) NoteImportOf(object.begin, name);
      });
      if (were_loads_hidden) ClearAbsentWeakImports(object.begin, /*is_from_dlopen=*/false);
      if (std::ranges::count(patched_early, object.begin) == 0)
        RedirectRuntimeIn(object, /*may_be_running=*/!object.path.empty());
      HookFrameworkIn(object);
    }
    if (options.stream_order && options.patch) WatchSystemCalls();
    if (options.bounds && options.patch) SeparateKernelCaches();
  });
  has_started = true;
}

void OnLoaded(Address library) {
  const NoCancellation no_cancellation;
  RunInternal([&] {
    NoteAwaitedDefinitions();
    bool has_weak_imports = false;
    ForEachImport(library, [&](std::string_view name, bool is_weak) {
      if (IsUnknownVersion(name)) NoteUnknownVersion(name);
      has_weak_imports |= is_weak && IsInterposed(name);
      if (has_started && IsInterposed(name)) NoteImportOf(library, name);
    });
    if (has_weak_imports) ClearAbsentWeakImports(library, /*is_from_dlopen=*/has_started);
    InterposeIfDeepBound(library);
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
// The symbol is meant for gprof.
extern "C" [[gnu::visibility("hidden"), gnu::used]] void* CuvetRouteGmonStart(
    void*, void*, cuvet::Address caller) {
  cuvet::OnLoaded(caller);
  void* programs = cuvet::programs_gmon_start;
  return programs != nullptr ? programs : reinterpret_cast<void*>(cuvet::DoNothing);
}

CUVET_DEFINE_ROUTED_JUMP("__gmon_start__", "CuvetRouteGmonStart");

extern "C" [[gnu::visibility("default")]] int dlclose(void* handle) noexcept {
  static constinit std::atomic<int (*)(void*)> next = nullptr;
  return cuvet::CloseLibrary(cuvet::NextOf(next, "dlclose"), handle);
}
