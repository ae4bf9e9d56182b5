#ifndef CUVET_CORE_KERNELS_PLAN_SEGMENT_PLAN_H_
#define CUVET_CORE_KERNELS_PLAN_SEGMENT_PLAN_H_

#include "core/kernels/plan/plan.h"

namespace cuvet::kernels {

// Plans a segmented reduction. The offsets are on the device, so it goes by the mean length.
Plan<SegmentArguments> PlanSegments(cuvet_op op, const SegmentArguments& arguments);

// Plans the pass that keeps a very long segment from being one block's work. It cuts the source
// into a stretch for each block that the GPU runs at once, and reduces those that lie within one
// segment to scratch memory. Rest() gives the arguments with which PlanSegments uses them.
class StretchPass {
 public:
  StretchPass(cuvet_op op, const SegmentArguments& arguments, int multiprocessors);

  // Zero if the source is too small to need this pass.
  int64_t scratch_bytes() const;
  Plan<SegmentArguments> PlanWith(uint64_t scratch) const;
  SegmentArguments Rest(uint64_t scratch) const;

 private:
  cuvet_op op_;
  SegmentArguments arguments_;
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_PLAN_SEGMENT_PLAN_H_
