#ifndef CUVET_CORE_PTX_IMAGE_CUBIN_H_
#define CUVET_CORE_PTX_IMAGE_CUBIN_H_

// What a cubin says of the PTX that it was assembled from.

#include <string_view>
#include <vector>

#include "core/ptx/ptx_source.h"

namespace cuvet::ptx {

// A cubin with line information keeps the PTX of each translation unit that was linked into it.
std::vector<PtxSource> PtxInCubin(std::string_view bytes);

// 80 if it was assembled from PTX for compute_80. Zero if it does not say.
int PtxArchitectureOf(std::string_view bytes);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_IMAGE_CUBIN_H_
