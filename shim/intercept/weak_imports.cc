#include "shim/intercept/weak_imports.h"

#include "core/base/exported_symbols.h"
#include "shim/loader/loader.h"

namespace cuvet {

void ClearAbsentWeakImports(Address address) {
  ForEachImportSlot(address, [](std::string_view name, const ImportSlot& slot) {
    if (!slot.is_weak || slot.use == ImportSlot::Use::kCalls || !IsInterposed(name)) return;
    bool exists = false;
    ForEachDefinition(name, "",
                      [&](Address at) { exists |= !IsInCuvet(reinterpret_cast<void*>(at)); });
    if (!exists) slot.Redirect(nullptr);
  });
}

}  // namespace cuvet
