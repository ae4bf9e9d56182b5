// Checks all that can be said of a request without the driver, and gives its layout.
#ifndef CUVET_CORE_KERNELS_CHECK_H_
#define CUVET_CORE_KERNELS_CHECK_H_

#include <optional>

#include "absl/status/statusor.h"
#include "core/kernels/plan/plan.h"
#include "core/kernels/request.h"
#include "core/kernels/status.h"

namespace cuvet::kernels {

absl::Status CheckOp(cuvet_op op);
absl::Status CheckType(std::string_view name, cuvet_type type);

// The strides of a packed array in C order. Those of a shape too large to be valid are arbitrary.
Sizes PackedStrides(const Sizes& shape, int64_t element_bytes);

// The result is empty if there is nothing to write.
absl::StatusOr<std::optional<Layout>> Check(const CopyRequest& request);
absl::StatusOr<std::optional<SegmentArguments>> Check(const SegmentsRequest& request);

struct CheckedReduce {
  ReduceJob job;
  // Whether each result is that of no elements. The layout then has the results' dimensions alone.
  bool is_of_nothing = false;
};
absl::StatusOr<std::optional<CheckedReduce>> Check(const ReduceRequest& request);

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_CHECK_H_
