// dlsym, through which static runtimes and bindings reach CUDA. It runs in every process, possibly
// before any constructor, so for other names it does as little as it can.
#include <dlfcn.h>

#include <algorithm>

#include "core/base/exported_symbols.h"
#include "shim/loader/loader.h"
#include "shim/loader/unknown_versions.h"

namespace cuvet {
namespace {

bool IsInterposed(std::string_view name) {
  return (name.starts_with("cu") || name.starts_with("__cuda")) &&
         std::ranges::any_of(EntryPoints(),
                             [&](const EntryPoint* entry) { return entry->name == name; });
}

// Null, with dlerror set. Programs probe for features by name, so cuvet's export must not show
// where the real function is absent.
void* NotFound(const char* name) { return RealDlsym(RTLD_NEXT, name); }

bool OnlyCuvetExports(const char* name) {
  return IsInCuvet(RealDlsym(RTLD_DEFAULT, name)) && RealDlsym(RTLD_NEXT, name) == nullptr;
}

void* LookUpInHandle(void* handle, const char* name) {
  void* found = NextDlsym()(handle, name);
  if (found == nullptr) return nullptr;
  // The program's own handle searches the global scope.
  if (IsInCuvet(found) && OnlyCuvetExports(name)) return NotFound(name);
  // A stand-in that forwards a call has been reached through cuvet already.
  if (IsInStandIn(reinterpret_cast<Address>(__builtin_return_address(0)), name)) return found;
  return WrapperFor(name, found);
}

// Past the global scope, RTLD_DEFAULT searches the libraries of the plug-in that asks.
void* LookUpForCaller(void*, const char* name) {
  const auto caller = ObjectAt(reinterpret_cast<Address>(__builtin_return_address(0)));
  void* found = caller ? FindThrough(*caller, name) : nullptr;
  return found == nullptr || IsInCuvet(found) ? NotFound(name) : WrapperFor(name, found);
}

}  // namespace

extern "C" [[gnu::visibility("hidden"), gnu::used]] Dlsym* CuvetRouteDlsym(void* handle,
                                                                           const char* name,
                                                                           Address caller) {
  if (name == nullptr) return NextDlsym();
  // Programs ask for versions that the driver may not have.
  if (IsUnknownVersion(name) && FindExportedSymbol(name, "libcuda.so")) NoteUnknownVersion(name);
  if (!IsInterposed(name)) return NextDlsym();
  if (handle != RTLD_DEFAULT && handle != RTLD_NEXT) return LookUpInHandle;
  if (!OnlyCuvetExports(name)) return NextDlsym();
  // For a library after cuvet, RTLD_NEXT does not find cuvet's export anyway.
  const auto object = ObjectAt(caller);
  return handle == RTLD_DEFAULT || (object && object->path.empty()) ? LookUpForCaller : NextDlsym();
}

}  // namespace cuvet

CUVET_DEFINE_ROUTED_JUMP("dlsym", "CuvetRouteDlsym");
