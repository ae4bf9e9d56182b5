#ifndef CUVET_CORE_KERNELS_PLAN_REDUCE_PASS_H_
#define CUVET_CORE_KERNELS_PLAN_REDUCE_PASS_H_

#include "core/kernels/plan/plan.h"

namespace cuvet::kernels {

// Plans one pass of a reduction. If there are too few results to fill the GPU, several blocks write
// partial results for each to scratch memory, and Rest() is the job that combines them. A
// pass may also reduce only an outer dimension, and leave the inner ones to Rest().
class ReducePass {
 public:
  ReducePass(ReduceJob job, int multiprocessors);

  // Zero if this pass is the last.
  int64_t scratch_bytes() const;
  Plan<ReduceArguments> PlanWith(uint64_t scratch) const;
  ReduceJob Rest(uint64_t scratch) const;

 private:
  PackedResults Pack(uint64_t scratch) const;

  ReduceJob job_;
  std::optional<size_t> only_dim_;
  Plan<ReduceArguments> plan_;
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_PLAN_REDUCE_PASS_H_
