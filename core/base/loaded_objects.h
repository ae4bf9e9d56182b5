#ifndef CUVET_CORE_BASE_LOADED_OBJECTS_H_
#define CUVET_CORE_BASE_LOADED_OBJECTS_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/processor.h"

namespace cuvet {

// The program or one of its shared libraries.
struct LoadedObject {
  std::string path;  // Empty for the program.
  Address bias = 0;
  Address begin = 0;
  Address end = 0;
  size_t order = 0;  // Objects loaded earlier have a lower one.

  bool Contains(Address address) const { return address >= begin && address < end; }
};

// Unlike dladdr, these never wait for a dlopen that is running constructors.
std::vector<LoadedObject> LoadedObjects();
std::optional<LoadedObject> ObjectAt(Address address);

std::string_view BaseName(std::string_view path);

}  // namespace cuvet

#endif  // CUVET_CORE_BASE_LOADED_OBJECTS_H_
