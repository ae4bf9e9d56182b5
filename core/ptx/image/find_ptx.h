#ifndef CUVET_CORE_PTX_IMAGE_FIND_PTX_H_
#define CUVET_CORE_PTX_IMAGE_FIND_PTX_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ptx/ptx_source.h"

namespace cuvet::ptx {

// The PTX of the code that the driver runs when it loads `image` on a GPU of this architecture,
// such as 90. PTX for another architecture may be another algorithm, and is never returned. The
// image is a fat binary, a cubin or PTX. A linked cubin gives several sources, one of which has
// each kernel. An error's message completes the sentence "The kernel runs unchanged, because ...".
absl::StatusOr<std::vector<PtxSource>> FindPtx(std::string_view image, int gpu);

}  // namespace cuvet::ptx

#endif  // CUVET_CORE_PTX_IMAGE_FIND_PTX_H_
