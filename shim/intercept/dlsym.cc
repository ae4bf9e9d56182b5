// Interposes dlsym, through which static runtimes and language bindings reach CUDA. The hook runs
// in every process, possibly before any constructor, so it does little for non-CUDA names.
#include <dlfcn.h>

#include <algorithm>

#include "core/base/exported_symbols.h"
#include "shim/intercept/deep_binding.h"
#include "shim/loader/loader.h"
#include "shim/loader/unknown_versions.h"
#include "shim/system_calls.h"

namespace cuvet {
namespace {

// Returns null with dlerror set. Programs probe for features by name, so cuvet's export must stay
// hidden when the real function is absent.
void* NotFound(const char* name) { return RealDlsym(RTLD_NEXT, name); }

bool OnlyCuvetExports(const char* name) {
  return IsInCuvet(RealDlsym(RTLD_DEFAULT, name)) && RealDlsym(RTLD_NEXT, name) == nullptr;
}

void* LookUpInHandle(void* handle, const char* name) {
  void* found = NextDlsym()(handle, name);
  if (found == nullptr) return nullptr;
  // The handle from dlopen(nullptr) searches the global scope, which includes cuvet.
  if (IsInCuvet(found) && OnlyCuvetExports(name)) return NotFound(name);
  // A tool that stands in for the driver is forwarding a call that cuvet has already seen.
  if (IsInStandIn(reinterpret_cast<Address>(__builtin_return_address(0)), name)) return found;
  return WrapperFor(name, found);
}

void* LookUpSystemCall(void* handle, const char* name) {
  return WrapSystemCall(name, NextDlsym()(handle, name));
}

// What RTLD_DEFAULT searches after the global scope, or before it in a deep-bound library.
void* FindInLocalScope(Address caller, const char* name) {
  if (!ObjectAt(caller)) return nullptr;
  return reinterpret_cast<void*>(FindInDependencies(OpenedLibraryOf(caller), name));
}

void* LookUpForCaller(void*, const char* name) {
  void* found = FindInLocalScope(reinterpret_cast<Address>(__builtin_return_address(0)), name);
  return found == nullptr || IsInCuvet(found) ? NotFound(name) : WrapperFor(name, found);
}

}  // namespace

extern "C" [[gnu::visibility("hidden"), gnu::used]] Dlsym* CuvetRouteDlsym(void* handle,
                                                                           const char* name,
                                                                           Address caller) {
  if (name == nullptr) return NextDlsym();
  // Programs probe for function versions, so count an unknown one only if the driver has it.
  if (IsUnknownVersion(name) && FindExportedSymbol(name, "libcuda.so")) NoteUnknownVersion(name);
  if (handle != RTLD_NEXT && IsWatchedSystemCall(name)) return LookUpSystemCall;
  if (!IsInterposed(name)) return NextDlsym();
  if (handle != RTLD_DEFAULT && handle != RTLD_NEXT) return LookUpInHandle;
  NoteGlobalDefinition(name);
  if (!OnlyCuvetExports(name)) return NextDlsym();
  // For a library after cuvet, RTLD_NEXT does not find cuvet's export anyway.
  const auto object = ObjectAt(caller);
  return handle == RTLD_DEFAULT || (object && object->path.empty()) ? LookUpForCaller : NextDlsym();
}

// A deep-bound library's look-ups pass no other interposer.
extern "C" [[gnu::visibility("hidden"), gnu::used]] Dlsym* CuvetRouteDeepDlsym(void* handle,
                                                                               const char* name,
                                                                               Address caller) {
  if (handle == RTLD_DEFAULT && name != nullptr) {
    if (!IsInterposed(name)) return GlibcDlsym();
    if (FindInLocalScope(caller, name) != nullptr) return LookUpForCaller;
  }
  Dlsym* route = CuvetRouteDlsym(handle, name, caller);
  return route == NextDlsym() ? GlibcDlsym() : route;
}

}  // namespace cuvet

CUVET_DEFINE_ROUTED_JUMP("dlsym", "CuvetRouteDlsym");
CUVET_DEFINE_ROUTED_JUMP("CuvetDeepDlsym", "CuvetRouteDeepDlsym");
