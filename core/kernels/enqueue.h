// Turns a checked request into work on a queue.
#ifndef CUVET_CORE_KERNELS_ENQUEUE_H_
#define CUVET_CORE_KERNELS_ENQUEUE_H_

#include "core/kernels/check.h"
#include "core/kernels/queue.h"

namespace cuvet::kernels {

// Enqueues a copy between any kinds of memory, by the shortest safe route. `layout` is simplified.
absl::Status EnqueueCopy(const Queue& queue, const Layout& layout);

absl::Status EnqueueReduce(const Queue& queue, const CheckedReduce& reduce);
absl::Status EnqueueSegments(const Queue& queue, cuvet_op op, const SegmentArguments& segments);

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_ENQUEUE_H_
