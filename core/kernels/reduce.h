#ifndef CUVET_CORE_KERNELS_REDUCE_H_
#define CUVET_CORE_KERNELS_REDUCE_H_

#include "core/kernels/check.h"
#include "core/kernels/queue.h"

namespace cuvet::kernels {

absl::Status EnqueueReduce(const Queue& queue, const CheckedReduce& reduce);
absl::Status EnqueueSegments(const Queue& queue, cuvet_op op, const SegmentArguments& segments);

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_REDUCE_H_
