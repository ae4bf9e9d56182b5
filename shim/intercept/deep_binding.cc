#include "shim/intercept/deep_binding.h"

#include "core/base/exported_symbols.h"
#include "shim/loader/loader.h"
#include "shim/process.h"

namespace cuvet {
namespace {

// glibc does not tell how a library was opened, and its calls may not be bound yet. But every
// library takes the address of this function, so cuvet exports one to see which it got.
constexpr char kFinalize[] = "__cxa_finalize";

constinit std::atomic<void*> next_finalize = nullptr;

// It is called at the exit, where another thread may hold the loader's lock.
[[gnu::constructor]] void FindFinalize() { NextOf(next_finalize, kFinalize); }

bool IsDeepBound(Address address) {
  const ImportSlot slot = FindImportSlot(address, kFinalize);
  return slot.address != 0 && slot.use == ImportSlot::Use::kAddress &&
         *reinterpret_cast<void**>(slot.address) != RealDlsym(RTLD_DEFAULT, kFinalize);
}

}  // namespace

void InterposeIfDeepBound(Address address) {
  if (!IsDeepBound(address) || !OptionsFromEnvironment().patch) return;
  const Address opened = OpenedLibraryOf(address);
  ForEachImportSlot(address, [&](std::string_view name, const ImportSlot& slot) {
    if (name == "dlsym") slot.Redirect(RealDlsym(RTLD_DEFAULT, "dlsym"));
    if (!IsInterposed(name)) return;
    // If the two differ, the version of the import decides, and the slot is left to the loader.
    const Address target = FindInDependencies(opened, name);
    if (target != 0 && target == FindInDependencies(address, name))
      slot.Redirect(WrapperFor(name, reinterpret_cast<void*>(target)));
  });
}

extern "C" [[gnu::visibility("hidden"), gnu::used]] void* CuvetRouteFinalize() {
  return NextOf(next_finalize, kFinalize);
}

}  // namespace cuvet

CUVET_DEFINE_ROUTED_JUMP("__cxa_finalize", "CuvetRouteFinalize");
