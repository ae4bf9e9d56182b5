#ifndef CUVET_CORE_KERNELS_IMAGE_FILE_H_
#define CUVET_CORE_KERNELS_IMAGE_FILE_H_

#include <string>

#include "absl/status/statusor.h"

namespace cuvet::kernels {

// Reads the kernels' fat binary from cuvet_kernels.fatbin, in the folder of the library that this
// code is linked into. It never waits for the dynamic loader's lock.
absl::StatusOr<std::string> ReadImageFile();

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_IMAGE_FILE_H_
