#ifndef CUVET_CORE_CHECKS_COMMON_LAUNCH_DETAILS_H_
#define CUVET_CORE_CHECKS_COMMON_LAUNCH_DETAILS_H_

#include <string>

#include "core/report/finding.h"
#include "core/state/state.h"

namespace cuvet {

// Adds the shape, stream and arguments to `finding`, with the tensors or allocations that they
// pointed into at `time`.
// `suspects` are those of the kernel's words that the finding is about.
void DescribeLaunch(const KernelLaunch& launch, StreamId stream, Ticks time, const State& state,
                    std::span<const ArgumentWord* const> suspects, Finding& finding);

// "the default stream", "stream 0x55d0c121b010"
std::string DescribeStream(StreamId stream, const State& state);

// "(4, 1, 1)"
std::string DescribeDim(Dim dim);

// Starts the finding's message with "launches KERNEL with".
void NameKernel(Finding& finding, const Kernel& kernel);

// The kernel's name, short enough for a headline.
std::string ShortName(const Kernel& kernel);

// WorkOf is the kernel's short name, or "a graph". KernelOf is its full name, or empty for a graph.
std::string WorkOf(const KernelLaunch& launch);
std::string KernelOf(const KernelLaunch& launch);

// Lists the launch as a possible cause. `evidence` follows the kernel's name.
RelatedCall AsCandidate(const KernelLaunch& launch, std::string_view evidence, bool is_in_graph,
                        const State& state);

}  // namespace cuvet

#endif  // CUVET_CORE_CHECKS_COMMON_LAUNCH_DETAILS_H_
