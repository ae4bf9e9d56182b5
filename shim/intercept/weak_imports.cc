#include "shim/intercept/weak_imports.h"

#include <algorithm>

#include "core/base/exported_symbols.h"
#include "shim/loader/loader.h"
#include "shim/static_runtime/patch/object_file.h"

namespace cuvet {

void ClearAbsentWeakImports(Address address) {
  bool has_any = false;
  ForEachImport(address, [&](std::string_view name, bool is_weak) {
    has_any |= is_weak && IsInterposed(name);
  });
  const std::optional<LoadedObject> object = has_any ? ObjectAt(address) : std::nullopt;
  if (!object) return;
  const auto is_cuvets = [](Address at) { return IsInCuvet(reinterpret_cast<void*>(at)); };
  ObjectFile(*object).ForEachImport([&](std::string_view name, const ImportSlot& slot) {
    if (slot.is_weak && slot.use != ImportSlot::Use::kCalls && IsInterposed(name) &&
        std::ranges::all_of(FindAllDefinitions(name, ""), is_cuvets)) {
      slot.Redirect(nullptr);
    }
  });
}

}  // namespace cuvet
