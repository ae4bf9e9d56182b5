// Finds symbols without dlsym, which waits for any dlopen that is running constructors and does not
// see into libraries that were opened locally.
#ifndef CUVET_CORE_BASE_EXPORTED_SYMBOLS_H_
#define CUVET_CORE_BASE_EXPORTED_SYMBOLS_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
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

// Visits the name of each symbol that the loaded object at this address imports. Allocates nothing.
using VisitImport = absl::FunctionRef<void(std::string_view name, bool is_weak)>;
void ForEachImport(Address object, VisitImport visit);

// Grows whenever a library is loaded or unloaded.
uint64_t LoaderChanges();

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_EXPORTED_SYMBOLS_H_
