// Turns a layout into launches. Nothing here touches memory or the driver.
#ifndef CUVET_CORE_KERNELS_PLAN_PLAN_H_
#define CUVET_CORE_KERNELS_PLAN_PLAN_H_

#include <string>

#include "core/kernels/device/arguments.h"
#include "core/kernels/plan/layout.h"

namespace cuvet::kernels {

// How many dimensions a copy, and each of the kept and the reduced part of a reduction, may have
// once it is simplified. The axes also hold the slots that stay unused.
inline constexpr int kMaxDimensions = kMaxAxes - kSlots;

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

// One pass of a reduction. With few results, many blocks share each, and another pass finishes.
class ReducePass {
 public:
  ReducePass(ReduceJob job, int multiprocessors);

  // Zero if this pass is the last.
  int64_t scratch_bytes() const;
  Plan<ReduceArguments> PlanWith(uint64_t scratch) const;
  ReduceJob Rest(uint64_t scratch) const;

 private:
  ReduceJob job_;
  Plan<ReduceArguments> plan_;
};

// Fills in the lanes.
Plan<SegmentArguments> PlanSegments(cuvet_op op, const SegmentArguments& arguments);

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_PLAN_PLAN_H_
