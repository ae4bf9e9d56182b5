#include "shim/heap/connect.h"

#include "core/base/exported_symbols.h"
#include "core/base/loaded_objects.h"
#include "shim/heap/library.h"

namespace cuvet {
namespace {

HeapConnection Gap(const std::string& why) {
  return {.gap = "the bounds of heap blocks in copies, since " + why};
}

}  // namespace

HeapConnection ConnectToHeap() {
  const auto finder = FindExportedSymbol("CuvetHeapFinder");
  const auto hooks = finder && !finder->may_be_unloaded ? ObjectAt(finder->address) : std::nullopt;
  if (!hooks) return Gap(std::string(kHeapLibrary) + " is not preloaded; use cuvet run --guard");
  // A definition that precedes the hooks could free or grow a recorded block without their knowing.
  for (const char* name : {"malloc", "free", "realloc", "malloc_usable_size"}) {
    const auto first = FindExportedSymbol(name);
    if (!first || !hooks->Contains(first->address))
      return Gap(std::string("the program replaces ") + name);
  }
  FindHeapBlock* find = reinterpret_cast<decltype(CuvetHeapFinder)*>(finder->address)();
  return find != nullptr ? HeapConnection{.find = find} : Gap("the program replaces malloc");
}

}  // namespace cuvet
