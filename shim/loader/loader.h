// Finds the real CUDA functions. No code here holds a lock while it calls the dynamic loader.
#ifndef CUVET_SHIM_LOADER_LOADER_H_
#define CUVET_SHIM_LOADER_LOADER_H_

#include <dlfcn.h>

#include <atomic>
#include <string_view>

#include "core/base/exported_symbols.h"
#include "core/base/loaded_objects.h"
#include "shim/loader/entry_point.h"

namespace cuvet {

using Dlsym = void*(void* handle, const char* name);

Dlsym* GlibcDlsym();

// glibc's dlsym, called from this library.
void* RealDlsym(void* handle, const char* name);

// The function that the program would call without cuvet, which is kept in `next`.
template <typename Function>
Function* NextOf(std::atomic<Function*>& next, const char* name) {
  if (next.load() == nullptr) next = reinterpret_cast<Function*>(RealDlsym(RTLD_NEXT, name));
  return next.load();
}

Dlsym* NextDlsym();

// libcuda's dlopen handle, or null while it is not loaded. cuvet never loads it.
void* DriverHandle();

// libcuda itself, rather than a tool that stands in for it. Never waits for the loader.
std::optional<LoadedObject> DriverObject();

// Looks `name` up in `object` and the libraries that it needs.
void* FindThrough(const LoadedObject& object, const char* name, const char* version = nullptr);

// Whether the object is that library, by its file's name.
bool IsCopyOf(Library library, const LoadedObject& object);

// The first definition of a function in any loaded object, or null. Never waits for the loader.
template <typename Function>
Function* FindFunction(std::string_view name) {
  return reinterpret_cast<Function*>(FindExportedSymbol(name).value_or(ExportedSymbol()).address);
}

// Notes what the global scope has for an interposed name, so that a later call need not ask the
// loader. Call it where the loader's lock is taken anyway: in dlsym, and as a library is loaded.
void NoteGlobalDefinition(std::string_view name);

// The same for a name that the object at `importer` imports. If that object does not link to the
// name's library, its lazy binding may find a definition that is made global only later.
void NoteImportOf(Address importer, std::string_view name);

// Looks for such definitions. Call it as each library is loaded, before a constructor can wait for
// a call that needs one.
void NoteAwaitedDefinitions();

// Whether the global scope has the name after cuvet. Takes the loader's lock.
bool HasGlobalDefinition(std::string_view name);

// Whether cuvet has an entry point of this name.
bool IsInterposed(std::string_view name);

bool IsInCuvet(const void* address);

// Binds all driver exports at once, so that later calls do not need the loader's lock, which may be
// held by a constructor that is waiting for those calls.
void BindDriver();

// Finds and remembers the function that `caller` would have reached without cuvet. Null if none.
void* Bind(EntryPoint& entry, Address caller);

[[gnu::always_inline]] inline void* ExportTarget(EntryPoint& entry, Address caller) {
  const EntryPoint::Binding* latest = entry.bindings.load(std::memory_order_acquire);
  if (latest != nullptr && entry.Serves(*latest, caller)) [[likely]] {
    return latest->target;
  }
  return Bind(entry, caller);
}

// Returns cuvet's wrapper for `function`, which a look-up of `name` found, or `function` if there
// is none. Matches by address, since other libraries may define the same names.
void* WrapperFor(std::string_view name, void* function);

// Whether `caller` is in the library that provides `name` for libcuda, such as a tool's stand-in.
bool IsInStandIn(Address caller, const char* name);

}  // namespace cuvet

#endif  // CUVET_SHIM_LOADER_LOADER_H_
