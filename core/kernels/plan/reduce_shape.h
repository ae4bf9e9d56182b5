// Chooses the kernel and the tile of a reduction.
#ifndef CUVET_CORE_KERNELS_PLAN_REDUCE_SHAPE_H_
#define CUVET_CORE_KERNELS_PLAN_REDUCE_SHAPE_H_

#include "core/kernels/plan/plan.h"
#include "core/kernels/plan/tiling.h"

namespace cuvet::kernels {

// The reduction kernels: for few elements per result, for long rows, and for any layout or type.
enum class Way : uint8_t { kShort, kRows, kAny };

constexpr int64_t WorkersFor(int64_t element_bytes) {
  return kThreads * (element_bytes < 8 ? kWorkersPerThreadFor<1> : kWorkersPerThreadFor<8>);
}

// Whether the source is small enough to be in L2.
bool IsCached(const ReduceJob& job);

struct ReduceShape {
  // `job` must outlive this object.
  explicit ReduceShape(const ReduceJob& job);

  Tiling tiling;
  Way way = Way::kAny;
  // Indices of the kept and the reduced dimensions. The first two of each are the tile's slots.
  PerDimension<int> kept;
  PerDimension<int> reduced;
};

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_PLAN_REDUCE_SHAPE_H_
