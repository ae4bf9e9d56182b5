// Calls that CUDA refuses because of a stream capture.
#include "core/rules/rules.h"

namespace cuvet {

Verdict ExplainCaptureFailure(const Operation& operation, const Call& call, const State& state) {
  if (call.outer != nullptr || operation.is_probe) return std::nullopt;
  return DescribeFailure(call, state);
}

}  // namespace cuvet
