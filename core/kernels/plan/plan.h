// Turns a layout into kernel launches, without touching memory or the driver. The words tile, slot,
// chunk and image (a tile's copy in shared memory) are defined in core/kernels/device/arguments.h.
#ifndef CUVET_CORE_KERNELS_PLAN_PLAN_H_
#define CUVET_CORE_KERNELS_PLAN_PLAN_H_

#include <string>

#include "core/kernels/device/arguments.h"
#include "core/kernels/plan/layout.h"

namespace cuvet::kernels {

// The most dimensions that a simplified copy may have. A reduction may have this many kept
// dimensions and this many reduced ones.
inline constexpr int kMaxDimensions = kMaxAxes;

template <typename Arguments>
struct Plan {
  std::string kernel;
  uint64_t blocks = 0;
  uint32_t image_bytes = 0;
  Arguments arguments;
};

// `layout` must be simplified, and its source and destination must not overlap.
Plan<CopyArguments> PlanCopy(const Layout& layout);

struct ReduceJob {
  cuvet_op op = CUVET_SUM;
  cuvet_type src_type = CUVET_UINT8;
  cuvet_type dst_type = CUVET_UINT8;
  Layout layout;  // Simplified.
};

// Plans a single pass, in which one block reduces all the elements of each result.
Plan<ReduceArguments> PlanReduce(const ReduceJob& job);

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_PLAN_PLAN_H_
