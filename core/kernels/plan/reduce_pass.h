#ifndef CUVET_CORE_KERNELS_PLAN_REDUCE_PASS_H_
#define CUVET_CORE_KERNELS_PLAN_REDUCE_PASS_H_

#include "core/kernels/plan/plan.h"

namespace cuvet::kernels {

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

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_PLAN_REDUCE_PASS_H_
