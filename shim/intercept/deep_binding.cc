#include "shim/intercept/deep_binding.h"

#include <cxxabi.h>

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
  void* const global = reinterpret_cast<void*>(&abi::__cxa_finalize);
  bool is_deep_bound = false;
  // NVIDIA's libraries have a second slot for it, for calls.
  ForEachImportSlot(address, [&](std::string_view name, const ImportSlot& slot) {
    if (slot.use == ImportSlot::Use::kAddress && name == kFinalize)
      is_deep_bound = *reinterpret_cast<void**>(slot.address) != global;
  });
  return is_deep_bound;
}

// cuvet's function that forwards to `target`, the definition of `name` that an import binds to.
// Null if there is none.
void* HookOf(std::string_view name, void* target, const LoadedObject& cuvet) {
  if (IsInterposed(name)) return WrapperFor(name, target);
  if (name == "dlsym")
    return target == GlibcDlsym() ? reinterpret_cast<void*>(CuvetDeepDlsym) : nullptr;
  // The other exports, such as sigaction and exit, forward to the next in the global scope.
  const bool is_next =
      HasGlobalDefinition(name) && RealDlsym(RTLD_NEXT, std::string(name).c_str()) == target;
  return is_next ? reinterpret_cast<void*>(FindDefinitionIn(cuvet, name).address) : nullptr;
}

}  // namespace

void InterposeIfDeepBound(Address address) {
  if (!IsDeepBound(address) || !OptionsFromEnvironment().patch) return;
  const std::optional<LoadedObject> cuvet = ObjectAt(reinterpret_cast<Address>(&IsDeepBound));
  if (!cuvet) return;
  const Address opened = OpenedLibraryOf(address);
  ForEachImportSlot(address, [&](std::string_view name, const ImportSlot& slot) {
    if (FindDefinitionIn(*cuvet, name).address == 0) return;
    const Address target = FindInDependencies(opened, name);
    const Address own = FindInDependencies(address, name);
    // With two copies the version of the import decides, so the slot is left to the loader.
    if (target == 0 || (own != 0 && own != target)) return;
    if (void* hook = HookOf(name, reinterpret_cast<void*>(target), *cuvet)) slot.Redirect(hook);
  });
}

extern "C" [[gnu::visibility("hidden"), gnu::used]] void* CuvetRouteFinalize() {
  return NextOf(next_finalize, kFinalize);
}

}  // namespace cuvet

CUVET_DEFINE_ROUTED_JUMP("__cxa_finalize", "CuvetRouteFinalize");
