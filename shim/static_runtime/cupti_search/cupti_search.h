#ifndef CUVET_SHIM_STATIC_RUNTIME_CUPTI_SEARCH_CUPTI_SEARCH_H_
#define CUVET_SHIM_STATIC_RUNTIME_CUPTI_SEARCH_CUPTI_SEARCH_H_

#include <string>
#include <vector>

namespace cuvet {

// The CUPTI paths to try with dlopen, in order. A program that later loads CUPTI by name gets the
// copy that cuvet loaded, so the copies it most likely wants come first. NVIDIA's Python wheels are
// searched for beside the loaded objects, and beside `neighbour`.
std::vector<std::string> CuptiCandidates(const std::string& neighbour = "");

}  // namespace cuvet

#endif  // CUVET_SHIM_STATIC_RUNTIME_CUPTI_SEARCH_CUPTI_SEARCH_H_
