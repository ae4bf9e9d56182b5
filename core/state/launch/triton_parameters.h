#ifndef CUVET_CORE_STATE_LAUNCH_TRITON_PARAMETERS_H_
#define CUVET_CORE_STATE_LAUNCH_TRITON_PARAMETERS_H_

// The names of a Triton kernel's parameters. Its cubin lacks them, but Triton's cache has them.

#include <span>
#include <string>
#include <vector>

#include "core/state/driver.h"

namespace cuvet {

struct TritonParameter {
  std::string name;
  std::string type;  // Triton's, such as "i32", "f32" and "!tt.ptr<f32>".

  bool operator==(const TritonParameter&) const = default;
};

bool IsTritonLoaded();

// Lacks the parameters that Triton adds at the end. Empty unless the cache has a kernel with this
// name and layout, and all that it has agree.
std::vector<TritonParameter> FindTritonParameters(
    const std::string& kernel, std::span<const KernelDescription::Parameter> layout);

}  // namespace cuvet

#endif  // CUVET_CORE_STATE_LAUNCH_TRITON_PARAMETERS_H_
