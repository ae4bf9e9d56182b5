// Turns a layout into launches. Nothing here touches memory or the driver.
#ifndef CUVET_CORE_KERNELS_PLAN_PLAN_H_
#define CUVET_CORE_KERNELS_PLAN_PLAN_H_

#include <string>

#include "core/kernels/device/arguments.h"
#include "core/kernels/plan/layout.h"

namespace cuvet::kernels {

// How many dimensions a copy, and each of the kept and the reduced part of a reduction, may have
// once it is simplified.
inline constexpr int kMaxDimensions = kMaxAxes;

template <typename Arguments>
struct Plan {
  std::string kernel;
  uint64_t blocks = 0;
  uint32_t image_bytes = 0;
  Arguments arguments;
};

// `layout` is simplified, and its sides do not overlap.
Plan<CopyArguments> PlanCopy(const Layout& layout);

struct ReduceJob {
  cuvet_op op = CUVET_SUM;
  cuvet_type src_type = CUVET_UINT8;
  cuvet_type dst_type = CUVET_UINT8;
  Layout layout;  // Simplified.
};

// Each block reduces all that its results need.
Plan<ReduceArguments> PlanReduce(const ReduceJob& job);

// Fills in the lanes.
Plan<SegmentArguments> PlanSegments(cuvet_op op, const SegmentArguments& arguments);

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_PLAN_PLAN_H_
