#ifndef CUVET_SHIM_STATIC_RUNTIME_RUNTIME_SYMBOLS_H_
#define CUVET_SHIM_STATIC_RUNTIME_RUNTIME_SYMBOLS_H_

// Finds the public functions of a copy of NVIDIA's runtime that is linked into a loaded object.

#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "shim/static_runtime/patch/object_file.h"

namespace cuvet {

// By name. They refer to the file.
using RuntimeSymbols = absl::flat_hash_map<std::string_view, Elf64_Sym>;

// Whether the file has a runtime at all, with symbols or without.
bool MentionsRuntime(const ObjectFile& file);

// Empty if there is no runtime, or if its functions cannot be told from others for certain.
RuntimeSymbols FindRuntime(const LoadedObject& object, const ObjectFile& file);

}  // namespace cuvet

#endif  // CUVET_SHIM_STATIC_RUNTIME_RUNTIME_SYMBOLS_H_
