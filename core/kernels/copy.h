#ifndef CUVET_CORE_KERNELS_COPY_H_
#define CUVET_CORE_KERNELS_COPY_H_

#include "core/kernels/queue.h"

namespace cuvet::kernels {

// Enqueues a simplified copy between any memory, by the shortest route that is safe.
absl::Status EnqueueCopy(const Queue& queue, const Layout& layout);

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_COPY_H_
