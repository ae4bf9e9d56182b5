#ifndef CUVET_CORE_KERNELS_COPY_H_
#define CUVET_CORE_KERNELS_COPY_H_

#include "core/kernels/queue.h"

namespace cuvet::kernels {

// Enqueues a copy between any kinds of memory, by the shortest safe route. `layout` is simplified.
absl::Status EnqueueCopy(const Queue& queue, const Layout& layout);

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_COPY_H_
