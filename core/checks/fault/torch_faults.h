#ifndef CUVET_CORE_CHECKS_FAULT_TORCH_FAULTS_H_
#define CUVET_CORE_CHECKS_FAULT_TORCH_FAULTS_H_

// What a fault in one of PyTorch's kernels means to the user.

#include <optional>
#include <string>

#include "core/checks/fault/assertion.h"
#include "core/state/state.h"

namespace cuvet {

// "a label is out of range: there are 10 classes". Empty for an assertion that is not a common one.
// `launch` gives the limit, and is null if the launch is not known.
std::string MeaningOf(const FailedAssertion& assertion, const KernelLaunch* launch,
                      const CallSite& site);

// For a node such as "EmbeddingBagBackward0", the launch of its forward operation before `time`.
// Empty unless exactly one place in the program has lately run that operation.
std::optional<Trace> FindForwardOf(std::string_view node, Context context, Ticks time,
                                   const State& state);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_FAULT_TORCH_FAULTS_H_
