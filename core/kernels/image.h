#ifndef CUVET_CORE_KERNELS_IMAGE_H_
#define CUVET_CORE_KERNELS_IMAGE_H_

namespace cuvet::kernels {

// The embedded fat binary of all the kernels.
const void* KernelImage();

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_IMAGE_H_
