#ifndef CUVET_CORE_CHECKS_RULES_LAUNCH_H_
#define CUVET_CORE_CHECKS_RULES_LAUNCH_H_

#include <string>

#include "core/checks/rules/rules.h"

namespace cuvet {

// Explains a launch that CUDA refused for its grid, block, cluster or shared memory.
void CheckLimits(const Launch& launch, const Call& call, const State& state, Findings& all);

// Warns of each argument that will probably make the kernel fault.
void CheckArguments(const Launch& launch, const Call& call, const State& state, Findings& all);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_RULES_LAUNCH_H_
