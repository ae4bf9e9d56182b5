#ifndef CUVET_SHIM_STATIC_RUNTIME_CUPTI_SEARCH_CUPTI_SEARCH_H_
#define CUVET_SHIM_STATIC_RUNTIME_CUPTI_SEARCH_CUPTI_SEARCH_H_

#include <string>
#include <vector>

namespace cuvet {

// Names to give to dlopen, in order. The program may ask for CUPTI by name later, and would then
// get the copy loaded here, so the copies that it is likeliest to mean come first. NVIDIA's wheels
// are sought beside the loaded objects, and beside `neighbour`.
std::vector<std::string> CuptiCandidates(const std::string& neighbour = "");

}  // namespace cuvet

#endif  // CUVET_SHIM_STATIC_RUNTIME_CUPTI_SEARCH_CUPTI_SEARCH_H_
