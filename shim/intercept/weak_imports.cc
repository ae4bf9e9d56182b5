#include "shim/intercept/weak_imports.h"

#include "core/base/exported_symbols.h"
#include "shim/loader/loader.h"

namespace cuvet {

void ClearAbsentWeakImports(Address address, bool is_from_dlopen) {
  ForEachImportSlot(address, [&](std::string_view name, const ImportSlot& slot) {
    if (!slot.is_weak || slot.use == ImportSlot::Use::kCalls || !IsInterposed(name)) return;
    bool exists = false;
    ForEachDefinition(name, "",
                      [&](Address at) { exists |= !IsInCuvet(reinterpret_cast<void*>(at)); });
    // The definition may be in a library that was opened with RTLD_LOCAL.
    if (exists && is_from_dlopen && IsInCuvet(*reinterpret_cast<void**>(slot.address)))
      exists = HasGlobalDefinition(name) || FindInDependencies(address, name) != 0 ||
               FindInDependencies(OpenedLibraryOf(address), name) != 0;
    if (!exists) slot.Redirect(nullptr);
  });
}

}  // namespace cuvet
