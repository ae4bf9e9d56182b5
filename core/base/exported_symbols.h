// Finds symbols without dlsym, which waits for any dlopen that is running constructors and does not
// see into libraries that were opened locally.
#ifndef CUVET_CORE_BASE_EXPORTED_SYMBOLS_H_
#define CUVET_CORE_BASE_EXPORTED_SYMBOLS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/loaded_objects.h"
#include "core/base/processor.h"

namespace cuvet {

struct ExportedSymbol {
  Address address = 0;
  size_t size = 0;
  bool may_be_unloaded = false;  // Its library was loaded by dlopen.
};

// The first definition in the order of loading, among the files whose names start with `library`.
// Its library may not have been relocated yet.
std::optional<ExportedSymbol> FindExportedSymbol(std::string_view name,
                                                 std::string_view library = "");

// The address of each definition that a reference with this version could bind to, in the order of
// loading. An empty version is any.
std::vector<Address> FindAllDefinitions(std::string_view name, std::string_view version);

// The same, without allocating.
void ForEachDefinition(std::string_view name, std::string_view version,
                       absl::FunctionRef<void(Address)> visit);

// The object's own definition, in any version. Its address is zero if there is none.
ExportedSymbol FindDefinitionIn(const LoadedObject& object, std::string_view name);

// The definition in the loaded object at this address, or else the nearest among the libraries
// that it needs, directly or not. Without a version, it is the default one. Zero if there is none.
Address FindInDependencies(Address object, std::string_view name, const char* version = nullptr);

// The library that dlopen was asked for when it loaded the object at this address, which may be
// that object itself. After the global scope, the loader searches that library's dependencies.
Address OpenedLibraryOf(Address object);

// Keeps libraries that are loaded later from binding to the program's definition of a name.
void HideProgramsExport(std::string_view name);

// The names by which that object asks for libraries (DT_NEEDED).
std::vector<std::string> LibrariesNeededBy(Address object);

// Visits the name of each symbol that the loaded object at this address imports. Allocates nothing.
using VisitImport = absl::FunctionRef<void(std::string_view name, bool is_weak)>;
void ForEachImport(Address object, VisitImport visit);

// A place where the loader stores the address of another library's function for an object.
struct ImportSlot {
  // A GOT slot for calls alone, one that also gives the function's address, or a variable's first
  // value.
  enum class Use : uint8_t { kCalls, kAddress, kVariable };

  Address address = 0;  // Zero if there is none.
  bool is_sealed = false;
  bool is_weak = false;
  Use use = Use::kCalls;

  // Sends the object's own calls to `hook`. Returns false if the slot cannot be written.
  bool Redirect(void* hook) const;
};

// Visits the slots of the loaded object at this address, which must stay loaded. Allocates nothing.
using VisitSlot = absl::FunctionRef<void(std::string_view name, const ImportSlot&)>;
void ForEachImportSlot(Address object, VisitSlot visit);

// The slot through which that object calls the function.
ImportSlot FindImportSlot(Address object, std::string_view function);

// Grows whenever a library is loaded or unloaded.
uint64_t LoaderChanges();

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_EXPORTED_SYMBOLS_H_
