#ifndef CUVET_SHIM_FRAMEWORKS_FRAMEWORKS_H_
#define CUVET_SHIM_FRAMEWORKS_FRAMEWORKS_H_

// The hooks through which cuvet learns of frameworks' tensors.

#include <string>
#include <vector>

#include "core/base/loaded_objects.h"

namespace cuvet {

// Under `bounds`, hooks the allocator in a library that has just been loaded, if it has one.
void HookAllocatorIn(const LoadedObject& object);

// For the summary: the loaded frameworks whose tensors should be known, and are not.
std::vector<std::string> DescribeUnknownTensors(bool checks_bounds);

// Whether this copy of libc10_cuda reports its tensors by the function that cuvet interposes.
bool ReportsTorchTensors(const LoadedObject& object);

// The base of the tensor that PyTorch has last made on this thread.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Address last_torch_tensor = 0;

}  // namespace cuvet

#endif  // CUVET_SHIM_FRAMEWORKS_FRAMEWORKS_H_
