#ifndef CUVET_SHIM_LOADER_UNKNOWN_VERSIONS_H_
#define CUVET_SHIM_LOADER_UNKNOWN_VERSIONS_H_

#include <string>
#include <string_view>

#include "core/base/processor.h"

namespace cuvet {

// A later CUDA may add a version of a driver function that cuvet follows. Its signature is unknown,
// so its calls go unseen, and the rules that depend on them stand down. Nothing here starts the
// layer.

// For a function that cuGetProcAddress has found for this version, and that got no wrapper.
void NoteUnwrappedLookup(std::string_view name, int cuda_version);

// Whether this is such a version's symbol, as cuMemFree_v3 would be.
bool IsUnknownVersion(std::string_view symbol);
// For such a symbol that the program has found.
void NoteUnknownVersion(std::string_view symbol);

// Looks for such symbols among those that the object at this address is linked against.
void LookForUnknownImports(Address object);

// For the summary: what has gone unchecked. Mostly empty.
std::string DescribeUnknownVersions();

}  // namespace cuvet

#endif  // CUVET_SHIM_LOADER_UNKNOWN_VERSIONS_H_
