#ifndef CUVET_SHIM_LOADER_UNKNOWN_VERSIONS_H_
#define CUVET_SHIM_LOADER_UNKNOWN_VERSIONS_H_

#include <string>
#include <string_view>

namespace cuvet {

// A later CUDA may add a version of a driver function that cuvet hooks. Its signature is unknown,
// so cuvet misses its calls, and turns off the rules that depend on them. Nothing here creates the
// Layer.

// Call when cuGetProcAddress has found a function for `cuda_version` that cuvet could not wrap.
void NoteUnwrappedLookup(std::string_view name, int cuda_version);

// Whether `symbol` is a newer version of a hooked function, as cuMemFree_v3 would be.
bool IsUnknownVersion(std::string_view symbol);
// Call when the program has found or imported a symbol for which IsUnknownVersion is true.
void NoteUnknownVersion(std::string_view symbol);

// For the summary: the functions and rules that went unchecked. Usually empty.
std::string DescribeUnknownVersions();

}  // namespace cuvet

#endif  // CUVET_SHIM_LOADER_UNKNOWN_VERSIONS_H_
