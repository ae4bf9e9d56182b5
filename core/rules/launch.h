#ifndef CUVET_CORE_RULES_LAUNCH_H_
#define CUVET_CORE_RULES_LAUNCH_H_

#include <string>

#include "core/rules/rules.h"

namespace cuvet {

// Explains a launch that CUDA refused for its grid, block, cluster or shared memory.
Verdict CheckLimits(const Launch& launch, const Kernel& kernel, const Call& call,
                    const State& state);

// Warns of an argument that will probably make the kernel fault.
Verdict CheckArguments(const Launch& launch, const Kernel& kernel, const Call& call,
                       const State& state);

// Starts the finding's message with "launches KERNEL with".
void NameKernel(Finding& finding, const Kernel& kernel);

// The kernel's name, short enough for a headline.
std::string ShortName(const Kernel& kernel);

}  // namespace cuvet

#endif  // CUVET_CORE_RULES_LAUNCH_H_
