// Validates a request as far as is possible without the driver, and computes its layout.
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

// Each Check returns nullopt if the request is valid but has nothing to write.
absl::StatusOr<std::optional<Layout>> Check(const CopyRequest& request);
absl::StatusOr<std::optional<SegmentArguments>> Check(const SegmentsRequest& request);

struct CheckedReduce {
  ReduceJob job;
  // Whether a reduced axis is empty. The layout then has only the kept dimensions.
  bool has_empty_input = false;
};
absl::StatusOr<std::optional<CheckedReduce>> Check(const ReduceRequest& request);

}  // namespace cuvet::kernels

#endif  // CUVET_CORE_KERNELS_CHECK_H_
